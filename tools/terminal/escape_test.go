package terminal

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzEscape checks that nothing unsafe is left, and that escaped JSON keeps its meaning.
func FuzzEscape(f *testing.F) {
	f.Add("plain\tü\r\n")
	f.Add("\x1b[2J\r\u009b\u202e\x7f")
	f.Add("\xff\xc2")
	f.Fuzz(func(t *testing.T, text string) {
		safe := strings.ReplaceAll(Escape(text), "\r\n", "\n")
		if !utf8.ValidString(safe) || strings.ContainsFunc(safe, unsafe) {
			t.Fatalf("got %q", safe)
		}
		encoded, _ := json.Marshal(text)
		var decoded string
		if err := json.Unmarshal([]byte(Escape(string(encoded))), &decoded); err != nil || utf8.ValidString(text) && decoded != text {
			t.Fatalf("JSON gives %q, %v", decoded, err)
		}
	})
}

func FuzzAppendWord(f *testing.F) {
	for _, seed := range []string{"", "/plain/ü", "/a b", "\"", "\x1b[2J\n", "\u202e\xff\x7f", "\u00a0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		word := string(AppendWord(nil, []byte(text)))
		unquoted, err := strconv.Unquote(word)
		isBare := word == text && len(strings.Fields(word)) == 1 && word[0] != '"'
		if Escape(word) != word || strings.ContainsAny(word, "\n\t") || !isBare && (err != nil || unquoted != text) {
			t.Fatalf("%q became %s", text, word)
		}
	})
}
