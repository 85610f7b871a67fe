package proto

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
)

var paths = map[string]bool{
	"/": true, "/a": true, "/a/b": true, "/...": true, "/.a/..b/c.": true, "/a b/~": true,
	"/\u00a0": true, "/\ud7ff": true, "/\uf900": true, "/\uffef": true,

	"": false, "a": false, "a/b": false, "//": false, "//x": false, "/a/": false, "/a//b": false,
	"/.": false, "/..": false, "/a/./b": false, "/a/../b": false,
	"/\x00": false, "/\x1f": false, "/\x7f": false, "/\u009f": false, "/\ue000": false, "/\uf8ff": false,
	"/\ufff0": false, "/\U00010000": false, "/\xff": false, "/\xc3": false, "/\xed\xa0\x80": false, "/\xc0\xaf": false,
}

func TestValidPath(t *testing.T) {
	for path, want := range paths {
		if ValidPath([]byte(path)) != want {
			t.Errorf("%q: want %v", path, want)
		}
	}
}

func TestParent(t *testing.T) {
	for path, want := range map[string]string{"/": "/", "/a": "/", "/a/b": "/a", "/a/b/c": "/a/b"} {
		if got := Parent([]byte(path)); string(got) != want {
			t.Errorf("%q: got %q", path, got)
		}
	}
}

// FuzzValidPath compares the fast check with the rule as it is stated, on UTF-16 units.
func FuzzValidPath(f *testing.F) {
	for path := range paths {
		f.Add(path)
	}
	f.Fuzz(func(t *testing.T, path string) {
		badName := func(s string) bool { return s == "" || s == "." || s == ".." }
		badUnit := func(u uint16) bool {
			return u <= 0x1f || 0x7f <= u && u <= 0x9f || 0xd800 <= u && u <= 0xf8ff || 0xfff0 <= u
		}
		want := path == "/" || strings.HasPrefix(path, "/") &&
			!slices.ContainsFunc(strings.Split(path[1:], "/"), badName) &&
			!slices.ContainsFunc(utf16.Encode([]rune(path)), badUnit)
		if ValidPath([]byte(path)) != want {
			t.Errorf("%q: want %v", path, want)
		}
	})
}
