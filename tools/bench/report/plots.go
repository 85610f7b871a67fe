package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/paddock-zk/paddock/tools/bench"
)

// The frame of a workload's plots.
const (
	plotWidth, plotHeight = 500, 250
	fullWidth             = 2*plotWidth + 24
	plotLeft, plotRight   = 64, 470
	plotTop, plotBottom   = 40, 222
)

func newPlot(title string, width float64) *chart {
	c := &chart{Title: title, Width: width, Height: plotHeight}
	c.writeBold(0, 12, start, title)
	return c
}

// throughputPlot has a bar for each run, on a linear scale from 0.
func throughputPlot(runs []run, note string) *chart {
	const longest = plotWidth - 90
	pitch := min(max((plotHeight-plotTop)/float64(len(runs)), 50), 90)
	thickness := pitch / 2
	c := newPlot("Throughput"+note, plotWidth)
	c.Height = max(c.Height, plotTop+pitch*float64(len(runs)))
	best := slices.MaxFunc(runs, func(a, b run) int { return cmp.Compare(a.PerSecond, b.PerSecond) })
	for i, r := range runs {
		y, length := plotTop+pitch*float64(i), max(longest*plottable(r.PerSecond)/plottable(best.PerSecond), 1)
		c.write(0, y+4, start, shorten(r.Label, 60))
		c.Bars = append(c.Bars, bar{point{0, y + 15}, length, thickness, r.Colour})
		c.writeBold(length+8, y+15+thickness/2, start, bench.FormatRate(r.PerSecond))
	}
	return c
}

// latencyAxis draws the vertical axis that holds some figures of each run.
func (c *chart) latencyAxis(right float64, runs []run, figures func(bench.Latency) []float64) logAxis {
	var all []float64
	for _, r := range runs {
		all = append(all, figures(r.Latency)...)
	}
	axis := newLogAxis(slices.Min(all), slices.Max(all), plotBottom, plotTop)
	for _, tick := range axis.ticks {
		c.rule(plotLeft, axis.at(tick), right, axis.at(tick))
		c.write(plotLeft-8, axis.at(tick), end, bench.FormatMicros(tick))
	}
	return axis
}

func percentilePlot(runs []run, note string) *chart {
	c := newPlot("Latency by percentile"+note, plotWidth)
	axis := c.latencyAxis(plotRight, runs, bench.Latency.Percentiles)
	x := func(i int) float64 {
		return plotLeft + (plotRight-plotLeft)*(float64(i)+0.5)/float64(len(bench.PercentileNames))
	}
	for i, name := range bench.PercentileNames {
		c.write(x(i), plotBottom+16, middle, name)
	}
	for _, r := range runs {
		line := curve{Colour: r.Colour}
		for i, micros := range r.Latency.Percentiles() {
			tip := fmt.Sprintf("%s: %s %s", r.Label, bench.PercentileNames[i], bench.FormatMicros(micros))
			line.Dots = append(line.Dots, dot{point{x(i), axis.at(micros)}, tip})
		}
		c.Curves = append(c.Curves, line)
	}
	return c
}

// sweepPlot draws latency against the rate reached, so that a curve turns upright where its server is full.
func sweepPlot(runs []run) *chart {
	const right = fullWidth - 30
	c := newPlot("Latency against throughput at fixed rates: p99 solid, p50 dashed", fullWidth)
	figures := func(l bench.Latency) []float64 { return []float64{l.P99, l.P50} }
	latency := c.latencyAxis(right, runs, figures)
	low, high := math.Inf(1), 0.0
	for _, r := range runs {
		low, high = min(low, r.PerSecond), max(high, r.PerSecond)
	}
	rate := newLogAxis(low, high, plotLeft, right)
	for _, tick := range rate.ticks {
		c.rule(rate.at(tick), plotTop, rate.at(tick), plotBottom)
		c.write(rate.at(tick), plotBottom+16, middle, bench.FormatRate(tick))
	}
	for _, series := range groupBy(runs, func(r run) string { return r.Label }) {
		slices.SortStableFunc(series, func(a, b run) int { return cmp.Compare(a.Rate, b.Rate) })
		for i, name := range []string{"p99", "p50"} {
			line := curve{Colour: series[0].Colour, Dashed: i > 0}
			for _, r := range series {
				micros := figures(r.Latency)[i]
				tip := fmt.Sprintf("%s: %s %s at %s", r.Label, name, bench.FormatMicros(micros), bench.FormatRate(r.PerSecond))
				line.Dots = append(line.Dots, dot{point{rate.at(r.PerSecond), latency.at(micros)}, tip})
			}
			c.Curves = append(c.Curves, line)
		}
	}
	return c
}
