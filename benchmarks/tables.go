package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/paddock-zk/paddock/benchmarks/internal/testbed"
	"github.com/paddock-zk/paddock/tools/bench"
)

// tables collects rows of Markdown. Figures come in the order of servers: ZooKeeper's, then Paddock's.
// With both there is a ratio, in which above 1 means that Paddock does better.
type tables struct {
	servers                 []string
	loads, trees, failovers [][]string
}

func (t *tables) addLoad(w bench.Workload, loads []load) {
	t.loads = append(t.loads, slices.Concat(
		[]string{w.Title, w.String()},
		each(loads, func(l load) string { return bench.FormatRate(l.perSecond) }),
		t.ratio(formatRatio(loads[len(loads)-1].perSecond/loads[0].perSecond)),
		each(loads, func(l load) string { return bench.FormatMicros(l.p99Micros) }),
		each(loads, func(l load) string { return fmt.Sprintf("%.2f", l.cpuMicros) }),
	))
}

func (t *tables) addTree(rows []string, nodes int, trees []tree) {
	add := func(row, title string, figure func(tree) float64, format func(float64) string) {
		if slices.Contains(rows, row) {
			t.trees = append(t.trees, slices.Concat(
				[]string{fmt.Sprintf("%s, %d nodes", title, nodes)},
				each(trees, func(one tree) string { return format(figure(one)) }),
				t.ratio(formatRatio(figure(trees[0])/figure(trees[len(trees)-1]))),
			))
		}
	}
	add(rowMemory, "Resident memory", func(one tree) float64 { return one.residentBytes }, formatBytes)
	add(rowRestart, "kill -9 to serving", func(one tree) float64 { return one.restartMicros }, bench.FormatMicros)
}

func (t *tables) addFailover(f failure, micros []float64) {
	t.failovers = append(t.failovers, slices.Concat(
		[]string{f.title}, each(micros, bench.FormatMicros), t.ratio(formatRatio(micros[0]/micros[len(micros)-1])),
	))
}

func (t *tables) ratio(cell string) []string {
	if len(t.servers) < 2 {
		return nil
	}
	return []string{cell}
}

func (t *tables) print(out io.Writer) error {
	columns := func(suffix string) []string {
		return each(t.servers, func(server string) string { return testbed.Titles[server] + suffix })
	}
	compared := slices.Concat(columns(""), t.ratio("Ratio"))
	loadHeading := slices.Concat([]string{"Workload", "Sessions x in flight"},
		compared, columns(" p99"), columns(" CPU µs/op"))
	treeHeading := slices.Concat([]string{"Large tree"}, compared)
	failoverHeading := slices.Concat([]string{"To the next committed write"}, compared)
	_, err := io.WriteString(out,
		testbed.Markdown(loadHeading, t.loads)+testbed.Markdown(treeHeading, t.trees)+testbed.Markdown(failoverHeading, t.failovers))
	return err
}

func each[T, U any](items []T, convert func(T) U) (results []U) {
	for _, item := range items {
		results = append(results, convert(item))
	}
	return results
}

func formatRatio(ratio float64) string { return fmt.Sprintf("%.1fx", ratio) }

func formatBytes(bytes float64) string { return fmt.Sprintf("%.0f MB", bytes/1e6) }
