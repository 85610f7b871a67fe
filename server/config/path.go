package config

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/encoding/charmap"
)

var (
	// meantEscape matches the escapes that are written on purpose, by people and by Java when it rewrites a file.
	meantEscape = regexp.MustCompile(`\\([\\ :=#!]|u[[:xdigit:]]{4})`)
	unexpanded  = regexp.MustCompile(`^~|^\$|\$\{`)
)

// path returns the path that a setting names. ZooKeeper makes a directory of whatever the line holds, comment and
// all, and reads the line as Latin-1. If that path exists, the data is there, so it comes before the likely meaning.
func (l *loader) path(s *setting) (string, error) {
	asLatin1, _ := charmap.ISO8859_1.NewDecoder().String(s.literal) // every byte is valid
	for _, path := range []string{asLatin1, s.literal, s.raw, s.value, clean(s.raw)} {
		if _, err := os.Lstat(path); err != nil {
			continue
		}
		if path != s.value {
			l.warn(s, "is read as %q, because that path exists", path)
		}
		s.value = path
		return path, nil
	}
	switch {
	case s.value == "":
		return "", errors.New("expected a path")
	case strings.Contains(meantEscape.ReplaceAllString(clean(s.raw), ""), `\`):
		s.value = clean(s.raw)
		return "", errors.New(`expected / between folders: a backslash starts an escape here, and is written \\`)
	case strings.ContainsRune(s.value, unicode.ReplacementChar):
		return "", errors.New("expected a path in UTF-8; save the file in that encoding")
	case unexpanded.MatchString(s.value):
		return "", errors.New("expected the path in full: ~ and variables are not expanded")
	}
	return s.value, nil
}

func directory(store func(*loader, string)) parser {
	return func(l *loader, s *setting) error {
		path, err := l.path(s)
		if err == nil && !filepath.IsAbs(path) && !strings.HasPrefix(path, ".") && s.origin != commandLine {
			l.warn(s, "is relative to the working directory; start it with ./ if that is meant")
		}
		store(l, path)
		return err
	}
}
