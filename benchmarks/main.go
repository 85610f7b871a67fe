// Command benchmarks measures Paddock and Debian's ZooKeeper side by side, and prints Markdown tables.
//
// Figures from different machines or days cannot be compared, so one run measures both, with one generator.
// Each kind of load gets new processes, and only one kind of server runs at a time.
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
	"github.com/paddock-zk/paddock/tools/bench/report"
)

// progressPrefix lines up the row, the server and the main figure of each run.
const progressPrefix = "%-14s %-9s %8s"

// A plan is what the flags ask for.
type plan struct {
	testbed.Bed
	rows, servers     []string
	runs, treeNodes   int
	duration, warmup  time.Duration
	htmlPath, svgPath string
	progress          io.Writer
}

func main() {
	p := plan{rows: rowNames(), servers: []string{testbed.ZooKeeper, testbed.Paddock}, progress: os.Stderr}
	testbed.ListFlag("rows", &p.rows)
	testbed.ListFlag("servers", &p.servers)
	flag.IntVar(&p.runs, "runs", 3, "runs of each row; the tables show the median")
	flag.DurationVar(&p.duration, "duration", 2*time.Second, "how long each run measures")
	flag.DurationVar(&p.warmup, "warmup", 12*time.Second, "how long ZooKeeper runs a row's load before its first run")
	flag.IntVar(&p.treeNodes, "tree-nodes", 1_000_000, "nodes in the memory and restart rows")
	p.DefineFlags()
	flag.StringVar(&p.htmlPath, "html", "", "write a report with plots to this `file`")
	flag.StringVar(&p.svgPath, "svg", "", "write the plot of the ratios to this `file`")
	flag.Parse()
	if flag.NArg() > 0 || p.runs < 1 || p.treeNodes < 1 || p.duration <= 0 || p.warmup < 0 {
		fmt.Fprintln(os.Stderr, "benchmarks takes only flags, and -runs, -tree-nodes and -duration must be positive")
		os.Exit(2)
	}
	if p.svgPath != "" && len(p.servers) < 2 {
		fmt.Fprintln(os.Stderr, "benchmarks: -svg plots ratios, so it needs both servers")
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

// run measures the plan and prints the tables. After an error it reports the rows that were finished.
func (p plan) run(ctx context.Context, out io.Writer) (err error) {
	f := figures{servers: p.servers, treeNodes: p.treeNodes, loads: map[row][]load{}, costs: map[row][]float64{}}
	if err := p.save(f.page()); err != nil { // so that a bad path shows before the runs
		return err
	}
	if p.Dir, err = os.MkdirTemp(p.Dir, "paddock-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(p.Dir)) }()
	if err := p.FindServers(p.servers); err != nil {
		return err
	}
	defer func() {
		page := f.page()
		err = errors.Join(err, printTables(out, page.Tables), p.save(page))
	}()
	return p.measure(ctx, &f)
}

func (p *plan) save(page report.Page) (err error) {
	if p.htmlPath != "" {
		err = report.Save(p.htmlPath, page.WriteHTML)
	}
	if p.svgPath != "" {
		err = errors.Join(err, report.Save(p.svgPath, page.Ratios.WriteSVG))
	}
	return err
}

func (p *plan) wants(r row) bool { return slices.Contains(p.rows, r.name) }

// families groups the load rows that are wanted.
func (p *plan) families() (families [][]loadRow) {
	for _, r := range loadRows {
		if !p.wants(r.row) {
			continue
		}
		if i := slices.IndexFunc(families, func(f []loadRow) bool { return f[0].family == r.family }); i >= 0 {
			families[i] = append(families[i], r)
		} else {
			families = append(families, []loadRow{r})
		}
	}
	return families
}

func (p *plan) measure(ctx context.Context, f *figures) error {
	for _, family := range p.families() {
		loads, err := forEach(p.servers, family[0].name, func(server string) ([]load, error) {
			return p.measureFamily(ctx, server, family)
		})
		if err != nil {
			return err
		}
		for i, r := range family {
			f.loads[r.row] = each(loads, func(ofServer []load) load { return ofServer[i] })
		}
	}
	if p.wants(rowMemory) || p.wants(rowRestart) {
		trees, err := forEach(p.servers, "large tree", func(server string) (tree, error) {
			return p.measureTree(ctx, server)
		})
		if err != nil {
			return err
		}
		if p.wants(rowMemory) {
			f.costs[rowMemory] = each(trees, func(t tree) float64 { return t.residentBytes })
		}
		if p.wants(rowRestart) {
			f.costs[rowRestart] = each(trees, func(t tree) float64 { return t.restartMicros })
		}
	}
	for _, failure := range failures {
		if p.wants(failure.row) {
			micros, err := forEach(p.servers, failure.name, func(server string) (float64, error) {
				return p.measureFailover(ctx, server, failure)
			})
			if err != nil {
				return err
			}
			f.costs[failure.row] = micros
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
