// Package report draws benchmark results as one HTML page that loads nothing and runs no script.
//
// Go code only places shapes. All markup is in the templates, so html/template escapes every text.
package report

import (
	"bytes"
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"io"
	"os"
	"slices"

	"github.com/paddock-zk/paddock/tools/bench"
)

//go:embed *.tmpl
var templateFiles embed.FS

var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"px":  pixels,
	"ink": func() string { return ink },
}).ParseFS(templateFiles, "*.tmpl"))

// A Page compares results by their labels, wherever they share a workload and its shape.
type Page struct {
	Title   string
	Results []bench.Result
	// Ratios heads the page. If it has no rows, each label's throughput is compared with the first's.
	Ratios Ratios
	// Tables follow the ratios.
	Tables []Table
}

// A Table has figures in all columns but the first.
type Table struct {
	Heading []string
	Rows    [][]string
}

// A run is a result with its label's colour.
type run struct {
	bench.Result
	Colour string
}

// A section is the runs of one workload in one shape.
type section struct {
	Title, Shape string
	Plots        []*chart
	Runs         []run
}

// Add appends the results of one source, such as a file. A label gives way to the source's name if it is empty,
// and gains that name if another source has run the same workload under it, as before and after a change.
func (p *Page) Add(source string, results []bench.Result) {
	taken := map[string]bool{}
	for _, r := range results {
		taken[r.Label] = taken[r.Label] || slices.ContainsFunc(p.Results, func(old bench.Result) bool {
			return old.Label == r.Label && old.Workload == r.Workload && old.Rate == r.Rate && describe(old) == describe(r)
		})
	}
	for _, r := range results {
		if r.Label == "" {
			r.Label = source
		} else if taken[r.Label] {
			r.Label += " (" + source + ")"
		}
		p.Results = append(p.Results, r)
	}
}

// WriteHTML writes the page.
func (p Page) WriteHTML(to io.Writer) error {
	view := struct {
		Page
		Legend      []run
		Overview    *chart
		Sections    []section
		FigureNames []string
	}{Page: p, FigureNames: bench.FigureNames}
	var runs []run
	for _, r := range p.Results {
		i := slices.IndexFunc(view.Legend, func(first run) bool { return first.Label == r.Label })
		if i < 0 {
			i = len(view.Legend)
			view.Legend = append(view.Legend, run{r, palette[i%len(palette)]})
		}
		runs = append(runs, run{r, view.Legend[i].Colour})
	}
	for _, alike := range groupBy(runs, func(r run) [2]string { return [2]string{r.Workload, describe(r.Result)} }) {
		view.Sections = append(view.Sections, newSection(alike))
	}
	if len(p.Ratios.Rows) == 0 && len(runs) > 0 {
		p.Ratios = compare(view.Sections, view.Legend)
	}
	if len(p.Ratios.Rows) > 0 {
		view.Overview = p.Ratios.chart(fullWidth)
	}
	return templates.ExecuteTemplate(to, "page", view)
}

// Save writes a file with WriteHTML or WriteSVG.
func Save(path string, write func(io.Writer) error) error {
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return err
	}
	return os.WriteFile(path, content.Bytes(), 0o666)
}

func newSection(runs []run) section {
	s := section{Title: cmp.Or(runs[0].Title, runs[0].Workload), Shape: describe(runs[0].Result), Runs: runs}
	closed, fixed := splitByLoop(runs)
	if len(closed) > 0 {
		s.Plots = append(s.Plots, throughputPlot(closed, ""), percentilePlot(closed, ""))
	}
	switch rates := groupBy(fixed, func(r run) float64 { return r.Rate }); {
	case len(rates) > 1:
		s.Plots = append(s.Plots, sweepPlot(fixed))
	case len(rates) == 1:
		asked := ", asked for " + bench.FormatRate(fixed[0].Rate)
		s.Plots = append(s.Plots, throughputPlot(fixed, asked), percentilePlot(fixed, asked))
	}
	return s
}

// splitByLoop parts runs whose latencies mean different things, and so never share a plot.
func splitByLoop(runs []run) (closed, fixed []run) {
	for _, r := range runs {
		if r.Rate > 0 {
			fixed = append(fixed, r)
		} else {
			closed = append(closed, r)
		}
	}
	return closed, fixed
}

// compare gives each closed loop's rate over that of the first label in the same section.
func compare(sections []section, legend []run) Ratios {
	base := legend[0].Label
	ratios := Ratios{Title: "Throughput over that of " + base}
	if len(legend) == 2 {
		ratios.Title = fmt.Sprintf("Throughput of %s over that of %s", legend[1].Label, base)
	}
	for _, s := range sections {
		closed, _ := splitByLoop(s.Runs)
		i := slices.IndexFunc(closed, func(r run) bool { return r.Label == base })
		for _, r := range closed {
			if i < 0 || r.Label == base {
				continue
			}
			row := Ratio{Title: s.Title, Value: plottable(r.PerSecond) / plottable(closed[i].PerSecond)}
			if len(legend) > 2 {
				row.Title = shorten(r.Label, 20) + ": " + s.Title
			}
			ratios.Rows = append(ratios.Rows, row)
		}
	}
	return ratios
}

func describe(r bench.Result) string {
	size := fmt.Sprint(r.ValueBytes)
	if r.MaxValueBytes > r.ValueBytes {
		size += fmt.Sprint(" to ", r.MaxValueBytes)
	}
	text := fmt.Sprintf("%v sessions x in flight · %d nodes of %s bytes", r.Shape, r.Nodes, size)
	if r.Skew > 0 {
		text += fmt.Sprint(" · skew ", r.Skew)
	}
	if r.Watchers > 0 {
		text += fmt.Sprintf(" · %d watchers", r.Watchers)
	}
	return text
}

// groupBy keeps the order in which keys first appear.
func groupBy[K comparable](runs []run, key func(run) K) (groups [][]run) {
	places := map[K]int{}
	for _, r := range runs {
		i, known := places[key(r)]
		if !known {
			i, groups = len(groups), append(groups, nil)
			places[key(r)] = i
		}
		groups[i] = append(groups[i], r)
	}
	return groups
}
