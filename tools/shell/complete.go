package shell

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/terminal"
)

const (
	// completionPatience bounds how long Tab holds up the keyboard.
	completionPatience = 2 * time.Second
	choicesShown       = 100
)

// complete returns typed with its last word made as long as is certain. If that adds nothing, it shows the choices.
func (sh *shell) complete(ctx context.Context, typed string) string {
	ctx, cancel := context.WithTimeout(ctx, completionPatience)
	defer cancel()
	before, quote, word := lastWord(typed)
	dir, stem := path.Split(word)
	var choices []string
	switch first := strings.TrimSpace(before); {
	case first == "" || first == "help":
		for _, c := range commands {
			choices = append(choices, c.name)
		}
		slices.Sort(choices)
	case word == "":
		return typed + "/"
	case word[0] == '/':
		choices = sh.childrenOf(ctx, path.Clean(dir))
	}
	choices = slices.DeleteFunc(choices, func(name string) bool {
		return !strings.HasPrefix(name, stem) || terminal.Escape(name) != name // the editor prints its line as it is
	})
	if len(choices) == 0 {
		return typed
	}
	common := commonPrefix(choices[0], choices[len(choices)-1])
	if quote == "" && strings.Contains(common, " ") {
		if quote = `"`; strings.Contains(dir+common, quote) {
			quote = "'"
		}
	}
	ending := ""
	switch {
	case len(choices) == 1 && common == stem && dir != "" && len(sh.childrenOf(ctx, word)) > 0:
		ending = "/" // only at a second Tab, because no command takes a path that ends so
	case len(choices) == 1 && (dir == "" || common == stem):
		ending = quote + " "
	case len(choices) == 1:
		ending = quote
	case common == stem:
		if more := len(choices) - choicesShown; more > 0 {
			choices = append(choices[:choicesShown], fmt.Sprintf("(%d more)", more))
		}
		fmt.Fprintln(sh.editor, strings.Join(choices, "  "))
	}
	return before + quote + dir + common + ending
}

// lastWord cuts a line that is being typed before its last word, whose quote may be open or closed.
func lastWord(typed string) (before, quote, word string) {
	for _, quote := range []string{`"`, "'"} {
		for _, closed := range []string{typed + quote, typed} {
			if words, err := split(closed); err == nil && len(words) > 0 {
				if before, ok := strings.CutSuffix(closed, quote+words[len(words)-1]+quote); ok {
					return before, quote, words[len(words)-1]
				}
			}
		}
	}
	start := strings.LastIndexAny(typed, blanks) + 1
	return typed[:start], "", typed[start:]
}

// childrenOf returns no names after any failure: there is then nothing to complete.
func (sh *shell) childrenOf(ctx context.Context, path string) (names []string) {
	if sh.session != nil {
		_ = sh.session.Read(proto.OpGetChildren, path, false).Decode(ctx, func(r *proto.Reader) {
			names = client.SortedStrings(r)
		})
	}
	return names
}

func commonPrefix(a, b string) string {
	for i, r := range a {
		if !strings.HasPrefix(b[i:], string(r)) {
			return a[:i]
		}
	}
	return a
}
