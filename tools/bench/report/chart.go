package report

import (
	"fmt"
	"math"
)

// Colours of middling lightness, which can be read on white and on near black. An SVG file that is shown as an
// image cannot know its background.
const (
	ink  = "#727c88"
	blue = "#2f81f7"
	rose = "#e0527a"
)

var palette = []string{"#d9770b", blue, "#1a9f6e", "#b45fd6", "#8f9420", "#1b9fb5", "#9a7b64", rose}

// A chart is a drawing in pixels from the top left, which the template "chart" turns into SVG.
type chart struct {
	Title         string
	Width, Height float64
	Grid          []segment
	Bars          []bar
	Curves        []curve
	Marks         []segment
	Texts         []text
}

type (
	point   struct{ X, Y float64 }
	segment struct{ From, To point }
	bar     struct {
		point
		Width, Height float64
		Colour        string
	}
	curve struct {
		Dots   []dot
		Colour string
		Dashed bool
	}
	dot struct {
		point
		Tip string
	}
	text struct {
		point
		Anchor, Text string
		Bold         bool
	}
)

// Where a text lies with respect to its point.
const start, middle, end = "start", "middle", "end"

func (c *chart) write(x, y float64, anchor, s string) {
	c.Texts = append(c.Texts, text{point{x, y}, anchor, s, false})
}

func (c *chart) writeBold(x, y float64, anchor, s string) {
	c.Texts = append(c.Texts, text{point{x, y}, anchor, s, true})
}

func (c *chart) rule(x1, y1, x2, y2 float64) {
	c.Grid = append(c.Grid, segment{point{x1, y1}, point{x2, y2}})
}

// A logAxis places values between two pixels. The servers compared can be a hundredfold apart.
type logAxis struct {
	ticks    []float64 // at least two; the first and the last are the ends
	from, to float64
}

// plottable keeps a value where its logarithm makes sense.
func plottable(v float64) float64 { return min(max(v, 1e-2), 1e12) }

func newLogAxis(low, high, from, to float64) logAxis {
	low, high = plottable(low), plottable(high)
	steps := []float64{1, 2, 5}
	if high/low > 200 {
		steps = steps[:1]
	}
	a := logAxis{from: from, to: to}
	for exponent := -2; ; exponent++ {
		for _, step := range steps {
			tick := step * math.Pow10(exponent)
			if tick <= low {
				a.ticks = a.ticks[:0]
			}
			if a.ticks = append(a.ticks, tick); tick >= high && len(a.ticks) > 1 {
				return a
			}
		}
	}
}

func (a logAxis) at(v float64) float64 {
	low, high := a.ticks[0], a.ticks[len(a.ticks)-1]
	return a.from + (a.to-a.from)*math.Log(plottable(v)/low)/math.Log(high/low)
}

// shorten cuts a text to the room it has in a chart. The tables have it whole.
func shorten(s string, room int) string {
	if runes := []rune(s); len(runes) > room {
		return string(runes[:room-1]) + "…"
	}
	return s
}

func pixels(v float64) string { return fmt.Sprintf("%.1f", v) }
