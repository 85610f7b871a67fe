package store

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/disk/twin"
	"github.com/paddock-zk/paddock/proto"
)

var (
	oldEpochs = proto.Epochs{Accepted: 2, Current: 1, History: 0xaaaa}
	newEpochs = proto.Epochs{Accepted: 5, Current: 5, History: 0xf00000000000000b}
)

// A state is what a directory holds of the tests' one history.
type state struct {
	last   proto.Zxid
	epochs proto.Epochs
}

// stateOf checks a recovery against the history, and closes its tree.
func stateOf(r Recovered) state {
	defer r.Tree.Close()
	for _, batch := range r.Uncommitted {
		for txn := range batch.All {
			check(r.Tree.Apply(txn))
		}
	}
	if r.Tree.Dump() != dumps()[r.Tree.Zxid()] {
		panic("recovered another tree: " + r.Tree.Dump())
	}
	return state{r.Tree.Zxid(), r.Epochs}
}

func reopen(fs disk.FS, opts Options) (*Store, state) {
	s, r, err := Open(fs, opts)
	check(err)
	return s, stateOf(r)
}

func asMember(opts Options) Options {
	opts.Member = true
	return opts
}

func batchOf(first, last proto.Zxid) (batch proto.Batch) {
	for zxid := first; zxid <= last; zxid++ {
		batch.Add(txnAt(zxid))
	}
	return batch
}

// usedMember returns an open store in oldState, of which nothing is known to be committed.
func usedMember(fs disk.FS, opts Options) *Store {
	s, _ := reopen(fs, opts)
	for zxid := proto.Zxid(1); zxid < oldState.last; zxid += 2 {
		check(s.Log().Append([]proto.Batch{batchOf(zxid, zxid+1)}, 0))
	}
	check(s.SaveEpochs(oldEpochs))
	return s
}

var oldState = state{8, oldEpochs}

// eachFault makes every fault strike at each operation of a step in turn. prepare returns the step,
// and judge is given its error and the disk after the fault.
func eachFault(t *testing.T, prepare func(*twin.FS) func() error, judge func(*twin.FS, error) error) {
	t.Helper()
	for i, f := range faults {
		for op, struck := 1, true; struck; op++ {
			fs := twin.New(uint64(op*len(faults) + i))
			step := prepare(fs)
			at := fs.Ops() + op
			f.strike(fs, at)
			err := step()
			if struck = fs.Ops() >= at; struck || err == nil {
				err = judge(f.end(fs), err)
			}
			if err != nil {
				t.Fatalf("%s at operation %d: %v", f.name, op, err)
			}
		}
	}
}

// settled returns the state that a start finds, and checks that a power cut then changes nothing.
func settled(fs *twin.FS, opts Options) (*twin.FS, state) {
	_, first := reopen(fs, opts)
	fs = fs.Crash()
	if _, second := reopen(fs, opts); second != first {
		panic(fmt.Sprintf("%+v became %+v", first, second))
	}
	return fs, first
}

func TestSaveEpochsIsAtomicAndFollowsTheLog(t *testing.T) {
	opts := twoDirs
	opts.NoSync, opts.SegmentBytes = true, 1<<20
	eachFault(t, func(fs *twin.FS) func() error {
		s := usedMember(fs, opts)
		check(s.Log().Append([]proto.Batch{batchOf(9, 12)}, 0))
		return func() error { return s.SaveEpochs(newEpochs) }
	}, func(fs *twin.FS, err error) error {
		if _, got := settled(fs, opts); got != (state{12, newEpochs}) && (err == nil || got.epochs != oldEpochs || got.last < 8) {
			return errors.Join(fmt.Errorf("found %+v", got), err)
		}
		return nil
	})
}

func TestCutSurvivesAFaultAtEachOperation(t *testing.T) {
	eachFault(t, func(fs *twin.FS) func() error {
		s := usedMember(fs, twoDirs)
		return func() error { return s.Cut(3) }
	}, func(fs *twin.FS, err error) error {
		if _, got := settled(fs, twoDirs); got.epochs != oldEpochs || got.last < 3 || err == nil && got.last != 3 {
			return errors.Join(fmt.Errorf("found %+v", got), err)
		}
		return nil
	})
}

