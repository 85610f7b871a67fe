package bench

import (
	"encoding/json"
	"fmt"
	"io"
)

// A Result is one run's figures. An operation is a request, or in the watch workload a delivered event.
type Result struct {
	Workload string `json:"workload"`
	Shape
	// Rate is the fixed rate asked for, or 0 in a closed loop.
	Rate       float64 `json:"rate,omitempty"`
	Seconds    float64 `json:"seconds"`
	Operations int64   `json:"operations"`
	PerSecond  float64 `json:"per_second"`
	Latency    Latency `json:"latency_us"`
	// GeneratorCores is the generator's own CPU use. Near 1, the rate is its limit and not the server's.
	GeneratorCores float64 `json:"generator_cores"`
}

// Latency holds percentiles in microseconds.
type Latency struct {
	P50  float64 `json:"p50"`
	P90  float64 `json:"p90"`
	P99  float64 `json:"p99"`
	P999 float64 `json:"p99.9"`
	Max  float64 `json:"max"`
}

func newResult(o *Options, w *window) Result {
	elapsed, operations := w.to.now-w.from.now, w.to.operations-w.from.operations
	at := func(percentile float64) float64 { return float64(w.latency.ValueAtPercentile(percentile)) / 1e3 }
	return Result{
		Workload: o.Workload.Name, Shape: o.Workload.Shape, Rate: o.Rate, Seconds: elapsed.Seconds(), Operations: operations,
		PerSecond:      float64(operations) / elapsed.Seconds(),
		Latency:        Latency{at(50), at(90), at(99), at(99.9), at(100)},
		GeneratorCores: (w.to.cpu - w.from.cpu).Seconds() / elapsed.Seconds(),
	}
}

// A Report prints results as they come: as rows of a table, or as one JSON object a line.
type Report struct {
	To   io.Writer
	JSON bool

	hasHeading bool
}

// Add prints one result.
func (p *Report) Add(r Result) error {
	if p.JSON {
		return json.NewEncoder(p.To).Encode(r)
	}
	const layout = "%-10s %10s %9s %9s %9s %9s %9s %9s %10s\n"
	var heading string
	if !p.hasHeading {
		p.hasHeading = true
		heading = fmt.Sprintf(layout, "workload", "shape", "rate", "p50", "p90", "p99", "p99.9", "max", "generator")
	}
	l := r.Latency
	_, err := fmt.Fprint(p.To, heading, fmt.Sprintf(layout, r.Workload, r.Shape, FormatRate(r.PerSecond),
		FormatMicros(l.P50), FormatMicros(l.P90), FormatMicros(l.P99), FormatMicros(l.P999), FormatMicros(l.Max),
		fmt.Sprintf("%.0f%% CPU", 100*r.GeneratorCores)))
	return err
}

// FormatRate gives a rate to three digits, as in "2.51M/s".
func FormatRate(perSecond float64) string { return scaled(perSecond, "/s", "k/s", "M/s") }

// FormatMicros gives a time to three digits, as in "1.2 ms".
func FormatMicros(micros float64) string { return scaled(micros, " µs", " ms", " s") }

func scaled(v float64, units ...string) string {
	for v >= 999.5 && len(units) > 1 {
		v, units = v/1000, units[1:]
	}
	return fmt.Sprintf("%.3g%s", v, units[0])
}
