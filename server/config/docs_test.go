package config

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "regenerate the key tables in docs/configuration.md")

const (
	page       = "../../docs/configuration.md"
	regenerate = "go test ./server/config -run TestReferencePage -update"
	marker     = "<!-- The rest is generated from server/config/keys.go by: " + regenerate + " -->\n"
)

func TestReferencePage(t *testing.T) {
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	prose, tables, found := strings.Cut(string(text), marker)
	switch want := keyTables(); {
	case !found:
		t.Fatalf("%s lacks the line %s", page, marker)
	case *update:
		write(t, page, prose+marker+want)
	case tables != want:
		t.Errorf("%s is stale; run: %s", page, regenerate)
	}
}

func TestEachKeyIsInTheTableOnce(t *testing.T) {
	for _, k := range keys {
		if findKey(k.name) != k {
			t.Errorf("%s appears twice", k.name)
		}
	}
}

func keyTables() string {
	var out strings.Builder
	out.WriteString("\n## Keys\n\n| Key | Default | Forms | Meaning |\n| --- | --- | --- | --- |\n")
	for _, k := range keys {
		if k.class == applied {
			fmt.Fprintf(&out, "| %s | %s | %s | %s |\n", code(k.name), code(k.def), formsCell(k), k.doc)
		}
	}
	writeTopics(&out, refused, "Keys that stop the start when switched on", "Not built yet")
	writeTopics(&out, unbuilt, "Keys that get a warning when switched on", "Not built yet")
	writeTopics(&out, inert, "Keys accepted with no effect", "They tune")
	return out.String()
}

func formsCell(k *key) string {
	var names []string
	for _, f := range []form{inFile, prefixedFlag, bareFlag} {
		if k.forms&f != 0 {
			names = append(names, map[form]string{inFile: "file", prefixedFlag: "`-Dzookeeper.`", bareFlag: "`-D`"}[f])
		}
	}
	if k.exact {
		return strings.Join(names, ", ") + " only"
	}
	return strings.Join(names, ", ")
}

func writeTopics(out *strings.Builder, c class, title, heading string) {
	var topics []string
	names := map[string][]string{}
	for _, k := range keys {
		if k.class == c {
			if !slices.Contains(topics, k.doc) {
				topics = append(topics, k.doc)
			}
			names[k.doc] = append(names[k.doc], code(k.name))
		}
	}
	fmt.Fprintf(out, "\n## %s\n\n| %s | Keys |\n| --- | --- |\n", title, heading)
	for _, topic := range topics {
		fmt.Fprintf(out, "| %s | %s |\n", topic, strings.Join(names[topic], ", "))
	}
}

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}
