package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/disk/twin"
	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
)

// A parcel is what a leader sends.
type parcel struct {
	start, end, last proto.Zxid
	snapshot         []byte
	batches          []proto.Batch
}

// leaderWith returns the parcel of a leader that has taken this many fuzzy snapshots.
func leaderWith(t *testing.T, snapshots int) parcel {
	s := started(t, twin.New(1), oneDir)
	for range snapshots {
		check(s.write(3), s.snapshot())
	}
	check(s.write(3))
	return parcelOf(s.Store)
}

func parcelOf(s *Store) parcel {
	c := must(s.OpenCopy())
	defer c.Close()
	p := parcel{start: c.Start, end: c.End, last: c.Start, snapshot: must(io.ReadAll(c))}
	for r := must(s.ReadLog(p.last)); len(r.Batches) > 0; r = must(s.ReadLog(p.last)) {
		p.batches, p.last = append(p.batches, r.Batches...), r.Batches[len(r.Batches)-1].Last
	}
	return p
}

// takeCopy installs a parcel of which all but the last transaction is committed.
func takeCopy(s *Store, p parcel, keepOld bool) (Recovered, error) {
	g, err := s.Stage(p.start)
	if err != nil {
		return Recovered{}, err
	}
	// Install repeats any error of these.
	for piece := range slices.Chunk(p.snapshot, 1+len(p.snapshot)/2) {
		_, _ = g.Write(piece)
	}
	for _, batch := range p.batches {
		_ = g.Append(batch, p.last-1)
	}
	return g.Install(newEpochs, keepOld)
}

// holding names the folders that have files, the markers, and anything else unusual.
func holding(fs disk.FS, opts Options) string {
	var names []string
	for _, h := range opts.halves() {
		for _, name := range must(fs.List(h.home())) {
			files, err := fs.List(filepath.Join(h.home(), name))
			if len(files) > 0 || err != nil && name != h.lock && !strings.HasPrefix(name, "manifest") {
				names = append(names, name)
			}
		}
	}
	return strings.Join(names, " ")
}

const (
	onlyOld = "snapshots-1 log-1"
	onlyNew = "snapshots-2 log-2"
	both    = "snapshots-1 snapshots-1.set-aside snapshots-2 log-1 log-1.set-aside log-2"
)

// withSnapshot is usedMember with a snapshot too.
func withSnapshot(t *testing.T, fs disk.FS, opts Options) *Store {
	s := usedMember(fs, opts)
	tree := must(s.Rebuild(2))
	defer tree.Close()
	check(s.Snapshot(t.Context(), tree, noon))
	return s
}

func TestInstallIsAtomic(t *testing.T) {
	p := leaderWith(t, 1)
	if p.start >= p.end {
		t.Fatalf("the snapshot is not fuzzy: %v to %v", p.start, p.end)
	}
	for keepOld, installed := range map[bool]string{false: onlyNew, true: both} {
		eachFault(t, func(fs *twin.FS) func() error {
			s := withSnapshot(t, fs, twoDirs)
			return func() error {
				r, err := takeCopy(s, p, keepOld)
				if err == nil {
					r.Tree.Close()
				}
				return errors.Join(err, s.Close())
			}
		}, func(fs *twin.FS, err error) error {
			fs, got := settled(fs, twoDirs)
			left := holding(fs, twoDirs)
			if got == (state{p.last, newEpochs}) && left == installed ||
				got == oldState && left == onlyOld && err != nil && !errors.Is(err, ErrBadCopy) {
				return nil
			}
			return errors.Join(fmt.Errorf("with keepOld=%v, found %+v in %q", keepOld, got, left), err)
		})
	}
}

func TestAnInstalledStoreGoesOn(t *testing.T) {
	for snapshots := range 2 {
		p, opts := leaderWith(t, snapshots), twoDirs
		opts.DataDir, opts.LogDir = t.TempDir(), t.TempDir()
		s := withSnapshot(t, disk.OS{}, opts)
		abandoned := must(s.Stage(77))
		r := must(takeCopy(s, p, false))
		if r.Tree.Zxid() != p.last-1 || r.Committed != p.last-1 || r.Epochs != newEpochs {
			t.Errorf("installed %+v", r)
		}
		if got := parcelOf(s); got.start != p.start || got.last != p.last || !bytes.Equal(got.snapshot, p.snapshot) {
			t.Errorf("passes on %v to %v", got.start, got.last)
		}
		if _, err := abandoned.Install(oldEpochs, false); err == nil || abandoned.Abort() != nil {
			t.Error("a discarded stage is still alive")
		}
		check(s.Log().Append([]proto.Batch{batchOf(p.last+1, 50)}, 0), s.Snapshot(t.Context(), r.Tree, noon))
		r.Tree.Close()
		must(s.Stage(3))
		check(s.Close())
		if left := must(disk.OS{}.List(opts.logHalf().home())); !slices.Equal(left, []string{"log-2", logLock}) {
			t.Errorf("left %q", left)
		}
		s, got := reopen(disk.OS{}, opts)
		if check(s.Close()); got != (state{50, newEpochs}) {
			t.Errorf("found %+v", got)
		}
	}
}

