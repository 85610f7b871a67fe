package bench

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

// A Result is one run's figures. An operation is a request, or in the watch workload a delivered event.
type Result struct {
	Workload string `json:"workload"`
	Shape
	Variety
	// Rate is the fixed rate asked for, or 0 in a closed loop.
	Rate       float64 `json:"rate,omitempty"`
	Seconds    float64 `json:"seconds"`
	Operations int64   `json:"operations"`
	PerSecond  float64 `json:"per_second"`
	Latency    Latency `json:"latency_us"`
	// GeneratorCores is the generator's own CPU use. Near 1, the rate is its limit and not the server's.
	GeneratorCores float64 `json:"generator_cores"`
	Title          string  `json:"title"` // of the workload
	Label          string  `json:"label,omitempty"`
}

// Latency holds percentiles in microseconds.
type Latency struct {
	P50  float64 `json:"p50"`
	P90  float64 `json:"p90"`
	P99  float64 `json:"p99"`
	P999 float64 `json:"p99.9"`
	Max  float64 `json:"max"`
}

// PercentileNames names the figures of Percentiles.
var PercentileNames = []string{"p50", "p90", "p99", "p99.9", "max"}

// Percentiles returns the figures in rising order.
func (l Latency) Percentiles() []float64 { return []float64{l.P50, l.P90, l.P99, l.P999, l.Max} }

func newResult(o *Options, w *window) Result {
	elapsed, operations := w.to.now-w.from.now, w.to.operations-w.from.operations
	at := w.micros
	return Result{
		Workload: o.Workload.Name, Shape: o.Workload.Shape, Variety: o.Workload.Variety,
		Title: o.Workload.Title, Label: o.Label, Rate: o.Rate,
		Seconds: elapsed.Seconds(), Operations: operations,
		PerSecond:      float64(operations) / elapsed.Seconds(),
		Latency:        Latency{at(50), at(90), at(99), at(99.9), at(100)},
		GeneratorCores: (w.to.cpu - w.from.cpu).Seconds() / elapsed.Seconds(),
	}
}

// A Report prints results as they come: as rows of a table, or as one JSON object a line.
type Report struct {
	To   io.Writer
	JSON bool
	// NameWidth is the length of the longest workload name to come.
	NameWidth int

	hasHeading bool
}

// Add prints one result.
func (p *Report) Add(r Result) error {
	if p.JSON {
		return json.NewEncoder(p.To).Encode(r)
	}
	line := func(cells []string) string {
		text := fmt.Sprintf("%-*s", max(p.NameWidth, 10), cells[0])
		for _, cell := range cells[1:] {
			text += fmt.Sprintf(" %9s", cell)
		}
		return text + "\n"
	}
	var heading string
	if !p.hasHeading {
		p.hasHeading = true
		heading = line(append([]string{"workload", "shape"}, FigureNames...))
	}
	_, err := fmt.Fprint(p.To, heading, line(append([]string{r.Workload, r.String()}, r.Figures()...)))
	return err
}

// FigureNames heads the columns of Figures.
var FigureNames = slices.Concat([]string{"asked", "rate"}, PercentileNames, []string{"generator"})

// Figures returns the cells of a row in a table.
func (r Result) Figures() []string {
	cells := []string{"-", FormatRate(r.PerSecond)}
	if r.Rate > 0 {
		cells[0] = FormatRate(r.Rate)
	}
	for _, micros := range r.Latency.Percentiles() {
		cells = append(cells, FormatMicros(micros))
	}
	return append(cells, fmt.Sprintf("%.0f%% CPU", 100*r.GeneratorCores))
}

// ReadResults reads what a Report wrote as JSON.
func ReadResults(from io.Reader) (results []Result, err error) {
	for decoder := json.NewDecoder(from); ; {
		var r Result
		err := decoder.Decode(&r)
		switch {
		case errors.Is(err, io.EOF) && len(results) == 0:
			return nil, errors.New("it holds no results")
		case errors.Is(err, io.EOF):
			return results, nil
		case err != nil:
			return nil, fmt.Errorf("result %d: %w", len(results)+1, err)
		case r.Workload == "" || r.PerSecond <= 0 || r.Rate < 0 || slices.Min(r.Latency.Percentiles()) < 0:
			return nil, fmt.Errorf("result %d lacks a workload or a rate, or has a negative figure", len(results)+1)
		}
		results = append(results, r)
	}
}

// FormatRate gives a rate to three digits, as in "2.51M/s".
func FormatRate(perSecond float64) string { return scaled(perSecond, "/s", "k/s", "M/s", "G/s") }

// FormatMicros gives a time to three digits, as in "1.2 ms".
func FormatMicros(micros float64) string { return scaled(micros, " µs", " ms", " s") }

func scaled(v float64, units ...string) string {
	for v >= 999.5 && len(units) > 1 {
		v, units = v/1000, units[1:]
	}
	return fmt.Sprintf("%.3g%s", v, units[0])
}
