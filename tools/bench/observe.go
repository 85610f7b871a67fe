package bench

import (
	"context"
	"errors"
)

// A Lap returns the figures since its last call, or at first since the measurement began. It fails once the
// measurement is over. It must not be called from two goroutines at once.
type Lap func() (Result, error)

var errOver = errors.New("the measurement is over; use a longer duration")

// startObserver runs o.During, if there is one. The context ends when it returns, and finish waits for that.
func (d *driver) startObserver(ctx context.Context, o *Options) (_ context.Context, finish func() error) {
	if o.During == nil {
		return ctx, func() error { return nil }
	}
	ctx, cancel := context.WithCancelCause(ctx)
	d.latency.lap = &window{from: d.latency.whole.from, latency: newHistogram()}
	d.laps, d.lapsDone = make(chan *window), make(chan *window, 1)
	// The observer makes and reads the histograms, so that a lap does not hold up the load.
	lap := func() (Result, error) {
		select {
		case d.laps <- &window{latency: newHistogram()}:
			return newResult(o, <-d.lapsDone), nil
		case <-ctx.Done():
			return Result{}, context.Cause(ctx)
		}
	}
	outcome := make(chan error, 1)
	go func() {
		outcome <- o.During(ctx, lap)
		cancel(errOver)
	}()
	return ctx, func() error {
		cancel(errOver)
		return <-outcome
	}
}

// serveLap swaps the current lap for a new one, if the observer is waiting for that.
func (d *driver) serveLap() {
	select {
	case next := <-d.laps:
		done := d.latency.lap
		d.closeWindow(done)
		next.from, d.latency.lap = done.to, next
		d.lapsDone <- done
	default:
	}
}
