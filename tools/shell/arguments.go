package shell

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-zk/paddock/proto"
)

// arguments are the words after a command's name.
type arguments struct {
	command *command
	options map[string]string
	words   []string
}

// parse sorts words into options and the rest. As in zkCli, options may stand anywhere and letters may be joined,
// which rules out package flag.
func (c *command) parse(words []string) (arguments, error) {
	a := arguments{command: c, options: map[string]string{}}
	known := strings.Fields(c.options + " json")
	for i := 0; i < len(words); i++ {
		word := words[i]
		name := strings.TrimPrefix(strings.TrimPrefix(word, "-"), "-")
		switch {
		case word == "--":
			a.words, i = append(a.words, words[i+1:]...), len(words)
		case name == word || name == "" || '0' <= name[0] && name[0] <= '9':
			a.words = append(a.words, word)
		case slices.Contains(known, name):
			a.options[name] = ""
		case slices.Contains(known, name+"="):
			if i++; i == len(words) {
				return a, a.misuse("%s needs a value", word)
			}
			a.options[name] = words[i]
		default:
			for letter := range strings.SplitSeq(name, "") {
				if letter == "=" || !slices.Contains(known, letter) {
					return a, a.misuse("unknown option %s; put -- before data that starts with a dash", word)
				}
				a.options[letter] = ""
			}
		}
	}
	switch {
	case len(a.words) < c.least:
		return a, a.misuse("too few arguments")
	case len(a.words) > c.most:
		return a, a.misuse("too many arguments; put quotes around one that has spaces")
	case c.paths > 0 && len(a.words) == 0:
		a.words = []string{"/"}
	}
	for _, path := range a.words[:c.paths] {
		if err := checkPath(path, c.name == "create" && a.has("s")); err != nil {
			return a, err
		}
	}
	return a, nil
}

func checkPath(path string, sequential bool) error {
	switch {
	case proto.ValidPath([]byte(path)), sequential && proto.ValidPath([]byte(path+"0")):
		return nil
	case !strings.HasPrefix(path, "/"):
		return message("Path must start with / character")
	case strings.HasSuffix(path, "/"):
		return message("Path must not end with / character")
	}
	return message(fmt.Sprintf(`Invalid path string %q: it has an empty name, "." or "..", or a forbidden character`, path))
}

func (a arguments) misuse(format string, args ...any) error {
	return fmt.Errorf("%s: %s\nusage: %s", a.command.name, fmt.Sprintf(format, args...), a.command.synopsis())
}

func (a arguments) has(option string) bool {
	_, ok := a.options[option]
	return ok
}

// oneOf returns the option given from a set that exclude each other, or "" if none is.
func (a arguments) oneOf(options ...string) (string, error) {
	given := slices.DeleteFunc(slices.Clone(options), func(option string) bool { return !a.has(option) })
	if len(given) > 1 {
		return "", a.misuse("-%s cannot be combined with -%s", given[0], given[1])
	}
	return strings.Join(given, ""), nil
}

// number returns an option's value, or fallback if it was not given.
func (a arguments) number(option string, fallback, least, most int64) (int64, error) {
	text, ok := a.options[option]
	if !ok {
		return fallback, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < least || n > most {
		return 0, a.misuse("-%s needs a number from %d to %d, not %q", option, least, most, text)
	}
	return n, nil
}

// version returns the version that a write expects: -v, or in the older form the word at index.
func (a arguments) version(index int) (int32, error) {
	text, ok := a.options["v"]
	switch {
	case len(a.words) > index+1, len(a.words) > index && ok:
		return 0, a.misuse("too many arguments")
	case len(a.words) > index:
		text = a.words[index]
	case !ok:
		return proto.AnyVersion, nil
	}
	version, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return 0, a.misuse("%q is not a version; put quotes around data that has spaces", text)
	}
	return int32(version), nil
}

// watch reports whether a read sets a watch: -w, or in the older form a word after the path.
func (a arguments) watch() bool { return a.has("w") || len(a.words) > 1 && a.words[1] != "false" }
