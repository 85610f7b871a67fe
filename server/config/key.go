package config

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// A class is what Paddock does with a key.
type class int

const (
	applied class = iota
	refused       // not built, and unsafe to ignore: stops the start when switched on
	unbuilt       // not built, and harmless: warns when switched on
	inert         // tunes something that Paddock does not have
)

// A key is a row of the table.
type key struct {
	name  string // a final * matches anything
	forms form   // those that ZooKeeper reads
	class class
	// exact keeps the key to those forms, because applying it could weaken a protection, or move or delete data.
	// Other keys are applied in any form, with a warning.
	exact bool
	def   string // parsed like any value; if empty, the key is unset
	parse parser
	doc   string
}

func (k *key) isFamily() bool { return strings.HasSuffix(k.name, "*") }

// advice says how to write the key so that ZooKeeper reads it too.
func (k *key) advice(name string) string {
	name = printable(name)
	switch {
	case k.forms&inFile == 0:
		return "pass it as " + spell(name, k.forms) + ", for example in SERVER_JVMFLAGS"
	case k.forms&prefixedFlag == 0:
		return "write it as " + name + " in the file"
	}
	return "write it as " + name + " in the file, or pass it as " + spell(name, prefixedFlag)
}

// findKey prefers a key of that very name to a family. It returns nil for an unknown key.
func findKey(name string) *key {
	var family *key
	for _, k := range keys {
		if k.name == name {
			return k
		}
		if family == nil && k.isFamily() && strings.HasPrefix(name, k.name[:len(k.name)-1]) {
			family = k
		}
	}
	return family
}

func nearestKey(name string) string {
	name = strings.ToLower(fmt.Sprintf("%.64s", name)) // longer than any key, and it bounds the work
	nearest, least := "", math.MaxInt
	for _, k := range keys {
		if distance := levenshtein.ComputeDistance(name, strings.ToLower(k.name)); distance < least {
			nearest, least = k.name, distance
		}
	}
	return nearest
}

// A trigger reports whether a setting switches its feature on.
type trigger func(*loader, *setting) (bool, error)

func whenTrue(_ *loader, s *setting) (bool, error) { return parseBool(s.value) }

// unless makes a trigger of every value but the empty one and those given.
func unless(off ...string) trigger {
	return func(_ *loader, s *setting) (bool, error) {
		return s.value != "" && !slices.ContainsFunc(off, func(v string) bool { return strings.EqualFold(v, s.value) }), nil
	}
}

// rows makes a copy of a key for each of the space-separated names.
func rows(k key, names string) []*key {
	var out []*key
	for name := range strings.FieldsSeq(names) {
		row := k
		row.name = name
		out = append(out, &row)
	}
	return out
}

// lacking makes the refused or unbuilt keys of a feature.
func lacking(c class, feature string, forms form, isOn trigger, names string) []*key {
	return rows(key{class: c, forms: forms, doc: feature, parse: func(l *loader, s *setting) error {
		on, err := isOn(l, s)
		if on && c == refused {
			return fmt.Errorf("refusing to start: Paddock does not have %s yet. "+
				"Remove the setting to run without it, or keep ZooKeeper for this server", feature)
		}
		if on {
			l.warn(s, "has no effect: Paddock does not have %s yet", feature)
		}
		return err
	}}, names)
}
