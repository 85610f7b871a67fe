package store

import (
	"errors"
	"fmt"
	"syscall"
	"testing"

	"github.com/paddock-zk/paddock/disk/twin"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/wal"
)

// life initialises, appends, rotates, snapshots, purges, stops and recovers. Like the real server,
// it goes on after a failed snapshot and stops at any other error.
func (s *server) life(fs *twin.FS, opts Options) error {
	for range 2 {
		if err := s.start(fs, opts); err != nil {
			return err
		}
		for range 2 {
			if err := s.write(2); err != nil {
				return err
			}
			if err := s.Log().Mark(s.tree.Zxid()); err != nil {
				return err
			}
			_ = s.snapshot()
		}
		if err := errors.Join(s.write(1), s.Close()); err != nil {
			return err
		}
	}
	return nil
}

// A fault strikes at one operation, and then ends the process or the machine.
type fault struct {
	name   string
	strike func(fs *twin.FS, op int)
	end    func(*twin.FS) *twin.FS
}

var faults = []fault{
	{"power cut", (*twin.FS).CutPowerAt, (*twin.FS).Crash},
	{"kill", (*twin.FS).CutPowerAt, (*twin.FS).Kill},
	{"EIO", func(fs *twin.FS, op int) { fs.FailAt(op, syscall.EIO) }, (*twin.FS).Kill},
	{"ENOSPC", func(fs *twin.FS, op int) { fs.FailAt(op, syscall.ENOSPC) }, (*twin.FS).Crash},
}

// outlive checks that after a fault the server recovers, works, and survives a power cut as well.
func (s *server) outlive(fs *twin.FS, opts Options) error {
	if err := s.start(fs, opts); err != nil {
		return err
	}
	if err := s.write(1); err != nil {
		return err
	}
	if err := s.start(fs.Crash(), opts); err != nil {
		return err
	}
	return s.checkHistory()
}

// checkHistory checks that the log has no gap, and that every snapshot could be fallen back on.
func (s *server) checkHistory() error {
	h := must(s.live().takeStock())
	from := h.extents[0].Prev
	for _, info := range h.snapshots {
		from = min(from, info.Start)
	}
	return must(wal.Scan(s.live().walDir())).Read(from, func(proto.Batch) error { return nil })
}

// stride thins out the sweeps under -short, which serves the race detector. They have one goroutine.
func stride() int {
	if testing.Short() {
		return 13
	}
	return 1
}

// sweep makes f strike at each operation of run in turn, and returns what went wrong.
func sweep(
	f fault, opts Options, prepare func(*server, uint64) *twin.FS, run func(*server, *twin.FS, Options) error,
) (failures []error) {
	for op, struck := 1, true; struck; op += stride() {
		s := new(server)
		fs := prepare(s, uint64(op))
		f.strike(fs, op)
		err := run(s, fs, opts)
		if struck = fs.Ops() >= op; !errors.Is(err, errBroken) && (struck || err == nil) {
			err = s.outlive(f.end(fs), opts)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s at operation %d: %w", f.name, op, err))
		}
		s.forget()
	}
	return failures
}

func blank(_ *server, seed uint64) *twin.FS { return twin.New(seed) }

func TestAFaultAtEachOperationLosesNothing(t *testing.T) {
	noSync := oneDir
	noSync.NoSync = true
	for _, f := range faults {
		for _, failure := range sweep(f, twoDirs, blank, (*server).life) {
			t.Error(failure)
		}
	}
	for _, failure := range sweep(faults[0], noSync, blank, (*server).life) {
		t.Error("without syncs:", failure)
	}
}

func TestTheSweepReachesFuzzySnapshotsAndPurging(t *testing.T) {
	s := new(server)
	defer s.forget()
	check(s.life(twin.New(1), twoDirs))
	ends := must(s.live().listSnapshots())
	oldest := s.live().known[ends[0]]
	err := must(wal.Scan(s.live().walDir())).Read(0, nil)
	if len(ends) != minSnapshots || oldest.Start >= oldest.End || !errors.Is(err, wal.ErrPurged) {
		t.Errorf("snapshots end at %v, the oldest is %+v, and reading the whole log gives %v", ends, oldest, err)
	}
}

func TestTheSweepFailsWhenSyncsAreIgnored(t *testing.T) {
	careless := func(s *server, seed uint64) *twin.FS {
		fs := twin.New(seed)
		check(s.start(fs, twoDirs), s.Close())
		fs = fs.Kill()
		fs.IgnoreSyncs()
		return fs
	}
	appendOnly := func(s *server, fs *twin.FS, opts Options) error {
		if err := s.start(fs, opts); err != nil {
			return err
		}
		return s.write(20)
	}
	if err := errors.Join(sweep(faults[0], twoDirs, careless, appendOnly)...); !errors.Is(err, errBroken) {
		t.Errorf("no acknowledged write was lost: %v", err)
	}
}

func TestAFaultAtEachOperationOfRecoveryLosesNothing(t *testing.T) {
	// Recovery has all its work to do: a torn tail, a damaged snapshot and an unfinished one.
	wreck := func(s *server, seed uint64) *twin.FS {
		fs := twin.New(seed)
		check(s.start(fs, twoDirs), s.write(3), s.snapshot(), s.write(3), s.snapshot())
		flipBit(fs, s.live().snapshotPath(must(s.live().listSnapshots())[1]), 500)
		fs.CutPowerAt(fs.Ops() + 3 + int(seed%8))
		_ = s.snapshot()
		return fs.Crash()
	}
	start := func(s *server, fs *twin.FS, opts Options) error { return s.start(fs, opts) }
	for _, f := range faults {
		for _, failure := range sweep(f, twoDirs, wreck, start) {
			t.Error(failure)
		}
	}
}