func TestCutBesideASnapshot(t *testing.T) {
	fs := twin.New(1)
	s := started(t, fs, twoDirs)
	check(s.write(3), s.Log().Append([]proto.Batch{batchOf(7, 20)}, 4))
	s.meanwhile = func() { check(s.Cut(7)) }
	check(s.Snapshot(t.Context(), s.tree, noon))
	if s.Cut(5) == nil {
		t.Error("cut below the snapshot's end")
	}
	_, r, err := Open(fs.Crash(), twoDirs)
	check(err)
	if applied := r.Tree.Zxid(); applied != 6 || r.Committed != 4 || stateOf(r).last != 7 {
		t.Errorf("applied %v of %+v", applied, r)
	}
}

func TestAMemberStartsBlankOrStops(t *testing.T) {
	running := func(s *site) *site {
		other := newSite(s.t, 0)
		check(other.start(disk.OS{}, other.opts))
		s.t.Cleanup(func() { other.Close() })
		return other
	}
	for name, c := range map[string]struct {
		meddle func(*site)
		err    error // nil for blank
	}{
		"dataDir wiped":        {func(s *site) { remove(s.opts.DataDir) }, nil},
		"dataLogDir wiped":     {func(s *site) { remove(s.opts.LogDir) }, nil},
		"dataLogDir removed":   {func(s *site) { s.opts.LogDir = "" }, nil},
		"directories swapped":  {func(s *site) { s.opts.DataDir, s.opts.LogDir = s.opts.LogDir, s.opts.DataDir }, nil},
		"another server's log": {func(s *site) { s.opts.LogDir = newSite(s.t, 0).opts.LogDir }, nil},
		"a stale log": {func(s *site) {
			check(os.CopyFS(s.path("copy"), os.DirFS(s.opts.LogDir)), s.start(disk.OS{}, s.opts), s.Close())
			s.opts.LogDir = s.path("copy")
		}, nil},
		"a dataDir from before an install": {func(s *site) {
			check(os.CopyFS(s.path("copy"), os.DirFS(s.opts.DataDir)), s.start(disk.OS{}, s.opts))
			stateOf(must(must(s.Stage(0)).Install(newEpochs, true)))
			check(s.Close())
			s.opts.DataDir = s.path("copy")
		}, nil},
		"a running server's log":            {func(s *site) { s.opts.LogDir = running(s).opts.LogDir }, disk.ErrLocked},
		"a running server's log as dataDir": {func(s *site) { s.opts.DataDir = running(s).opts.LogDir }, disk.ErrLocked},
		"a running server's dataDir as log": {func(s *site) { s.opts.LogDir = running(s).opts.DataDir }, disk.ErrLocked},
		"a damaged manifest":                {func(s *site) { flipBit(disk.OS{}, s.opts.manifestPath(), 200) }, disk.ErrCorrupt},
		"damaged epochs":                    {func(s *site) { flipBit(disk.OS{}, s.live().epochsPath(), 208) }, disk.ErrCorrupt},
		"epochs deleted":                    {func(s *site) { remove(s.live().epochsPath()) }, disk.ErrCorrupt},
		"segments deleted":                  {func(s *site) { remove(s.segments...) }, disk.ErrCorrupt},
		"a lone log of a newer format": {func(s *site) {
			remove(s.opts.DataDir)
			s.put("log/paddock/log-1/identity", "paddock format 2\n...")
		}, disk.ErrVersion},
		"ZooKeeper's data": {func(s *site) { remove(s.opts.LogDir); s.put("log/version-2/log.1", "ZKLG") }, ErrZooKeeperData},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, 1)
			c.meddle(s)
			var said bytes.Buffer
			s.opts.Member, s.opts.Logger = true, slog.New(slog.NewTextHandler(&said, nil))
			before := s.files()
			blank, r, err := Open(disk.OS{}, s.opts)
			if !errors.Is(err, c.err) {
				t.Fatalf("got %v, want %v", err, c.err)
			}
			if err != nil {
				markers := must(filepath.Glob(s.path("*/paddock/*" + setAsideSuffix)))
				if len(markers) > 0 || !maps.Equal(before, s.files()) {
					t.Error("a refused start changed files")
				}
				return
			}
			if got := stateOf(r); got != (state{}) || !strings.Contains(said.String(), "level=ERROR") {
				t.Errorf("found %+v and said %s", got, &said)
			}
			// Not even an install deletes what was set aside.
			stateOf(must(must(blank.Stage(0)).Install(newEpochs, false)))
			check(blank.Close())
			blank, got := reopen(disk.OS{}, s.opts)
			check(blank.Close())
			if got != (state{0, newEpochs}) {
				t.Errorf("the next start found %+v", got)
			}
			after := slices.Collect(maps.Values(s.files()))
			for path, data := range before {
				if !slices.Contains(after, data) {
					t.Errorf("%s is lost", path)
				}
			}
		})
	}
}

