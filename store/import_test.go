package store

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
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
	"github.com/paddock-zk/paddock/store/zookeeper"
)

const theirLast = 30

var theirEpochs = proto.Epochs{Accepted: 7, Current: 6}

// leaveZooKeeperData writes the test history through last, as a snapshot and a log.
func leaveZooKeeperData(fs disk.FS, dataDir, logDir string, last proto.Zxid) {
	e := zookeeper.Export{Tree: engine.New(), Tail: make([]proto.Batch, 1), Epochs: theirEpochs}
	defer e.Tree.Close()
	for zxid := proto.Zxid(1); zxid <= last; zxid++ {
		if zxid <= last-10 {
			check(e.Tree.Apply(txnAt(zxid)))
		} else {
			e.Tail[0].Add(txnAt(zxid))
		}
	}
	snapshots, logs := filepath.Join(dataDir, zookeeper.Folder), filepath.Join(logDir, zookeeper.Folder)
	check(disk.MkdirAll(fs, snapshots), disk.MkdirAll(fs, logs), e.Write(fs, snapshots, logs))
}

// isHistoryAt overlooks the migration flag, which an import sets.
func isHistoryAt(tree *engine.Tree, zxid proto.Zxid) bool {
	return strings.Replace(tree.Dump(), "migrating=true", "migrating=false", 1) == dumps()[zxid]
}

// serveImported starts, demands the history through want, logs two more transactions and stops.
func serveImported(fs disk.FS, opts Options, want proto.Zxid) error {
	s, r, err := Open(fs, opts)
	if err != nil {
		return err
	}
	running := &server{Store: s, tree: r.Tree}
	defer running.forget()
	for _, batch := range r.Uncommitted {
		running.apply(batch)
	}
	p, err := FindPredecessor(fs, opts)
	if err != nil {
		return errors.Join(err, s.Close())
	}
	if !isHistoryAt(r.Tree, want) || !r.Tree.Migrating() || p.guard == nil ||
		r.Epochs != (proto.Epochs{Accepted: 7, Current: 6, History: proto.MixedHistory}) {
		return errors.Join(fmt.Errorf("%w: epochs %+v, guard %v, %s", errBroken, r.Epochs, p.guard, r.Tree.Dump()), s.Close())
	}
	return errors.Join(running.write(1), s.Close())
}

func TestAnImportThatEndsAtAnyOperationCanBeStartedAgain(t *testing.T) {
	for _, f := range faults {
		for op, struck := 1, true; struck; op += stride() {
			fs := twin.New(uint64(op))
			leaveZooKeeperData(fs, twoDirs.DataDir, twoDirs.LogDir, theirLast)
			fs = fs.Kill()
			f.strike(fs, op)
			s, r, err := Open(fs, twoDirs)
			if struck = fs.Ops() >= op; err == nil {
				r.Tree.Close()
				_ = s.Close()
			}
			fs = f.end(fs)
			if err := errors.Join(serveImported(fs, twoDirs, theirLast), serveImported(fs.Crash(), twoDirs, theirLast+2)); err != nil {
				t.Fatalf("%s at operation %d: %v", f.name, op, err)
			}
		}
	}
}

// importedSite has served two transactions beyond ZooKeeper's files.
func importedSite(t *testing.T) *site {
	s := &site{t: t, root: t.TempDir()}
	s.opts = Options{DataDir: s.path("data"), LogDir: s.path("log")}
	leaveZooKeeperData(disk.OS{}, s.opts.DataDir, s.opts.LogDir, theirLast)
	before := s.files()
	check(serveImported(disk.OS{}, s.opts, theirLast))
	for path, text := range before {
		if s.files()[path] != text {
			t.Errorf("the import changed %s", path)
		}
	}
	return s
}

func (s *site) guards() []string {
	return must(filepath.Glob(s.path("*/version-2/" + zookeeper.GuardName)))
}

func TestWhatHappensAfterAnImportIsHarmlessOrRefused(t *testing.T) {
	writeOn := func(s *site) { leaveZooKeeperData(disk.OS{}, s.opts.DataDir, s.opts.LogDir, theirLast+1) }
	for name, c := range map[string]struct {
		meddle func(*site)
		err    error
		says   string
	}{
		"nothing":            {func(*site) {}, nil, ""},
		"old files deleted":  {func(s *site) { remove(s.path("log/version-2/log.14"), s.path("data/version-2/snapshot.14")) }, nil, ""},
		"ZooKeeper wrote":    {writeOn, ErrZooKeeperData, "written after the import"},
		"ZooKeeper promised": {func(s *site) { s.put("data/version-2/acceptedEpoch", "8") }, ErrZooKeeperData, "epoch 8"},
		"guards deleted":     {func(s *site) { remove(s.guards()...) }, ErrZooKeeperData, "Two histories"},
		"Paddock's data lost": {
			func(s *site) { remove(s.path("data/paddock"), s.path("log/paddock")) }, ErrMissing, "stale",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := importedSite(t)
			c.meddle(s)
			before := s.files()
			err := serveImported(disk.OS{}, s.opts, theirLast+2)
			if !errors.Is(err, c.err) || !strings.Contains(fmt.Sprint(err), c.says) || err != nil && !maps.Equal(before, s.files()) {
				t.Errorf("want %v, %q and no change, got %v", c.err, c.says, err)
			}
		})
	}
}

