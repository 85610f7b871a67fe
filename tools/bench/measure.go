package bench

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/paddock-zk/paddock/proto"
)

// measure runs the warm-up and the measurement, or as much as ctx allows, and leaves the sessions idle.
func (d *driver) measure(ctx context.Context, o Options) (Result, error) {
	whole := &window{latency: newHistogram()}
	if err := d.load(); err != nil {
		return Result{}, err
	}
	if err := d.runPhase(ctx, &o, "warming up", o.Warmup); err != nil {
		return Result{}, err
	}
	o.mark()
	whole.from, d.latency.whole = d.read(), whole
	if d.schedule != nil {
		d.restartSchedule()
	}
	ctx, finish := d.startObserver(ctx, &o)
	err := d.runPhase(ctx, &o, "measuring", o.Duration)
	d.closeWindow(whole)
	d.latency.whole, d.latency.lap = nil, nil
	o.mark()
	if err := errors.Join(err, finish()); err != nil {
		return Result{}, err
	}

	// Once the writes are answered, a sync's reply comes after all their events.
	if err := d.askAll(proto.OpSync); err != nil {
		return Result{}, err
	}
	if d.fanout != nil {
		if err := d.fanout.checkComplete(); err != nil {
			return Result{}, err
		}
	}
	return newResult(&o, whole), nil
}

func (d *driver) runFor(ctx context.Context, span time.Duration) error {
	for end := d.now + span; d.now < end && ctx.Err() == nil; {
		if err := d.round(); err != nil {
			return err
		}
		if d.laps != nil {
			d.serveLap()
		}
	}
	return nil
}

func (o *Options) mark() {
	if o.Mark != nil {
		o.Mark()
	}
}

func (d *driver) read() reading {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // fails only on bad arguments
	d.readClock()
	d.latency.endRun()
	return reading{d.now, time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), d.latency.operations}
}

func (d *driver) closeWindow(w *window) {
	w.to = d.read()
	if d.schedule != nil {
		d.eachWaiting(w.add)
	}
}
