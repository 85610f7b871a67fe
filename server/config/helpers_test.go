package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

const minimal = "dataDir=./data\nclientPort=2181\n"

// superDigest is the SHA-1 digest of super:test.
const superDigest = "super:D/InIHSb7yEEbrWz8b9l71RjZJU="

type env map[string]string

func (e env) get(name string) string { return e[name] }

// A start is what an operator gives the server. It runs in an empty directory, with cfg as zoo.cfg.
type start struct {
	cfg   string
	args  []string
	env   env
	files map[string]string
}

func (s start) load(t *testing.T) (*Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	write(t, "zoo.cfg", s.cfg)
	for path, text := range s.files {
		write(t, path, text)
	}
	return Load(append([]string{"zoo.cfg"}, s.args...), s.env.get)
}

// succeeds demands exactly one warning for each text given, in order.
func (s start) succeeds(t *testing.T, warnings ...string) *Config {
	t.Helper()
	c, err := s.load(t)
	if err != nil {
		t.Fatalf("%+v: %v", s, err)
	}
	wantWarnings(t, c, warnings...)
	return c
}

func (s start) fails(t *testing.T, parts ...string) {
	t.Helper()
	_, err := s.load(t)
	if err == nil {
		t.Fatalf("%+v: accepted", s)
	}
	wantParts(t, err.Error(), parts...)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func wantWarnings(t *testing.T, c *Config, warnings ...string) {
	t.Helper()
	if len(c.Warnings) != len(warnings) {
		t.Fatalf("got warnings %q, want %q", c.Warnings, warnings)
	}
	for i, want := range warnings {
		wantParts(t, c.Warnings[i], want)
	}
}

func wantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

// values returns what the server acts on.
func values(c *Config) Config {
	v := *c
	v.settings, v.Warnings = nil, nil
	return v
}

func report(t *testing.T, c *Config) string {
	t.Helper()
	var out strings.Builder
	if err := c.WriteReport(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}
