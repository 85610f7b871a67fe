package bench

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

const maxLatency = time.Hour

// newHistogram returns a histogram of nanoseconds.
func newHistogram() *hdrhistogram.Histogram {
	const resolutionNs, digits = 100, 3
	return hdrhistogram.New(resolutionNs, int64(maxLatency), digits)
}

// A window is a stretch of the measurement.
type window struct {
	from, to reading
	latency  *hdrhistogram.Histogram
}

// A reading is the state of the clocks and the count of operations at an edge of a window.
type reading struct {
	now, cpu   time.Duration
	operations int64
}

func (w *window) add(latency time.Duration, operations int64) {
	_ = w.latency.RecordValues(int64(min(max(latency, 0), maxLatency)), operations) // fails only out of range
}

func (w *window) micros(percentile float64) float64 {
	return float64(w.latency.ValueAtPercentile(percentile)) / 1e3
}

// A recorder collects latencies. Requests that went in one write and came back in one read have the same
// latency, so it counts runs and touches the histograms once for each.
type recorder struct {
	whole, lap *window // lap is nil unless the caller asks for laps
	operations int64
	last       time.Duration
	run        int64
}

func (r *recorder) record(latency time.Duration) {
	if latency != r.last {
		r.endRun()
		r.last = latency
	}
	r.run++
}

func (r *recorder) endRun() {
	if r.whole != nil {
		r.whole.add(r.last, r.run)
	}
	if r.lap != nil {
		r.lap.add(r.last, r.run)
	}
	r.operations += r.run
	r.run = 0
}
