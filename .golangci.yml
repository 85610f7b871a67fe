version: "2"
run:
  build-tags: [interop]
linters:
  default: standard
  enable: [copyloopvar, errorlint, misspell, nolintlint, unconvert, usetesting]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
