package bench

import (
	"context"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"golang.org/x/sys/unix"

	"github.com/paddock-zk/paddock/proto"
)

// measure runs the warm-up and the measurement, or as much as ctx allows, and leaves the sessions idle.
func (d *driver) measure(ctx context.Context, o Options) (Result, error) {
	if err := d.load(); err != nil {
		return Result{}, err
	}
	if err := d.runFor(ctx, o.Warmup); err != nil {
		return Result{}, err
	}
	d.latency.reset()
	start, startCPU := d.mark(o)
	if err := d.runFor(ctx, o.Duration); err != nil {
		return Result{}, err
	}
	end, endCPU := d.mark(o)
	result := newResult(o.Workload, d.latency.histogram(), end-start, endCPU-startCPU)

	// Once the writes are answered, a sync's reply comes after all their events.
	if err := d.askAll(proto.OpSync); err != nil {
		return Result{}, err
	}
	if d.fanout != nil {
		if err := d.fanout.checkComplete(); err != nil {
			return Result{}, err
		}
	}
	return result, nil
}

func (d *driver) runFor(ctx context.Context, span time.Duration) error {
	for end := d.now + span; d.now < end && ctx.Err() == nil; {
		if err := d.round(); err != nil {
			return err
		}
	}
	return nil
}

// mark reads the time and this process's CPU time at an edge of the measurement.
func (d *driver) mark(o Options) (now, cpu time.Duration) {
	if o.Mark != nil {
		o.Mark()
	}
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // fails only on bad arguments
	d.readClock()
	return d.now, time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// A recorder collects latencies. Requests that went in one write and came back in one read have the same
// latency, so it counts runs and touches the histogram once for each.
type recorder struct {
	counts *hdrhistogram.Histogram // in nanoseconds
	last   time.Duration
	run    int64
}

const maxLatency = time.Hour

func newRecorder() recorder {
	const resolutionNs, digits = 100, 3
	return recorder{counts: hdrhistogram.New(resolutionNs, int64(maxLatency), digits)}
}

func (r *recorder) record(latency time.Duration) {
	if latency != r.last {
		r.endRun()
		r.last = latency
	}
	r.run++
}

func (r *recorder) endRun() {
	_ = r.counts.RecordValues(int64(min(r.last, maxLatency)), r.run) // fails only out of range
	r.run = 0
}

func (r *recorder) histogram() *hdrhistogram.Histogram {
	r.endRun()
	return r.counts
}

func (r *recorder) reset() { r.histogram().Reset() }