// A member that went blank may have promised more since, so its older self must stay dead.
func TestUndoingAMistakeDoesNotReviveOldData(t *testing.T) {
	for name, wrong := range map[string]Options{
		"dataDir":    {DataDir: "/elsewhere", LogDir: twoDirs.LogDir},
		"dataLogDir": {DataDir: twoDirs.DataDir, LogDir: "/elsewhere"},
		"swapped":    {DataDir: twoDirs.LogDir, LogDir: twoDirs.DataDir},
	} {
		fs := twin.New(1)
		check(usedMember(fs, twoDirs).Close())
		s, _ := reopen(fs, asMember(wrong))
		check(s.SaveEpochs(newEpochs))
		if _, got := reopen(fs.Crash(), asMember(twoDirs)); got != (state{}) {
			t.Errorf("%s: found %+v", name, got)
		}
	}
}

func TestGoingBlankSurvivesAFaultAtEachOperation(t *testing.T) {
	const log = "/b/log/paddock/log-1"
	var segments []string
	opts := asMember(twoDirs)
	eachFault(t, func(fs *twin.FS) func() error {
		s := usedMember(fs, opts)
		check(s.Close(), fs.Remove(s.live().identityPath()), fs.SyncDir(log))
		check(disk.WriteFile(fs, opts.discardPath(1), nil)) // As if an install had been under way.
		segments = must(fs.List(log))
		return func() error {
			_, r, err := Open(fs, opts)
			if err == nil {
				r.Tree.Close()
			}
			return err
		}
	}, func(fs *twin.FS, _ error) error {
		fs, got := settled(fs, opts)
		if left := must(fs.List(log)); got != (state{}) || !slices.Equal(left, segments) {
			return fmt.Errorf("found %+v, and left %q", got, left)
		}
		_, err := fs.Open(log + setAsideSuffix)
		return err
	})
}

func TestInitializeIsReportedOnce(t *testing.T) {
	for _, dir := range []string{twoDirs.DataDir, twoDirs.LogDir} {
		for seed := range uint64(5) {
			fs := twin.New(seed)
			check(disk.MkdirAll(fs, dir), disk.WriteFile(fs, dir+"/initialize", nil))
			for i, opts := range []Options{twoDirs, asMember(twoDirs), asMember(twoDirs)} {
				_, r, err := Open(fs, opts)
				if check(err); stateOf(r) != (state{}) || r.Initialize != (i == 1) {
					t.Errorf("%s, start %d: %+v", dir, i, r)
				}
				fs = fs.Crash()
			}
		}
	}
}

func TestTheSameSeedWritesTheSameFiles(t *testing.T) {
	leader := leaderWith(t, 1)
	run := func() (files string) {
		fs, opts := twin.New(1), twoDirs
		opts.Random = rand.NewChaCha8([32]byte{})
		s := usedMember(fs, opts)
		check(s.Cut(3))
		stateOf(must(takeCopy(s, leader, false)))
		for _, dir := range []string{s.live().snapshotDir(), s.live().walDir().Path} {
			for _, name := range must(fs.List(dir)) {
				files += name + string(must(disk.ReadFile(fs, filepath.Join(dir, name), nil)))
			}
		}
		return fmt.Sprint(fs.Ops(), files)
	}
	if first, second := run(), run(); first != second {
		t.Error("two runs differ")
	}
}

func FuzzEpochs(f *testing.F) {
	f.Add(encodeEpochs(newEpochs))
	f.Fuzz(func(t *testing.T, text []byte) {
		if e, err := parseEpochs(text); err == nil && !bytes.Equal(encodeEpochs(e), text) ||
			err != nil && !errors.Is(err, disk.ErrCorrupt) && !errors.Is(err, disk.ErrVersion) {
			t.Fatalf("parsed %+v, %v", e, err)
		}
	})
}

// Directories written by any release must stay readable.
func TestTheEpochsFormatIsFixed(t *testing.T) {
	const text = "paddock format 1\naccepted 5\ncurrent 5\nhistory f00000000000000b\nchecksum e31dd8ddd5c41bca\n"
	if got := string(encodeEpochs(newEpochs)); got != text {
		t.Errorf("encoded %s", got)
	}
}
