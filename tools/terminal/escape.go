// Package terminal writes users' text so that it stays text.
package terminal

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// unsafe reports whether a terminal would act on a character, or reorder the text around it.
func unsafe(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)
}

// Escape spells out unsafe characters as \u001b, which is also how JSON has them, and stray bytes as \xff.
// A carriage return stays if a newline follows it.
func Escape(text string) string {
	var out strings.Builder
	kept := 0
	for i := 0; i < len(text); {
		if ' ' <= text[i] && text[i] <= '~' {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&out, `%s\x%02x`, text[kept:i], text[i])
			kept = i + size
		} else if unsafe(r) && !strings.HasPrefix(text[i:], "\r\n") {
			fmt.Fprintf(&out, `%s\u%04x`, text[kept:i], r)
			kept = i + size
		}
		i += size
	}
	if kept == 0 {
		return text
	}
	return out.String() + text[kept:]
}

// AppendWord appends text as one word of a line. If it is empty, or has a space, a quote or anything that does
// not print, it is quoted as in Go.
func AppendWord(dst, text []byte) []byte {
	plain := len(text) > 0
	for i := 0; i < len(text) && plain; {
		r, size := rune(text[i]), 1
		if r > '~' {
			r, size = utf8.DecodeRune(text[i:])
		}
		plain = r > ' ' && r != '"' && (r <= '~' || r != utf8.RuneError && strconv.IsPrint(r))
		i += size
	}
	if plain {
		return append(dst, text...)
	}
	return strconv.AppendQuote(dst, string(text))
}
