// Command benchmarks measures Paddock and Debian's ZooKeeper side by side, and prints Markdown tables.
//
// Figures from different machines or days cannot be compared, so one run measures both, with one generator.
// Each row gets new processes, and only one kind of server runs at a time.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/paddock-zk/paddock/benchmarks/internal/testbed"
	"github.com/paddock-zk/paddock/tools/bench"
)

// The rows that are not workloads. One filled tree serves both.
const (
	rowMemory  = "memory"
	rowRestart = "restart"
)

// progressPrefix lines up the row, the server and the main figure of each run.
const progressPrefix = "%-14s %-9s %8s"

// A plan is what the flags ask for.
type plan struct {
	testbed.Bed
	rows, servers    []string
	runs, treeNodes  int
	duration, warmup time.Duration
	progress         io.Writer
}

func main() {
	allRows := slices.Concat(each(loadRows(), func(w loadRow) string { return w.Name }),
		[]string{rowMemory, rowRestart}, each(failures, func(f failure) string { return f.row }))
	p := plan{rows: allRows, servers: []string{testbed.ZooKeeper, testbed.Paddock}, progress: os.Stderr}
	testbed.ListFlag("rows", &p.rows)
	testbed.ListFlag("servers", &p.servers)
	flag.IntVar(&p.runs, "runs", 3, "runs of each row; the tables show the median")
	flag.DurationVar(&p.duration, "duration", 3*time.Second, "how long each run measures")
	flag.DurationVar(&p.warmup, "warmup", 12*time.Second, "how long ZooKeeper runs a row's load before its first run")
	flag.IntVar(&p.treeNodes, "tree-nodes", 1_000_000, "nodes in the memory and restart rows")
	flag.StringVar(&p.Dir, "dir", "/var/tmp", "a `directory` on the disk to measure, for a temporary folder")
	flag.StringVar(&p.Binary, "paddock", "", "the `zk-server` to measure (default: build this checkout's)")
	flag.Parse()
	if flag.NArg() > 0 || p.runs < 1 || p.treeNodes < 1 || p.duration <= 0 || p.warmup < 0 {
		fmt.Fprintln(os.Stderr, "benchmarks takes only flags, and -runs, -tree-nodes and -duration must be positive")
		os.Exit(2)
	}

	ctx := bench.Interruptible()
	err := testbed.RequireDisk(p.Dir)
	if err == nil {
		err = p.run(ctx, os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "benchmarks:", err)
		os.Exit(1)
	}
}

// run measures the plan and prints the tables. After an error it prints the rows that were finished.
func (p plan) run(ctx context.Context, out io.Writer) (err error) {
	if p.Dir, err = os.MkdirTemp(p.Dir, "paddock-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(p.Dir)) }()
	if err := p.FindServers(p.servers); err != nil {
		return err
	}
	t := tables{servers: p.servers}
	defer func() { err = errors.Join(err, t.print(out)) }()
	for _, w := range loadRows() {
		if slices.Contains(p.rows, w.Name) {
			loads, err := forEach(p.servers, w.Name, func(server string) (load, error) {
				return p.measureLoad(ctx, server, w)
			})
			if err != nil {
				return err
			}
			t.addLoad(w.Workload, loads)
		}
	}
	if slices.Contains(p.rows, rowMemory) || slices.Contains(p.rows, rowRestart) {
		trees, err := forEach(p.servers, "large tree", func(server string) (tree, error) {
			return p.measureTree(ctx, server)
		})
		if err != nil {
			return err
		}
		t.addTree(p.rows, p.treeNodes, trees)
	}
	for _, f := range failures {
		if slices.Contains(p.rows, f.row) {
			micros, err := forEach(p.servers, f.row, func(server string) (float64, error) {
				return p.measureFailover(ctx, server, f)
			})
			if err != nil {
				return err
			}
			t.addFailover(f, micros)
		}
	}
	return nil
}

func forEach[T any](servers []string, row string, measure func(server string) (T, error)) ([]T, error) {
	var figures []T
	for _, server := range servers {
		figure, err := measure(server)
		if err != nil {
			return nil, fmt.Errorf("%s on %s: %w", row, server, err)
		}
		figures = append(figures, figure)
	}
	return figures, nil
}
