package report

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
)

// Ratios is a plot of how many times better one server does than another.
type Ratios struct {
	Title string
	Rows  []Ratio
}

// A Ratio is one bar.
type Ratio struct {
	Title         string
	Value, Target float64 // Target is 0 if there is none
}

// FormatRatio rounds down, so that a ratio just short of its target does not look as if it were there.
func FormatRatio(ratio float64) string {
	if ratio < 1 {
		return fmt.Sprintf("%.2fx", math.Floor(ratio*100+1e-9)/100)
	}
	return fmt.Sprintf("%.1fx", math.Floor(ratio*10+1e-9)/10)
}

// FormatTarget gives a round ratio, as in "2.5x" and "20x".
func FormatTarget(ratio float64) string { return strconv.FormatFloat(ratio, 'f', -1, 64) + "x" }

// WriteSVG writes the plot as a file of its own, with no background.
func (r Ratios) WriteSVG(to io.Writer) error {
	const width = 840 // fits a README
	return templates.ExecuteTemplate(to, "chart", r.chart(width))
}

func (r Ratios) chart(width float64) *chart {
	const top, pitch, thickness, letterWidth = 44, 25, 15, 7.2
	left, right := 0.4*width, width-80
	bottom := top + pitch*float64(len(r.Rows))
	c := &chart{Title: r.Title, Width: width, Height: bottom + 54}
	c.writeBold(0, 14, start, shorten(r.Title, 100))
	low, high := 1.0, 1.0
	for _, row := range r.Rows {
		low, high = min(low, row.Value), max(high, row.Value, row.Target)
	}
	axis := newLogAxis(low, high, left, right)
	for _, tick := range axis.ticks {
		c.rule(axis.at(tick), top-4, axis.at(tick), bottom+4)
		c.write(axis.at(tick), bottom+16, middle, FormatTarget(tick))
	}
	mark := func(x, y float64) { c.Marks = append(c.Marks, segment{point{x, y - 10}, point{x, y + 10}}) }
	for i, row := range r.Rows {
		y, par, tip := top+pitch*(float64(i)+0.5), axis.at(1), axis.at(row.Value)
		colour := blue
		if row.Value < max(row.Target, 1) {
			colour = rose
		}
		c.write(left-12, y, end, shorten(row.Title, int(left/letterWidth)))
		c.Bars = append(c.Bars, bar{point{min(par, tip), y - thickness/2.0}, math.Abs(tip - par), thickness, colour})
		c.writeBold(width-16, y, end, FormatRatio(row.Value))
		if row.Target > 0 {
			mark(axis.at(row.Target), y)
		}
	}
	y := bottom + 42
	c.write(right, y, end, "log scale")
	if slices.ContainsFunc(r.Rows, func(row Ratio) bool { return row.Target > 0 }) {
		mark(left, y)
		c.write(left+9, y, start, "target")
		c.Bars = append(c.Bars, bar{point{left + 72, y - 6}, 12, 12, blue}, bar{point{left + 168, y - 6}, 12, 12, rose})
		c.write(left+90, y, start, "reached")
		c.write(left+186, y, start, "short of it")
	}
	return c
}