func TestAMemberThatLostItsDataNeverImportsAgain(t *testing.T) {
	s := importedSite(t)
	remove(s.path("data/paddock"), s.path("log/paddock"))
	s.opts.Member = true
	for range 2 {
		store, r, err := Open(disk.OS{}, s.opts)
		check(err, store.Close())
		if got := stateOf(r); got != (state{}) || !r.SetAside {
			t.Fatalf("found %+v; it knows of a history: %t", got, r.SetAside)
		}
	}
}

func TestAGarbledPathIsImportedAndGuardedWhereItLies(t *testing.T) {
	for _, garbled := range []string{"/donnÃ©es", "/donn??es"} {
		fs, opts := twin.New(1), Options{DataDir: "/données"}
		leaveZooKeeperData(fs, garbled, garbled, theirLast)
		check(serveImported(fs, opts, theirLast))
		must(disk.ReadFile(fs, guardPath(garbled+"/version-2"), nil))
		leaveZooKeeperData(fs, opts.DataDir, opts.DataDir, theirLast)
		if err := serveImported(fs, opts, theirLast+2); !errors.Is(err, ErrZooKeeperData) {
			t.Errorf("with data under both spellings: %v", err)
		}
	}
}

func TestARefusedImportLeavesZooKeeperFreeToStart(t *testing.T) {
	s := &site{t: t, root: t.TempDir()}
	var said bytes.Buffer
	s.opts = Options{DataDir: s.path("data"), Logger: slog.New(slog.NewTextHandler(&said, nil))}
	leaveZooKeeperData(disk.OS{}, s.opts.DataDir, s.opts.DataDir, theirLast)
	log := s.path("data/version-2/log.14")
	flipBit(disk.OS{}, log, 8*200)
	before := s.files()
	if _, _, err := Open(disk.OS{}, s.opts); !errors.Is(err, disk.ErrCorrupt) || !strings.Contains(err.Error(), log) || !maps.Equal(before, s.files()) {
		t.Errorf("got %v and %s", err, &said)
	}
}

// A dyingFS ends the process at one change: that change and all later ones fail.
type dyingFS struct {
	disk.OS
	left *int
}

func (fs dyingFS) change(do func() error) error {
	if *fs.left--; *fs.left < 0 {
		return syscall.EIO
	}
	return do()
}

func (fs dyingFS) Remove(name string) error {
	return fs.change(func() error { return os.Remove(name) })
}
func (fs dyingFS) Mkdir(dir string) error { return fs.change(func() error { return fs.OS.Mkdir(dir) }) }
func (fs dyingFS) SyncDir(string) error   { return nil } // no power is cut
func (fs dyingFS) Rename(from, to string) error {
	return fs.change(func() error { return os.Rename(from, to) })
}

// theirTree is what ZooKeeper would start with, or nil if the guard stops it.
func (s *site) theirTree() *engine.Tree {
	if len(s.guards()) > 0 {
		return nil
	}
	tree := must(must(FindPredecessor(disk.OS{}, s.opts)).Tree(math.MaxInt64, zookeeper.Rules{}))
	s.t.Cleanup(tree.Close)
	return tree
}

func TestAHandBackThatEndsAtAnyChangeServesNothingStaleAndCanBeRerun(t *testing.T) {
	for changes, interrupted := 0, true; interrupted; changes++ {
		s := importedSite(t)
		_, err := HandBack(dyingFS{left: new(changes)}, s.opts)
		interrupted = err != nil
		want := proto.Zxid(theirLast + 2)
		if tree := s.theirTree(); tree != nil && !isHistoryAt(tree, want) {
			t.Fatalf("after %d changes ZooKeeper would serve %s", changes, tree.Dump())
		} else if tree == nil {
			if err := serveImported(disk.OS{}, s.opts, want); err == nil {
				want += 2
			} else if !strings.Contains(err.Error(), "hand-back again") {
				t.Fatalf("after %d changes: %v", changes, err)
			}
		}
		must(HandBack(disk.OS{}, s.opts))
		if tree := s.theirTree(); tree == nil || !isHistoryAt(tree, want) {
			t.Fatalf("after %d changes and a second run: %v", changes, maps.Keys(s.files()))
		}
		must(os.Stat(s.path("log/version-2.old-1/log.14")))
		must(os.Stat(s.path("data/paddock.old-1/manifest")))
		if err := serveImported(disk.OS{}, s.opts, want); err != nil {
			t.Fatalf("after %d changes, a second import: %v", changes, err)
		}
	}
}

