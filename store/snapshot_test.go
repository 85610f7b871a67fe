package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/disk/twin"
	"github.com/paddock-zk/paddock/proto"
)

func started(t *testing.T, fs disk.FS, opts Options) *server {
	s := new(server)
	t.Cleanup(s.forget)
	check(s.start(fs, opts))
	return s
}

func TestSnapshotDueCountsTheLogAcrossRestarts(t *testing.T) {
	opts := oneDir
	opts.SnapshotBytes = 5000
	fs := twin.New(1)
	s := started(t, fs, opts)
	for i, step := range []struct {
		do  func() error
		due bool
	}{
		{func() error { return s.write(2) }, false},
		{func() error { return s.write(10) }, true},
		{func() error { return s.start(fs.Crash(), opts) }, true},
		{func() error { return s.Snapshot(t.Context(), s.tree, noon) }, false},
	} {
		if check(step.do()); s.SnapshotDue(s.tree) != step.due {
			t.Errorf("after step %d, due is %v", i, !step.due)
		}
	}
}

func TestAFailedSnapshotLeavesNothing(t *testing.T) {
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, c := range map[string]struct {
		take func(*server, *twin.FS) error
		err  error // nil for any
	}{
		"cancelled": {func(s *server, _ *twin.FS) error { return s.Snapshot(cancelled, s.tree, noon) }, context.Canceled},
		"full disk": {func(s *server, fs *twin.FS) error {
			space := must(fs.Space("/"))
			fs.SetCapacity(space.TotalBytes - space.FreeBytes + 100)
			return s.Snapshot(t.Context(), s.tree, noon)
		}, syscall.ENOSPC},
		"does not read back": {func(s *server, fs *twin.FS) error {
			s.meanwhile = func() { must(must(fs.Edit(s.live().tempSnapshotPath())).WriteAt([]byte("rot"), 50)) }
			return s.Snapshot(t.Context(), s.tree, noon)
		}, disk.ErrCorrupt},
		"ahead of the log": {func(s *server, _ *twin.FS) error {
			check(s.tree.Apply(txnAt(s.tree.Zxid() + 1)))
			return s.Snapshot(t.Context(), s.tree, noon)
		}, nil},
	} {
		fs := twin.New(1)
		s := started(t, fs, oneDir)
		check(s.write(2))
		err := c.take(s, fs)
		if left := must(fs.List(s.live().snapshotDir())); err == nil || c.err != nil && !errors.Is(err, c.err) || len(left) > 0 {
			t.Errorf("%s: gave %v and left %q", name, err, left)
		}
		s.tree.Capture().Close() // It panics if the last capture is still open.
	}
}

func TestADamagedSnapshotIsNotCountedAsKept(t *testing.T) {
	fs := twin.New(1)
	s := populated(t, fs, oneDir, 5)
	ends := must(s.live().listSnapshots())
	flipBit(fs, s.live().snapshotPath(ends[1]), 0)
	flipBit(fs, s.live().snapshotPath(ends[2]), 999)
	check(s.start(fs, oneDir))
	check(s.snapshot())
	want := []string{snapshotName(ends[0]), snapshotName(ends[1]) + damagedSuffix, snapshotName(ends[2]) + damagedSuffix}
	if got := must(fs.List(s.live().snapshotDir())); len(got) != 4 || !slices.Equal(got[:3], want) {
		t.Errorf("the snapshots are %q", got)
	}
}

func TestSnapshotsAndPurgesRunBesideWrites(t *testing.T) {
	opts := oneDir
	opts.DataDir, opts.LoadWorkers, opts.NoSync = t.TempDir(), 0, true
	s := started(t, disk.OS{}, opts)
	var writer sync.WaitGroup
	writer.Go(func() { check(s.write(90)) })
	for s.tree.Zxid() < 180 {
		check(s.Snapshot(t.Context(), s.tree, noon))
	}
	writer.Wait()
	s.acked = 180
	check(s.Close(), s.start(disk.OS{}, opts))
	check(s.Close())
}

// BenchmarkRestart recovers a million nodes of 100 bytes, from a snapshot and from the log alone.
func BenchmarkRestart(b *testing.B) {
	opts := Options{DataDir: b.TempDir(), NoSync: true}
	open := func() (*Store, Recovered) {
		s, recovered, err := Open(disk.OS{}, opts)
		check(err)
		return s, recovered
	}
	s, recovered := open()
	var zxid proto.Zxid
	for dir := range 1000 {
		var batch proto.Batch
		for child := range 1001 {
			zxid++
			c := proto.Change{Op: proto.OpCreate, ACL: proto.OpenACL, Version: int32(dir + 1)}
			c.Path = fmt.Appendf(nil, "/directory-%d", dir)
			if child > 0 {
				c.Path, c.Version = fmt.Appendf(c.Path, "/node-%020d", child), int32(child)
				c.Data = fmt.Appendf(nil, "%100x", uint64(zxid)*0x9e3779b97f4a7c15)
			}
			batch.Add(txnOf(zxid, c))
		}
		check(s.Log().Append([]proto.Batch{batch}, zxid))
	}
	check(s.Close())
	recovered.Tree.Close()
	restart := func(b *testing.B) {
		for b.Loop() {
			s, recovered := open()
			check(s.Close())
			recovered.Tree.Close()
		}
	}
	b.Run("log", restart)
	s, recovered = open()
	b.Run("take snapshot", func(b *testing.B) {
		for b.Loop() {
			check(s.Snapshot(b.Context(), recovered.Tree, time.Time{}))
		}
	})
	check(s.Snapshot(b.Context(), recovered.Tree, time.Time{}), s.Close())
	recovered.Tree.Close()
	b.Run("snapshot", restart)
}
