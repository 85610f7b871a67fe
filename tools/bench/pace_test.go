package bench

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"
)

func testFixedRate(t *testing.T, addr string) {
	for _, name := range []string{"mix", "watch"} {
		o := small(t, addr, name)
		o.Rate = 3000
		d, finish := start(t, o)
		complete(t, d, 20)
		if allocs := testing.AllocsPerRun(20, func() { complete(t, d, 1) }); allocs != 0 {
			t.Errorf("%s: %v allocations for a reply on each session, want none", name, allocs)
		}
		// However late a request left, it is dated by its turn; and none leaves early.
		for _, s := range d.senders() {
			turn := (s.made-1)*o.Workload.Sessions + s.index
			want := time.Duration(turn*max(o.Workload.Watchers, 1)) * time.Second / 3000
			sent := s.slot(s.made - 1).sent
			if got := sent - d.schedule.origin; (got-want).Abs() > 1 || sent > d.now {
				t.Errorf("%s: turn %d is dated %v, want %v and no later than %v", name, turn, got, want, d.now-d.schedule.origin)
			}
		}
		finish()
	}
}

func TestParseRates(t *testing.T) {
	if got, err := ParseRates("500,20k,1.5M"); err != nil || !slices.Equal(got, []float64{500, 20e3, 1.5e6}) {
		t.Errorf("got %v, %v", got, err)
	}
	for text, want := range map[string]string{"": "not a rate", "5,": "not a rate", "5m": "not a rate", "0": "from 1", "NaN": "from 1"} {
		_, err := ParseRates(text)
		wantError(t, err, want)
	}
}

// awaitOperations takes laps until they add up to count operations.
func awaitOperations(lap Lap, count int64) error {
	for count > 0 {
		result, err := lap()
		if err != nil {
			return err
		}
		count -= result.Operations
	}
	return nil
}

// testStall holds back all replies. A closed loop would charge that to the few requests in flight.
func testStall(t *testing.T, addr string) {
	const stall = 200 * time.Millisecond
	for _, name := range []string{"get", "watch"} {
		var gate sync.Mutex
		o := small(t, startLiar(t, addr, func(e exchange) [][]byte {
			gate.Lock()
			defer gate.Unlock()
			return honest(e)
		}), name)
		o.Workload.Depth, o.Rate, o.Duration = 1, 1000, time.Hour
		var stalled Result
		o.During = func(_ context.Context, lap Lap) error {
			if err := awaitOperations(lap, 10); err != nil {
				return err
			}
			gate.Lock()
			defer gate.Unlock()
			_, err := lap()
			time.Sleep(stall)
			stalled, _ = lap()
			return err
		}
		whole, err := Run(t.Context(), o)
		must(t, err)
		// The waits spread evenly over the stall, and a busy machine only lengthens them.
		if l := stalled.Latency; l.P50 < 0.4*float64(stall.Microseconds()) || l.P50 > 0.99*l.Max {
			t.Errorf("%s: a stall of %v gives %+v", name, stall, l)
		}
		if whole.Latency.Max < 0.9*float64(stall.Microseconds()) || whole.Operations < 10+stalled.Operations {
			t.Errorf("%s: a run that ends in a stall of %v gives %+v", name, stall, whole)
		}
	}
}

func testDuring(t *testing.T, addr string) {
	o := small(t, addr, "set")
	o.During = func(ctx context.Context, lap Lap) error {
		<-ctx.Done()
		_, err := lap()
		return err
	}
	if _, err := Run(t.Context(), o); !errors.Is(err, errOver) {
		t.Errorf("a lap after the end gives %v, want %v", err, errOver)
	}
	wantClean(t, addr)
}
