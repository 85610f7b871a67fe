package config

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// A form is a way to write a key. ZooKeeper reads each key in some forms and ignores it in the others.
type form uint8

const (
	inFile         form = 1 << iota // KEY=
	prefixedInFile                  // zookeeper.KEY=, which ZooKeeper never reads
	prefixedFlag                    // -Dzookeeper.KEY=
	bareFlag                        // -DKEY=

	fileOrFlag = inFile | prefixedFlag
)

// A setting is one assignment and where it was made.
type setting struct {
	name    string // without the prefix zookeeper.
	value   string // without a trailing comment or quotes; once applied, the value in force
	literal string // the value as ZooKeeper reads it
	raw     string // the literal before its backslash escapes were undone
	form    form
	origin  string
	key     *key
	note    string // for the report: why the value has no effect
}

var (
	trailingComment = regexp.MustCompile(`(?s)(\s(#|//)|^#|^//\s).*`)
	secretName      = regexp.MustCompile(`(?i)(password|superDigest)$`)
	// A missing space or a stray backslash makes the next setting a part of this one's value.
	swallowedSecret = regexp.MustCompile(`(?is)((?:password|superDigest)\s*[=:]).*`)
)

// newSetting reads an assignment in a file (form inFile) or a flag (form bareFlag).
func newSetting(name, literal string, f form, origin string) *setting {
	s := &setting{literal: trim(literal), form: f, origin: origin}
	var prefixed bool
	if s.name, prefixed = strings.CutPrefix(trim(name), "zookeeper."); prefixed {
		s.form = map[form]form{inFile: prefixedInFile, bareFlag: prefixedFlag}[f]
	}
	s.raw, s.value = s.literal, s.literal
	if !s.secret() {
		s.value = clean(s.literal)
	}
	return s
}

// argument is a value that needs no cleaning, because it never was a line of text.
func argument(name, value string) *setting {
	return &setting{name: name, value: value, literal: value, form: inFile, origin: commandLine}
}

// clean removes a trailing comment and enclosing quotes, neither of which the properties format has.
func clean(value string) string {
	return trim(strings.Trim(trim(trailingComment.ReplaceAllString(value, "")), `"'`))
}

// trim also removes the invisible characters that come with pasted text and joined files.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
}

func (s *setting) secret() bool { return secretName.MatchString(s.name) }

// misplaced reports whether ZooKeeper ignores the key in the form in which it was written.
func (s *setting) misplaced() bool { return s.key.forms&s.form == 0 }

// written returns the key as its author wrote it.
func (s *setting) written() string { return printable(spell(s.name, s.form)) }

// shown returns the value for a message or the report. Any name under ssl. is accepted, a misspelt password too.
func (s *setting) shown() string {
	if (s.secret() || strings.Contains(s.name, "ssl.")) && s.value != "" {
		return "(hidden)"
	}
	return printable(swallowedSecret.ReplaceAllString(s.value, "${1}(hidden)"))
}

func (s *setting) String() string { return s.origin + ": " + s.written() + "=" + s.shown() }

func spell(name string, f form) string {
	return map[form]string{prefixedInFile: "zookeeper.", prefixedFlag: "-Dzookeeper.", bareFlag: "-D"}[f] + name
}

// printable quotes text that could otherwise act on a terminal or forge a line of the log.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }) {
		return strconv.Quote(text)
	}
	return text
}
