package shell

import (
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/shell/subtree"
)

func TestSplit(t *testing.T) {
	for line, want := range map[string][]string{
		"  get\t/a \r\n":  {"get", "/a"},
		`a "b c" 'd "e"'`: {"a", "b c", `d "e"`},
		`"" it's \"x`:     {"", "it's", `\"x`},
		`a "b`:            nil,
		`a "b"c`:          nil,
	} {
		if got, err := split(line); !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("%q gives %q, %v; want %q", line, got, err, want)
		}
	}
}

// FuzzLine checks that a line loses no text, and that a command gets only arguments that it can rely on.
func FuzzLine(f *testing.F) {
	for _, line := range []string{`create -es /a "b c" world:anyone:r`, "set -v 1 /a -- -x", "find -name '*'", `get "/a b`, "cp -r /a /"} {
		f.Add(line)
	}
	bare := strings.NewReplacer(`"`, "", "'", "", " ", "", "\t", "", "\r", "", "\n", "")
	f.Fuzz(func(t *testing.T, line string) {
		if before, quote, word := lastWord(line); before+quote+word != line && before+quote+word+quote != line {
			t.Fatalf("lastWord gives %q %q %q", before, quote, word)
		}
		words, err := split(line)
		if err != nil || len(words) == 0 {
			return
		}
		if bare.Replace(strings.Join(words, "")) != bare.Replace(line) {
			t.Fatalf("split gives %q", words)
		}
		for _, c := range commands {
			a, err := c.parse(words[1:])
			if err != nil {
				continue
			}
			if len(a.words) < c.least || len(a.words) > c.most {
				t.Fatalf("%s got %q", c.name, a.words)
			}
			for _, path := range a.words[:c.paths] {
				if !proto.ValidPath([]byte(path)) && (c.name != "create" || !a.has("s")) {
					t.Fatalf("%s got the path %q", c.name, path)
				}
			}
		}
	})
}

func FuzzACL(f *testing.F) {
	for _, text := range []string{"world:anyone:cdrwa", "auth::r,digest:a:b=:ar", "ip:::1:", "x:y", "a:b:z"} {
		f.Add(text)
	}
	in := &invocation{command: lookup("setAcl")}
	f.Fuzz(func(t *testing.T, text string) {
		acl, err := in.parseACL(text)
		if err != nil {
			return
		}
		entries, grants := strings.Split(text, ","), subtree.GrantsOf(acl)
		if len(grants) != len(entries) {
			t.Fatalf("got %q", grants)
		}
		for i, g := range grants {
			letters, ok := strings.CutPrefix(entries[i], g.Scheme+":"+g.ID+":")
			if !ok || strings.Trim(letters, g.Perms) != "" || strings.Trim(g.Perms, letters) != "" {
				t.Fatalf("%q became %q", entries[i], g)
			}
		}
	})
}
