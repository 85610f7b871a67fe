package main

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/benchmarks/internal/testbed"
	"github.com/paddock-zk/paddock/tools/bench"
)

type unit int

const (
	micros unit = iota
	sizeBytes
	growthBytes // a difference of sizes, which noise can make negative
	times
	percent
	perSecond // the only one in which more is better
)

// A figure is one cell. A limit above zero is what the figure is required to stay under.
type figure struct {
	label        string
	value, limit float64
	unit         unit
}

func (f figure) String() string {
	if f.limit > 0 && f.value > f.limit {
		return f.unit.format(f.value) + " (over)"
	}
	return f.unit.format(f.value)
}

func (u unit) format(v float64) string {
	switch size := math.Abs(v); {
	case u == micros && v < 0.9995:
		return fmt.Sprintf("%.3g ns", v*1e3)
	case u == micros:
		return bench.FormatMicros(v)
	case u == perSecond:
		return bench.FormatRate(v)
	case u == times:
		return fmt.Sprintf("%.2fx", v)
	case u == percent:
		return fmt.Sprintf("%.2f%%", v)
	case size >= 1e7:
		return fmt.Sprintf("%.0f MB", v/1e6)
	case size >= 1e4:
		return fmt.Sprintf("%.0f kB", v/1e3)
	default:
		return fmt.Sprintf("%.0f B", v)
	}
}

// A report is a scenario's trials: for each server a tenth and then the full size, with Paddock last.
type report struct {
	scenario
	trials []*trial
}

const missing = "–"

func (r report) markdown() string {
	heading, notes := []string{"Figure"}, ""
	var rows []figure
	for _, t := range r.trials {
		column := fmt.Sprintf("%s, %d", testbed.Titles[t.kind], t.size)
		heading = append(heading, column)
		for _, f := range t.figures {
			if !slices.ContainsFunc(rows, func(row figure) bool { return row.label == f.label }) {
				rows = append(rows, f)
			}
		}
		for _, err := range t.failures {
			line, _, _ := strings.Cut(err.Error(), "\n")
			notes += fmt.Sprintf("\nNot finished: %s %s, %s\n", column, r.item, line)
		}
	}
	lastTenth, lastFull := r.trials[len(r.trials)-2], r.trials[len(r.trials)-1]
	heading = append(heading, testbed.Titles[lastFull.kind]+"'s growth")
	both := len(r.trials) > 2
	if both {
		heading = append(heading, "Ratio")
	}
	var cells [][]string
	for _, row := range rows {
		line := []string{row.label}
		if row.limit > 0 {
			line[0] += ", required under " + row.unit.format(row.limit)
		}
		for _, t := range r.trials {
			cell := missing
			if f, ok := t.figure(row.label); ok {
				cell = f.String()
			}
			line = append(line, cell)
		}
		if line = append(line, costRatio(row.label, lastFull, lastTenth)); both {
			line = append(line, costRatio(row.label, r.trials[1], lastFull))
		}
		cells = append(cells, line)
	}
	return fmt.Sprintf("\n### %s, by number of %s\n%s%s", r.title, r.item, testbed.Markdown(heading, cells), notes)
}

func (t *trial) figure(label string) (figure, bool) {
	i := slices.IndexFunc(t.figures, func(f figure) bool { return f.label == label })
	if i < 0 {
		return figure{}, false
	}
	return t.figures[i], true
}

// costRatio says how many times worse a did than b.
func costRatio(label string, a, b *trial) string {
	above, _ := a.figure(label)
	below, _ := b.figure(label)
	if above.value <= 0 || below.value <= 0 {
		return missing
	}
	if above.unit == perSecond {
		above, below = below, above
	}
	return fmt.Sprintf("%.1fx", above.value/below.value)
}
