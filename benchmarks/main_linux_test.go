package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/benchmarks/internal/testbed"
)

func TestRunPrintsTheRowsAndLeavesNoData(t *testing.T) {
	p := plan{
		rows:    []string{"set", "lone", "ensemble-set", "memory", "restart", "leader-killed"},
		servers: []string{testbed.Paddock}, runs: 1, treeNodes: 2500,
		duration: 300 * time.Millisecond, Dir: t.TempDir(), progress: t.Output(),
		htmlPath: filepath.Join(t.TempDir(), "report.html"),
	}
	var out strings.Builder
	if err := p.run(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	for _, row := range []string{
		`setData \| 16 x 64 \| [1-9][0-9.]*[kM]?/s \|`,
		`A lone writer \| 1 x 1 \| [1-9][0-9.]*k?/s \|`,
		`Three servers, setData \| 18 x 64 \| [1-9][0-9.]*[kM]?/s \|`,
		`Leader killed \| [1-9][0-9.]* m?s \|`,
		`Resident memory, 2500 nodes \| [1-9]\d* MB \|`,
		`kill -9 to serving, 2500 nodes \| [1-9][0-9.]* m?s \|`,
	} {
		if !regexp.MustCompile(row).MatchString(out.String()) {
			t.Errorf("no row matches %s in%s", row, &out)
		}
	}
	if page, err := os.ReadFile(p.htmlPath); err != nil || !strings.Contains(string(page), "<h2>A lone writer</h2>") {
		t.Errorf("the report lacks a row: %v\n%s", err, page)
	}
	if left, err := os.ReadDir(p.Dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}
