package proto

import (
	"bytes"
	"unicode/utf8"
)

// ValidPath reports whether a node may have this path: it is absolute, has no empty, "." or ".."
// segment, and holds only characters that ZooKeeper allows.
func ValidPath(path []byte) bool {
	if len(path) == 0 || path[0] != '/' {
		return false
	}
	if len(path) == 1 {
		return true
	}
	segment := 1
	for i := 1; i < len(path); i++ {
		switch c := path[i]; {
		case c > '/' && c < 0x7f:
		case c == '/':
			if !validSegment(path[segment:i]) {
				return false
			}
			segment = i + 1
		default:
			r, size := utf8.DecodeRune(path[i:])
			if forbidden(r) {
				return false
			}
			i += size - 1
		}
	}
	return validSegment(path[segment:])
}

func validSegment(name []byte) bool {
	return len(name) > 2 || len(name) > 0 && string(name) != "." && string(name) != ".."
}

// forbidden follows ZooKeeper, which tests UTF-16 units and so refuses all that needs a surrogate
// pair. Invalid UTF-8 decodes to U+FFFD, which is in the last range.
func forbidden(r rune) bool {
	return r < 0x20 || r >= 0x7f && r <= 0x9f || r >= 0xd800 && r <= 0xf8ff || r >= 0xfff0
}

// Parent returns the path before the last slash, which path must have. The root is its own parent.
func Parent(path []byte) []byte { return path[:max(bytes.LastIndexByte(path, '/'), 1)] }
