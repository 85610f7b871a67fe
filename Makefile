GOLANGCI_LINT_VERSION := v2.16.0
GOLANGCI_LINT := .tools/golangci-lint-$(GOLANGCI_LINT_VERSION)
# The judge and peer, the clients, and what tests/install runs.
DEBIAN_PACKAGES := zookeeper \
	python3-kazoo libcurator-recipes-java default-jdk-headless \
	docker-compose fakeroot git shellcheck systemd
INTEROP_PACKAGES = $(sort $(dir $(shell grep -rl --include='*_test.go' '^//go:build .*interop' .)))
FUZZTIME ?= 1m
SEEDS ?= 20000

VERSION ?= $(shell sed -n 's/^.Version = "\(.*\)"/\1/p' server/version.go)
export SOURCE_DATE_EPOCH := $(or $(SOURCE_DATE_EPOCH),$(shell date +%s))
STAMP := -X github.com/paddock-zk/paddock/server.Version=$(VERSION) -X github.com/paddock-zk/paddock/server.builtAt=$(SOURCE_DATE_EPOCH)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST ?= dist

.PHONY: build dist run run-ensemble sim test test-race test-interop interop-deps lint fuzz bench clean

build:
	go build -ldflags '$(STAMP)' -o bin/ ./cmd/...
	cp scripts/*.sh bin/

# A tarball for each platform. Linux also gets a Debian package, which needs dpkg-deb.
dist:
	packaging/dist.sh '$(VERSION)' '$(STAMP)' '$(DIST)' $(PLATFORMS)

run:
	go build -o bin/ ./cmd/zk-server
	exec bin/zk-server conf/zoo.cfg

# Three servers on client ports 2181 to 2183. Ctrl-C stops them all.
run-ensemble:
	go build -o bin/ ./cmd/zk-server
	@pids=; trap 'kill $$pids 2>/dev/null; wait' INT TERM; \
	for id in 1 2 3; do \
		mkdir -p data/ensemble/$$id && echo $$id > data/ensemble/$$id/myid; \
		bin/zk-server conf/ensemble/zoo$$id.cfg & pids="$$pids $$!"; \
	done; wait

# Some tests build and run zk-server, which Go's test cache cannot see.
test:
	go test -count 1 ./...

sim:
	go test -count 1 -timeout 0 -v ./tests/sim -run TestSeeds -seeds $(SEEDS)

test-race:
	go test -count 1 -race -short ./...

# Runs every package that has a test tagged interop. Needs what interop-deps installs.
test-interop:
	go test -tags interop -count 1 -timeout 30m $(INTEROP_PACKAGES)

interop-deps: SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
interop-deps:
	$(SUDO) apt-get update
	$(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends $(DEBIAN_PACKAGES)

lint: $(GOLANGCI_LINT)
	go vet -tags interop ./...
	GOOS=darwin go vet ./...
	$(GOLANGCI_LINT) run ./...

$(GOLANGCI_LINT):
	GOBIN="$(CURDIR)/.tools" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
	mv .tools/golangci-lint $@

# Runs every fuzz target for FUZZTIME. go test takes only one at a time.
fuzz:
	@set -e; for package in $$(go list ./...); do \
		for target in $$(go test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			echo "$$package $$target"; \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x $$package; \
		done; \
	done

# Needs Debian's zookeeper package. BENCHFLAGS=-help lists the options.
bench:
	go run ./benchmarks $(BENCHFLAGS)

clean:
	rm -rf bin dist .tools
