// Package layout holds the source tree to its house rules.
package layout

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/paddock-zk/paddock/"

// rows lists the top folders, lowest first. A package imports from its own row and those below it.
var rows = [][]string{
	{"proto", "disk"},
	{"engine", "wal"},
	{"snapshot", "quorum"},
	{"store", "session"},
	{"net"},
	{"server"},
	{"tools", "benchmarks"},
	{"cmd"},
	{"tests", "examples"},
}

// deciders decide and leave the acting to their callers, so a test can drive them step by step.
var deciders = []string{"engine", "session", "quorum", "server/replica"}

var (
	// Deciders import none of these, nor anything under them except net/netip, which is only data.
	actingPackages = []string{
		"os", "net", "syscall", "io/fs", "io/ioutil", "path/filepath", "crypto/tls", "context", "golang.org/x/sys",
		"golang.org/x/sync", "golang.org/x/time", "github.com/panjf2000/gnet",
		module + "disk", module + "wal", module + "snapshot", module + "store", module + "net",
	}
	clockCalls = []string{"Now", "Since", "Until", "Sleep", "After", "AfterFunc", "Tick", "NewTimer", "NewTicker"}
)

func under(name string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(name+"/", folder+"/") })
}

func rowOf(name string) int {
	return slices.IndexFunc(rows, func(row []string) bool { return under(name, row...) })
}

// breaches returns the rules that a source file breaks. Its name is relative to the module's root.
func breaches(name string, source []byte) (found []string) {
	file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
	if err != nil {
		return []string{err.Error()}
	}
	report := func(format string, args ...any) { found = append(found, fmt.Sprintf(format, args...)) }
	if rowOf(name) < 0 {
		report("its folder is in no row")
	}
	decides, clock := under(name, deciders...), ""
	for _, spec := range file.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
		if own, ok := strings.CutPrefix(imported, module); ok && rowOf(own) > rowOf(name) {
			report("imports %s from a higher row", own)
		}
		if under(imported, "github.com/tidwall/wal") && !under(name, "wal") {
			report("imports tidwall/wal, which is safe only behind package wal")
		}
		mapsMemory := under(name, "engine/arena") && imported == "golang.org/x/sys/unix"
		// A replica writes jobs on its store, but leaves running them to its caller.
		writesJobs := under(name, "server/replica") && under(imported, module+"store", module+"wal", "context")
		if decides && under(imported, actingPackages...) && imported != "net/netip" && !mapsMemory && !writesJobs {
			report("imports %s, but must leave sockets, files and goroutines to its caller", imported)
		}
		if imported == "time" {
			if clock = imported; spec.Name != nil {
				clock = spec.Name.Name
			}
		}
	}
	if !decides {
		return found
	}
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.GoStmt:
			report("starts a goroutine")
		case *ast.SelectorExpr:
			if node.Sel.Name == "Go" { // as in sync.WaitGroup
				report("starts a goroutine")
			} else if x, ok := node.X.(*ast.Ident); ok && x.Name == clock && slices.Contains(clockCalls, node.Sel.Name) {
				report("uses the clock through time.%s", node.Sel.Name)
			}
		}
	}
	return found
}

func TestTheSourceKeepsTheRules(t *testing.T) {
	root, checked := os.DirFS("../.."), []string{}
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name()[0] == '.' || entry.Name() == "testdata" || name == "data"):
			return fs.SkipDir
		case path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(root, name)
		for _, breach := range breaches(name, source) {
			t.Errorf("%s: %s", name, breach)
		}
		checked = append(checked, path.Dir(name))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, decider := range deciders {
		if !slices.Contains(checked, decider) {
			t.Errorf("found no source in %s", decider)
		}
	}
}

func TestEachRuleBites(t *testing.T) {
	for _, c := range []struct{ name, source, want string }{
		{"util/x.go", ``, "no row"},
		{"wal/x.go", `import "` + module + `store"`, "higher row"},
		{"net/front/x.go", `import "` + module + `server/config"`, "higher row"},
		{"store/x.go", `import "github.com/tidwall/wal"`, "tidwall/wal"},
		{"session/x.go", `import "net"`, "sockets"},
		{"engine/arena/x.go", `import "os"`, "files"},
		{"server/replica/x.go", `import "` + module + `disk"`, "files"},
		{"quorum/x.go", `import t "time"; var now = t.Now`, "clock"},
		{"quorum/x.go", `func f() { go f() }`, "goroutine"},
		{"engine/x.go", `func f() { group.Go(f) }`, "goroutine"},
	} {
		if got := breaches(c.name, []byte("package x; "+c.source)); len(got) != 1 || !strings.Contains(got[0], c.want) {
			t.Errorf("%s with %q gives %q, want %q", c.name, c.source, got, c.want)
		}
	}
}
