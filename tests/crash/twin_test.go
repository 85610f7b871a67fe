package crash

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/disk/twin"
	"github.com/paddock-zk/paddock/server"
	"github.com/paddock-zk/paddock/server/config"
	"github.com/paddock-zk/paddock/tests/rig"
)

// tinyBytes of log make a segment, and make a snapshot due.
const tinyBytes = 4096

func boot(t *testing.T, fs disk.FS) *rig.Embedded {
	cfg := config.Default(rig.DataDir)
	cfg.SnapshotLogBytes = tinyBytes
	return rig.Embed(t, fs, cfg, tinyBytes)
}

// A witness watches what reaches the disk.
type witness struct {
	mu        sync.Mutex
	written   []byte // to the log, until it failed
	synced    int    // how much of written
	logFailed bool
	struck    target // by the first failure
}

// A target is a kind of change to a file.
type target struct{ log, snapshot, sync bool }

func (w *witness) around(c rig.Change, do func() error) error {
	err := do()
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil && w.struck == (target{}) {
		w.struck = target{c.ToLog(), c.ToSnapshot(), c.Sync}
	}
	switch {
	case !c.ToLog() || w.logFailed:
	case err != nil:
		w.logFailed = true
	case c.Sync:
		w.synced = len(w.written)
	default:
		w.written = append(w.written, c.Bytes...)
	}
	return err
}

func (w *witness) sawLogFail() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.logFailed
}

// A trial is one machine, from its first start to the reboot after a fault.
type trial struct {
	t       *testing.T
	fs      *twin.FS
	cause   error // of the fault to come
	load    *load
	witness witness
}

func newTrial(t *testing.T, seed int) *trial {
	return &trial{t: t, fs: twin.New(uint64(seed)), load: newLoad(uint64(seed), 2, 4)}
}

// run takes the server through two lives, so that recovery meets the fault too. Then it cuts the power,
// and checks what comes back.
func (tr *trial) run() error {
	for range 2 {
		if ended, err := tr.live(); err != nil {
			return err
		} else if ended {
			break
		}
	}
	for _, w := range tr.load.writers {
		if !bytes.Contains(tr.witness.written[:tr.witness.synced], []byte(w.lastMark)) {
			return fmt.Errorf("%s was acknowledged, but no sync before the log's failure covers it", w.lastMark)
		}
	}
	s := boot(tr.t, tr.fs.Crash())
	if err := s.WaitServing(); err != nil {
		return fmt.Errorf("no start after the reboot: %w", err)
	}
	err := tr.load.verify(s.Addr)
	if before := tr.load.answers.Load(); err == nil {
		if err = tr.load.run(s.Addr, 1); err == nil && tr.load.answers.Load() == before {
			err = errors.New("no write is answered after the reboot")
		}
	}
	return errors.Join(err, s.Stop())
}

// live starts, loads and stops the server. It reports whether the fault ended it.
func (tr *trial) live() (ended bool, err error) {
	s := boot(tr.t, rig.Tap{FS: tr.fs, Around: tr.witness.around})
	var verdict error
	if s.WaitServing() == nil {
		if verdict = tr.load.verify(s.Addr); verdict == nil {
			err = tr.load.run(s.Addr, 20)
		}
	}
	if tr.witness.sawLogFail() {
		select {
		case <-s.Done:
		case <-time.After(time.Minute):
			err = errors.New("the server outlives its log")
		}
	}
	switch end := s.Stop(); {
	case end == nil && tr.witness.sawLogFail():
		return true, errors.New("the log failed, and the server reported a clean stop")
	case end == nil:
		return false, errors.Join(verdict, err)
	case !errors.Is(end, tr.cause),
		!errors.Is(end, server.ErrDataDir) && !strings.Contains(end.Error(), "the transaction log"):
		return true, fmt.Errorf("the server does not say why it stopped: %w", end)
	}
	return true, err // a verification that the fault interrupted is repeated after the reboot
}

// sweep makes the fault strike at each operation in turn, until a trial ends before it. Goroutines race for
// the disk, so an operation's number differs a little between trials. It returns what was struck.
func sweep(t *testing.T, cause error, prepare func(*twin.FS), report func(error) (more bool)) map[target]int {
	struck, stride := map[target]int{}, 1
	if testing.Short() {
		stride = 13
	}
	const missesToEnd = 5
	for op, misses := 1, 0; misses < missesToEnd; op += stride {
		tr := newTrial(t, op)
		prepare(tr.fs)
		if tr.cause = cause; errors.Is(cause, twin.ErrPowerOff) {
			tr.fs.CutPowerAt(op)
		} else {
			tr.fs.FailAt(op, cause)
		}
		if err := tr.run(); err != nil && !report(fmt.Errorf("at operation %d: %w", op, err)) {
			break
		}
		struck[tr.witness.struck]++
		if misses++; tr.fs.Ops() >= op {
			misses = 0
		} else if misses == missesToEnd {
			t.Logf("swept %d operations", op-missesToEnd*stride)
		}
	}
	return struck
}

func TestAFaultAtEachFileOperationLosesNothing(t *testing.T) {
	// Not the sweeps with each other: a writer that dials a dead server could reach the next to take its port.
	t.Parallel()
	for _, cause := range []error{twin.ErrPowerOff, syscall.EIO, syscall.ENOSPC} {
		t.Run(cause.Error(), func(t *testing.T) {
			struck := sweep(t, cause, func(*twin.FS) {}, func(err error) bool {
				t.Fatal(err)
				return false
			})
			t.Logf("struck %+v", struck)
			for _, want := range []target{
				{log: true}, {log: true, sync: true}, {snapshot: true}, {snapshot: true, sync: true},
			} {
				if struck[want] == 0 && !testing.Short() {
					t.Errorf("no fault struck %+v", want)
				}
			}
		})
	}
}

func TestTheSweepFailsWhenSyncsAreIgnored(t *testing.T) {
	caught := false
	sweep(t, twin.ErrPowerOff, (*twin.FS).IgnoreSyncs, func(err error) bool {
		caught = errors.Is(err, errLost)
		return !caught
	})
	if !caught {
		t.Error("no acknowledged write was found to be lost")
	}
}
