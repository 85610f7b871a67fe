package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"golang.org/x/sys/unix"

	"github.com/paddock-zk/paddock/benchmarks/internal/testbed"
	"github.com/paddock-zk/paddock/tools/bench"
	"github.com/paddock-zk/paddock/tools/launch"
)

// A trial is one scenario on one server at one size: a column of a table.
type trial struct {
	*plan
	kind     string // of server
	jvmFlags []string
	size     int
	root     string // a path that no other trial uses
	server   *launch.Server

	whole, ctx context.Context // the run's, and the present step's
	untimed    time.Duration   // what perItem leaves out: the client's own work, while the server had none
	figures    []figure
	failures   []error
}

func (p *plan) try(ctx context.Context, s scenario, kind string, share float64) *trial {
	t := &trial{
		plan: p, kind: kind, jvmFlags: s.jvmFlags, size: max(int(math.Round(float64(s.fullSize)*p.scale*share)), 1),
		root: fmt.Sprintf("/%s-%03.0f", s.cases[0], 100*share), whole: ctx, ctx: ctx,
	}
	t.step(s.cases[0], 0, func() error { return t.withServer(s.reuse, s.measure) })
	return t
}

// step runs do under a time cap of its own, and records its failure. It ends t.ctx, so after one step within
// another the outer may only take further steps.
func (t *trial) step(name string, setDuration time.Duration, do func() error) (ok bool) {
	start, limit := time.Now(), t.timeCap+setDuration
	ctx, cancel := context.WithTimeoutCause(t.whole, limit, fmt.Errorf("not done within %v", limit))
	defer cancel()
	t.ctx = ctx
	err := context.Cause(ctx)
	if err == nil {
		err = do()
	}
	if err != nil {
		// The end of the context closes the connections, and their errors say less than its cause.
		if cause := context.Cause(ctx); cause != nil && !errors.Is(err, bench.ErrWrong) {
			err = cause
		}
		t.failures = append(t.failures, fmt.Errorf("%s: %w", name, err))
		t.say("%s FAILED after %.0f s: %v", name, time.Since(start).Seconds(), err)
	}
	return err == nil
}

func (t *trial) say(format string, args ...any) {
	fmt.Fprintf(t.progress, "%s %-9s %8d  %s\n", time.Now().Format(time.TimeOnly), t.kind, t.size, fmt.Sprintf(format, args...))
}

func (t *trial) isZooKeeper() bool { return t.kind == testbed.ZooKeeper }

func (t *trial) add(f figure) {
	t.figures = append(t.figures, f)
	t.say("%s: %v", f.label, f)
}

func (t *trial) addTime(label string, d time.Duration) {
	t.add(figure{label: label, value: toMicros(d), unit: micros})
}

func toMicros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

// perItem times do, which returns how many items it handled. The CPU times show which side was the limit.
func (t *trial) perItem(label string, do func() (items int, err error)) error {
	before, err := t.server.Usage()
	if err != nil {
		return err
	}
	start, ownBefore := time.Now(), ownCPU()
	t.untimed = 0
	items, err := do()
	took, own := time.Since(start)-t.untimed, ownCPU()-ownBefore
	if err != nil {
		return fmt.Errorf("%s: %w", label, err)
	}
	after, err := t.server.Usage()
	if err != nil {
		return err
	}
	f := figure{label: label, value: toMicros(took) / float64(items), unit: micros}
	t.figures = append(t.figures, f)
	t.say("%s: %v  (CPU: server %s, client %s)", label, f,
		micros.format(toMicros(after.CPU-before.CPU)/float64(items)), micros.format(toMicros(own)/float64(items)))
	return nil
}

// timeBatch is perItem for one batch on one connection.
func (t *trial) timeBatch(label string, c *conn, b batch) error {
	return t.perItem(label, func() (int, error) { return c.run(b) })
}

func ownCPU() time.Duration {
	var usage unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_SELF, &usage) // fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func (t *trial) sleep(d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-t.ctx.Done():
		return context.Cause(t.ctx)
	}
}

// await polls until done holds or fails.
func (t *trial) await(interval time.Duration, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := t.sleep(interval); err != nil {
			return err
		}
	}
}

// inTurn runs the steps until one fails.
func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// A load is one of the generator's workloads, reshaped. With no rate it is a closed loop.
type load struct {
	workload        string
	sessions, depth int
	rate            float64
}

// beside keeps a load on addr for as long as during runs.
func (t *trial) beside(addr string, l load, during func(bench.Lap) error) error {
	w, err := bench.Lookup(l.workload)
	if err != nil {
		return err
	}
	w.Sessions, w.Depth = l.sessions, l.depth
	_, err = bench.Run(t.ctx, bench.Options{
		Servers: []string{addr}, Prefix: bench.DefaultPrefix, Workload: w, Rate: l.rate,
		Warmup: t.span(300 * time.Millisecond), Duration: 24 * time.Hour,
		During: func(_ context.Context, lap bench.Lap) error {
			if err := t.awaitAnswer(lap); err != nil {
				return err
			}
			return during(lap)
		},
	})
	return err
}

// awaitAnswer waits until a load is under way.
func (t *trial) awaitAnswer(lap bench.Lap) error {
	return t.await(time.Millisecond, func() (bool, error) {
		result, err := lap()
		return result.Operations > 0, err
	})
}

// latencyDuring returns a load's latency while do runs. If do is too quick for any request, it waits for one.
func (t *trial) latencyDuring(lap bench.Lap, do func() error) (bench.Latency, error) {
	var result bench.Result
	if _, err := lap(); err != nil {
		return bench.Latency{}, err
	}
	if err := do(); err != nil {
		return bench.Latency{}, err
	}
	err := t.await(time.Millisecond, func() (_ bool, err error) {
		result, err = lap()
		return result.Latency.Max > 0, err
	})
	return result.Latency, err
}
