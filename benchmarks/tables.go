package main

import (
	"fmt"
	"io"
	"slices"

	"github.com/paddock-zk/paddock/benchmarks/internal/testbed"
	"github.com/paddock-zk/paddock/tools/bench"
	"github.com/paddock-zk/paddock/tools/bench/report"
)

// figures holds what has been measured. Each list is in the order of servers: ZooKeeper's, then Paddock's.
type figures struct {
	servers   []string
	loads     map[row][]load
	treeNodes int
	costs     map[row][]float64 // of the rows in which less is better: bytes or microseconds
}

// page lays out the rows that have figures. With both servers each has a ratio, in which above 1 means that
// Paddock does better.
func (f *figures) page() report.Page {
	p := report.Page{Title: "Paddock beside ZooKeeper"}
	p.Ratios.Title = "How many times better Paddock does than ZooKeeper"
	columns := func(suffix string) []string {
		return each(f.servers, func(server string) string { return testbed.Titles[server] + suffix })
	}
	compared := columns("")
	if len(f.servers) > 1 {
		compared = append(compared, "Ratio", "Target", "Met")
	}
	loads := report.Table{Heading: slices.Concat(
		[]string{"Workload", "Sessions x in flight"}, compared, columns(" p99"), columns(" CPU µs/op"))}
	for _, r := range loadRows {
		if measured := f.loads[r.row]; measured != nil {
			first, last := measured[0], measured[len(measured)-1]
			loads.Rows = append(loads.Rows, slices.Concat(
				[]string{first.Title, first.String()},
				each(measured, func(l load) string { return bench.FormatRate(l.PerSecond) }),
				f.judge(&p, r.row, first.Title, last.PerSecond/first.PerSecond, last.Latency.P99 < first.Latency.P99),
				each(measured, func(l load) string { return bench.FormatMicros(l.Latency.P99) }),
				each(measured, func(l load) string { return fmt.Sprintf("%.2f", l.cpuMicros) }),
			))
			p.Results = append(p.Results, each(measured, func(l load) bench.Result { return l.Result })...)
		}
	}

	addCost := func(table *report.Table, r row, title string, format func(float64) string) {
		if costs := f.costs[r]; costs != nil {
			table.Rows = append(table.Rows, slices.Concat(
				[]string{title}, each(costs, format), f.judge(&p, r, title, costs[0]/costs[len(costs)-1], true)))
		}
	}
	trees := report.Table{Heading: slices.Concat([]string{"Large tree"}, compared)}
	addCost(&trees, rowMemory, fmt.Sprintf("Resident memory, %d nodes", f.treeNodes), formatBytes)
	addCost(&trees, rowRestart, fmt.Sprintf("kill -9 to serving, %d nodes", f.treeNodes), bench.FormatMicros)
	failovers := report.Table{Heading: slices.Concat([]string{"To the next committed write"}, compared)}
	for _, failure := range failures {
		addCost(&failovers, failure.row, failure.title, bench.FormatMicros)
	}
	p.Tables = slices.DeleteFunc([]report.Table{loads, trees, failovers}, func(t report.Table) bool { return t.Rows == nil })
	return p
}

// judge adds a row to the page's plot, and returns its cells under Ratio, Target and Met.
func (f *figures) judge(p *report.Page, r row, title string, ratio float64, lowerP99 bool) []string {
	if len(f.servers) < 2 {
		return nil
	}
	p.Ratios.Rows = append(p.Ratios.Rows, report.Ratio{Title: title, Value: ratio, Target: r.target})
	met := "yes"
	if ratio < r.target {
		met = "no"
	} else if !lowerP99 {
		met = "no: p99"
	}
	return []string{report.FormatRatio(ratio), report.FormatTarget(r.target), met}
}

func printTables(out io.Writer, tables []report.Table) error {
	for _, table := range tables {
		if _, err := io.WriteString(out, testbed.Markdown(table.Heading, table.Rows)); err != nil {
			return err
		}
	}
	return nil
}

func each[T, U any](items []T, convert func(T) U) (results []U) {
	for _, item := range items {
		results = append(results, convert(item))
	}
	return results
}

func formatBytes(bytes float64) string { return fmt.Sprintf("%.0f MB", bytes/1e6) }