func TestAHandBackBeforeAnySyncKeepsZooKeepersOwnFiles(t *testing.T) {
	s := &site{t: t, root: t.TempDir()}
	s.opts = Options{DataDir: s.path("data")}
	leaveZooKeeperData(disk.OS{}, s.opts.DataDir, s.opts.DataDir, theirLast)
	want := s.files()
	store, r, err := Open(disk.OS{}, s.opts)
	check(err)
	r.Tree.Close()
	check(store.SaveEpochs(proto.Epochs{Accepted: 9, Current: 6}), store.Close())
	must(HandBack(disk.OS{}, s.opts))
	remove(s.path("data/paddock.old-1"))
	if want[s.path("data/version-2/acceptedEpoch")] = "9"; !maps.Equal(s.files(), want) {
		t.Errorf("the directory holds %v", slices.Collect(maps.Keys(s.files())))
	}
}

func TestAHandBackNeverLeavesZooKeeperAnEmptyTree(t *testing.T) {
	blank := importedSite(t)
	remove(blank.path("log/paddock"))
	blank.opts.Member = true
	store, r, err := Open(disk.OS{}, blank.opts)
	check(err, store.Close())
	r.Tree.Close()

	robbed := importedSite(t)
	for changes := 0; must(FindPredecessor(disk.OS{}, robbed.opts)).guard.handBack == 0; changes++ {
		_, _ = HandBack(dyingFS{left: new(changes)}, robbed.opts)
	}
	remove(robbed.path("data/version-2.new"))

	for _, s := range []*site{blank, robbed} {
		if _, err := HandBack(disk.OS{}, s.opts); !errors.Is(err, ErrMissing) || len(s.guards()) == 0 {
			t.Errorf("got %v, with the guards %v", err, s.guards())
		}
	}
}

// A mountedFS has a mount point at each version-2.
type mountedFS struct{ disk.OS }

func (mountedFS) Rename(from, to string) error {
	if filepath.Dir(from) != filepath.Dir(to) {
		return syscall.EXDEV
	}
	return os.Rename(from, to)
}

func TestAHandBackThatCannotMoveFilesLeavesPaddockAbleToStart(t *testing.T) {
	s := importedSite(t)
	if _, err := HandBack(mountedFS{}, s.opts); !errors.Is(err, syscall.EXDEV) {
		t.Fatal(err)
	}
	check(serveImported(disk.OS{}, s.opts, theirLast+2))
}

func TestARestoreThatEndsAtAnyChangeLeavesNothingToServe(t *testing.T) {
	source := newSite(t, 2)
	tree := must(must(OpenView(disk.OS{}, source.opts)).Tree(9))
	defer tree.Close()
	for changes, interrupted := 0, true; interrupted; changes++ {
		opts := Options{DataDir: filepath.Join(t.TempDir(), "data"), LogDir: filepath.Join(t.TempDir(), "log"), Now: noon}
		zxid, err := Restore(dyingFS{left: new(changes)}, opts, tree, 0, false)
		interrupted = err != nil
		if view, err := OpenView(disk.OS{}, opts); err == nil {
			restored := must(view.Tree(math.MaxInt64))
			if restored.Digest() != tree.Digest() || restored.Zxid() < 1<<32 || !interrupted && restored.Zxid() != zxid {
				t.Fatalf("after %d changes: %s", changes, restored.Dump())
			}
			restored.Close()
		} else if !interrupted {
			t.Fatal(err)
		}
	}
}

func TestALaterRestoreOutranksAnEarlierOneAndItsElections(t *testing.T) {
	first := restoredEpoch(5, noon)
	if again := restoredEpoch(5, noon.AddDate(0, 0, 1)); again < first+1000 {
		t.Errorf("epoch %d follows %d", again, first)
	}
	if behind := restoredEpoch(first, noon.AddDate(-20, 0, 0)); behind <= first {
		t.Errorf("with a clock that is behind, epoch %d follows %d", behind, first)
	}
}

func TestAViewReachesEveryRetainedZxidAndChangesNothing(t *testing.T) {
	s := newSite(t, 2)
	before, view := s.files(), must(OpenView(disk.OS{}, s.opts))
	for at := range s.acked + 1 {
		tree := must(view.Tree(at))
		if tree.Dump() != dumps()[at] {
			t.Fatalf("at %v: %s", at, tree.Dump())
		}
		tree.Close()
	}
	if !maps.Equal(before, s.files()) {
		t.Error("files were changed")
	}
	if _, err := must(OpenView(disk.OS{}, newSite(t, 6).opts)).Tree(2); !strings.Contains(fmt.Sprint(err), "no longer retained") {
		t.Errorf("got %v", err)
	}
}
