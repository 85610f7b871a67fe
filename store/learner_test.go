package store

import (
	"bytes"
	"errors"
	"io"
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/disk/twin"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/wal"
)

func (s *server) churn(snapshots int) {
	for range snapshots {
		check(s.write(3), s.snapshot())
	}
}

func TestHoldKeepsTheLogUnlessTheDiskIsLow(t *testing.T) {
	for name, c := range map[string]struct {
		hold     proto.Zxid
		capacity int64
		err      error
	}{
		"held":     {20, 0, nil},
		"released": {math.MaxInt64, 0, wal.ErrPurged},
		"low disk": {20, 1 << 20, wal.ErrPurged},
	} {
		fs := twin.New(1)
		fs.SetCapacity(c.capacity)
		s := started(t, fs, oneDir)
		s.Hold(0)
		s.Hold(c.hold)
		s.churn(7)
		_, below := s.ReadLog(0)
		if _, err := s.ReadLog(20); !errors.Is(err, c.err) || !errors.Is(below, wal.ErrPurged) {
			t.Errorf("%s: reading from the hold gives %v, and from below it %v", name, err, below)
		}
	}
}

func TestACopyOutlivesItsFile(t *testing.T) {
	s := started(t, twin.New(1), oneDir)
	s.churn(1)
	want, c := parcelOf(s.Store), must(s.OpenCopy())
	defer c.Close()
	s.churn(4)
	if got := must(io.ReadAll(c)); !bytes.Equal(got, want.snapshot) || must(s.live().listSnapshots())[0] <= c.End {
		t.Errorf("read %d bytes of %d, or the file is still there", len(got), len(want.snapshot))
	}
}

func TestADamagedSnapshotIsNotSentTwice(t *testing.T) {
	fs := twin.New(1)
	s := started(t, fs, oneDir)
	s.churn(3)
	ends := must(s.live().listSnapshots())
	flipBit(fs, s.live().snapshotPath(ends[2]), 999)
	flipBit(fs, s.live().snapshotPath(ends[1]), 0)
	c := must(s.OpenCopy())
	defer c.Close()
	if _, err := io.ReadAll(c); !errors.Is(err, disk.ErrCorrupt) || parcelOf(s.Store).end != ends[0] {
		t.Errorf("the first copy gave %v, or the second is not of the oldest", err)
	}
}

func TestRebuildAtEveryZxid(t *testing.T) {
	fs := twin.New(1)
	s := started(t, fs, oneDir)
	s.churn(5)
	ends, last := must(s.live().listSnapshots()), s.tree.Zxid()+5
	flipBit(fs, s.live().snapshotPath(ends[1]), 999)
	check(s.Log().Append([]proto.Batch{batchOf(last-4, last)}, 0))
	var later proto.Batch
	later.Add(txnOf(proto.MakeZxid(1, 1), proto.Change{Op: proto.OpError}))
	for zxid := ends[0] - 1; zxid <= last+1; zxid++ {
		if zxid == last {
			check(s.Log().Append([]proto.Batch{later}, 0))
		}
		tree, err := s.Rebuild(zxid)
		if (err == nil) != (ends[0] <= zxid && zxid <= last) || zxid < ends[0] && !errors.Is(err, wal.ErrPurged) {
			t.Errorf("at %v: %v", zxid, err)
		} else if err == nil {
			if tree.Dump() != dumps()[zxid] {
				t.Errorf("at %v, rebuilt %s", zxid, tree.Dump())
			}
			tree.Close()
		}
	}
	if _, err := s.Rebuild(later.Last + 1); err == nil {
		t.Error("rebuilt beyond the log")
	}
}

func TestAnErrorWhileServingALearnerIsReported(t *testing.T) {
	fs := twin.New(1)
	s := started(t, fs, oneDir)
	s.churn(2)
	serve := func() error {
		tree, err := s.Rebuild(s.tree.Zxid())
		if err != nil {
			return err
		}
		tree.Close()
		c, err := s.OpenCopy()
		if err != nil {
			return err
		}
		defer c.Close()
		_, err = io.ReadAll(c)
		return err
	}
	check(serve())
	for op, struck := 1, true; struck; op++ {
		at := fs.Ops() + op
		fs.FailAt(at, syscall.EIO)
		err := serve()
		if struck = fs.Ops() >= at; struck != errors.Is(err, syscall.EIO) || !struck && err != nil {
			t.Fatalf("operation %d: %v", op, err)
		}
	}
}

// Every generation here holds the same history, so whatever does not fail can be checked.
func TestLearnersAreServedBesideCutsAndInstalls(t *testing.T) {
	p, opts := leaderWith(t, 1), oneDir
	opts.DataDir = t.TempDir()
	for _, fs := range []disk.FS{twin.New(1), disk.OS{}} {
		s := usedMember(fs, opts)
		var stop atomic.Bool
		var rounds atomic.Int64
		var learner sync.WaitGroup
		learner.Go(func() {
			for zxid := proto.Zxid(0); !stop.Load(); zxid = (zxid + 7) % 40 {
				s.Hold(zxid)
				if r, err := s.ReadLog(zxid); err == nil && len(r.Batches) > 0 &&
					!bytes.Equal(r.Batches[0].Bytes, batchOf(zxid+1, r.Batches[0].Last).Bytes) {
					t.Errorf("read other transactions after %v", zxid)
				}
				if tree, err := s.Rebuild(zxid); err == nil && stateOf(Recovered{Tree: tree}).last != zxid {
					t.Errorf("rebuilt another tree than %v", zxid)
				}
				if c, err := s.OpenCopy(); err == nil {
					if got, err := io.ReadAll(c); err != nil || c.End > 0 && !bytes.Equal(got, p.snapshot) {
						t.Errorf("copied %d bytes: %v", len(got), err)
					}
					c.Close()
				}
				rounds.Add(1)
				runtime.Gosched()
			}
		})
		for i := int64(0); i < 5 || rounds.Load() < 50; i++ {
			stateOf(must(takeCopy(s, p, false)))
			for zxid := p.last; zxid < 40; zxid += 4 {
				check(s.Log().Append([]proto.Batch{batchOf(zxid+1, zxid+4)}, 0))
			}
			check(s.Cut(p.last + 1))
		}
		stop.Store(true)
		learner.Wait()
		check(s.Close())
	}
}