func TestABadCopyHarmsNothing(t *testing.T) {
	good := leaderWith(t, 1)
	for name, spoil := range map[string]func(*parcel){
		"header":          func(p *parcel) { p.snapshot[10] ^= 1 },
		"section":         func(p *parcel) { p.snapshot[100] ^= 1 },
		"cut short":       func(p *parcel) { p.snapshot = p.snapshot[:len(p.snapshot)-1] },
		"three bytes":     func(p *parcel) { p.snapshot = p.snapshot[:3] },
		"no snapshot":     func(p *parcel) { p.snapshot = nil },
		"log too short":   func(p *parcel) { p.batches = []proto.Batch{batchOf(p.start+1, p.end-1)} },
		"log too late":    func(p *parcel) { p.start++; p.batches = []proto.Batch{batchOf(p.start+1, p.last)} },
		"gap in the log":  func(p *parcel) { p.batches = slices.Delete(p.batches, 1, 2) },
		"negative start":  func(p *parcel) { p.start = -1 },
		"needless damage": func(p *parcel) { p.start, p.batches = 0, []proto.Batch{batchOf(1, p.last)}; p.snapshot[100] ^= 1 },
		"a misfit": func(p *parcel) {
			var batch proto.Batch
			batch.Add(txnOf(p.last+1, proto.Change{Op: proto.OpDelete, Path: []byte("/absent")}))
			p.batches, p.last = append(p.batches, batch), p.last+2
		},
	} {
		p := good
		p.snapshot, p.batches = slices.Clone(p.snapshot), slices.Clone(p.batches)
		spoil(&p)
		fs := twin.New(1)
		s := withSnapshot(t, fs, twoDirs)
		if _, err := takeCopy(s, p, false); !errors.Is(err, ErrBadCopy) || holding(fs, twoDirs) != onlyOld {
			t.Errorf("%s: gave %v and left %q", name, err, holding(fs, twoDirs))
		}
		check(s.Log().Append([]proto.Batch{batchOf(9, 10)}, 0), s.Log().Sync())
		if _, got := reopen(fs.Crash(), twoDirs); got != (state{10, oldEpochs}) {
			t.Errorf("%s: found %+v", name, got)
		}
	}
}

// Whatever an error leaves behind, a second attempt either works or is refused.
func TestAFailedInstallCannotCostTheDataThatTheNextKeeps(t *testing.T) {
	p := leaderWith(t, 0)
	for op, struck := 1, true; struck; op++ {
		fs := twin.New(uint64(op))
		s := withSnapshot(t, fs, twoDirs)
		at := fs.Ops() + op
		fs.FailAt(at, syscall.EIO)
		fs.FailAt(at+1, syscall.EIO) // The clearing up fails too, at its first steps.
		fs.FailAt(at+2, syscall.EIO)
		r, err := takeCopy(s, p, false)
		if struck = fs.Ops() >= at; err == nil {
			r.Tree.Close()
			continue
		}
		if r, err = takeCopy(s, p, true); err == nil {
			r.Tree.Close()
		}
		fs, got := settled(fs.Crash(), twoDirs)
		if left := holding(fs, twoDirs); got != oldState && got != (state{p.last, newEpochs}) ||
			err == nil && !strings.Contains(left, "log-1 log-1.set-aside") {
			t.Fatalf("operation %d: found %+v in %q after %v", op, got, left, err)
		}
	}
}

func TestSaveTreeCommitsNothing(t *testing.T) {
	start := proto.MakeZxid(4, 0)
	tree := must(engine.NewBuilder(start, nil).Finish())
	defer tree.Close()
	var batch proto.Batch
	batch.Add(txnOf(start+1, proto.Change{Op: proto.OpCreate, Path: []byte("/a"), ACL: proto.OpenACL, Version: 1}))
	isNew := func(r Recovered) bool {
		return r.Tree.Dump() == tree.Dump() && r.Committed == 0 && r.Epochs == newEpochs &&
			len(r.Uncommitted) == 1 && bytes.Equal(r.Uncommitted[0].Bytes, batch.Bytes)
	}
	eachFault(t, func(fs *twin.FS) func() error {
		s := usedMember(fs, oneDir)
		g := must(s.Stage(start))
		return func() error {
			_, _ = g.SaveTree(tree, noon), g.Append(batch, 0)
			r, err := g.Install(newEpochs, false)
			if err == nil {
				r.Tree.Close()
			}
			return err
		}
	}, func(fs *twin.FS, installErr error) error {
		s, r, err := Open(fs, oneDir)
		if check(err); isNew(r) {
			r.Tree.Close()
			must(s.Rebuild(start + 1)).Close()
			return s.Cut(start)
		}
		if got := stateOf(r); got != oldState || installErr == nil {
			return fmt.Errorf("found %+v", got)
		}
		return nil
	})
	if must(usedMember(twin.New(1), oneDir).Stage(start+1)).SaveTree(tree, noon) == nil {
		t.Error("saved a tree of another zxid")
	}
}

// This is the procedure in docs/storage.md.
func TestAnOperatorCanUseWhatWasSetAside(t *testing.T) {
	opts := Options{DataDir: t.TempDir()}
	s := withSnapshot(t, disk.OS{}, opts)
	stateOf(must(takeCopy(s, leaderWith(t, 1), true)))
	check(s.Close())
	other := Options{DataDir: t.TempDir()}
	from, to := opts.dataHalf().home(), other.dataHalf().home()
	check(os.CopyFS(to+"/snapshots-1", os.DirFS(from+"/snapshots-1")), os.CopyFS(to+"/log-1", os.DirFS(from+"/log-1")))
	check(os.WriteFile(to+"/manifest", must(os.ReadFile(to+"/log-1/identity")), disk.FileMode))
	s, got := reopen(disk.OS{}, other)
	if check(s.Close()); got != oldState {
		t.Errorf("found %+v", got)
	}
}
