package store

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/disk/twin"
	"github.com/paddock-zk/paddock/proto"
)

// A site is a stopped server's directories on the real disk, for a test to meddle with.
type site struct {
	*server
	opts      Options
	t         *testing.T
	root      string
	snapshots []string
	segments  []string
}

func newSite(t *testing.T, snapshots int) *site {
	s := &site{t: t, root: t.TempDir(), opts: twoDirs}
	s.opts.DataDir, s.opts.LogDir = s.path("data"), s.path("log")
	s.server = populated(t, disk.OS{}, s.opts, snapshots)
	s.snapshots = must(filepath.Glob(s.path("data/paddock/snapshots-1/*")))
	s.segments = must(filepath.Glob(s.path("log/paddock/log-1/0*")))
	return s
}

func (s *site) path(name string) string { return filepath.Join(s.root, name) }

func (s *site) put(name, text string) {
	check(os.MkdirAll(filepath.Dir(s.path(name)), 0o700), os.WriteFile(s.path(name), []byte(text), 0o600))
}

func remove(paths ...string) {
	for _, path := range paths {
		check(os.RemoveAll(path))
	}
}

// files returns the contents of all files that have any.
func (s *site) files() map[string]string {
	files := map[string]string{}
	check(filepath.WalkDir(s.root, func(path string, _ os.DirEntry, err error) error {
		if data, _ := os.ReadFile(path); len(data) > 0 {
			files[path] = string(data)
		}
		return err
	}))
	return files
}

func TestMeddlingIsHarmlessOrRefused(t *testing.T) {
	for name, c := range map[string]struct {
		meddle func(*site)
		err    error
		says   string
	}{
		"nothing":            {func(*site) {}, nil, "recovered"},
		"dataLogDir removed": {func(s *site) { s.opts.LogDir = "" }, ErrMissing, "its log is not here"},
		"dataLogDir changed": {func(s *site) { s.opts.LogDir = s.path("new") }, ErrMissing, "its log is not here"},
		"dataDir changed":    {func(s *site) { s.opts.DataDir = s.path("new") }, ErrMissing, "correct dataDir"},
		"directories swapped": {func(s *site) {
			s.opts.DataDir, s.opts.LogDir = s.opts.LogDir, s.opts.DataDir
		}, ErrMissing, "correct dataDir"},
		"manifest deleted":         {func(s *site) { remove(s.opts.manifestPath()) }, ErrMissing, "manifest"},
		"log deleted":              {func(s *site) { remove(s.opts.LogDir) }, ErrMissing, "its log is not here"},
		"segments deleted":         {func(s *site) { remove(s.segments...) }, disk.ErrCorrupt, "is missing"},
		"newest segment deleted":   {func(s *site) { remove(s.segments[len(s.segments)-1]) }, disk.ErrCorrupt, "is missing"},
		"snapshots deleted":        {func(s *site) { remove(s.live().snapshotDir()) }, ErrMissing, "no intact snapshot"},
		"newest snapshots deleted": {func(s *site) { remove(s.snapshots[1:]...) }, nil, "recovered"},
		"newest snapshot damaged":  {func(s *site) { flipBit(disk.OS{}, s.snapshots[2], 999) }, nil, "level=ERROR"},
		"all snapshots damaged": {func(s *site) {
			for _, path := range s.snapshots {
				flipBit(disk.OS{}, path, 999)
			}
		}, ErrMissing, "(3 damaged)"},
		"log cut below a snapshot": {func(s *site) {
			remove(slices.Concat(s.segments[1:], must(filepath.Glob(s.path("log/paddock/log-1/newest-*"))))...)
		}, disk.ErrCorrupt, "but had reached"},
		"log moved in with the data": {func(s *site) {
			check(os.Rename(s.live().walDir().Path, s.path("data/paddock/log-1")), os.Symlink(s.path("data"), s.path("link")))
			s.opts.LogDir = s.path("link")
		}, nil, "recovered"},
		"log copied, used, and the copy dropped": {func(s *site) {
			moved := s.opts
			moved.LogDir = s.path("new")
			check(os.CopyFS(moved.LogDir, os.DirFS(s.opts.LogDir)), s.start(disk.OS{}, moved))
			check(s.write(1), s.Close())
		}, ErrMissing, "stale copy"},
		"another server's log": {func(s *site) { s.opts.LogDir = newSite(s.t, 0).opts.LogDir }, disk.ErrForeign, "does not belong"},
		"another server's snapshot": {func(s *site) {
			check(os.Rename(newSite(s.t, 5).snapshots[2], s.snapshots[2]))
		}, disk.ErrForeign, ".snap"},
		"newer format": {func(s *site) { s.put("data/paddock/manifest", "paddock format 2\n...") }, disk.ErrVersion, "version 2"},
		"dataDir in use": {func(s *site) {
			held := must(disk.OS{}.Lock(s.path("data/paddock/" + dataLock)))
			s.t.Cleanup(func() { held.Close() })
		}, disk.ErrLocked, "dataDir"},
		"dataLogDir in use": {func(s *site) {
			running := &server{committed: s.committed}
			check(running.start(disk.OS{}, s.opts))
			s.t.Cleanup(func() { running.Close(); running.forget() })
			s.opts.DataDir = s.path("new")
		}, disk.ErrLocked, "dataLogDir"},
		"no autocreate": {func(s *site) { s.opts.NoAutocreate = true }, nil, "recovered"},
		"no autocreate, no dataDir": {func(s *site) {
			s.opts.NoAutocreate, s.opts.DataDir = true, s.path("new")
		}, ErrMissing, "autocreate"},
		"ZooKeeper's epoch alone": {func(s *site) { s.put("data/version-2/acceptedEpoch", "0") }, nil, "recovered"},
		"ZooKeeper's snapshot":    {func(s *site) { s.put("data/version-2/snapshot.0", "ZKSN") }, ErrZooKeeperData, "snapshot.0"},
		"ZooKeeper's log":         {func(s *site) { s.put("log/version-2/log.1", "ZKLG") }, ErrZooKeeperData, "log.1"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, 5)
			c.meddle(s)
			var said bytes.Buffer
			s.opts.Logger = slog.New(slog.NewTextHandler(&said, nil))
			before := s.files()
			err := s.start(disk.OS{}, s.opts)
			if fmt.Fprint(&said, err); !errors.Is(err, c.err) || !strings.Contains(said.String(), c.says) {
				t.Fatalf("want %v and %q, got %s", c.err, c.says, &said)
			}
			if err == nil {
				check(s.Close())
			} else if !maps.Equal(before, s.files()) {
				t.Error("a refused start changed files")
			}
		})
	}
}

func TestAWholeLogNeedsNoSnapshot(t *testing.T) {
	s := newSite(t, 2)
	remove(s.live().snapshotDir())
	check(s.start(disk.OS{}, s.opts))
	check(s.snapshot(), s.Close())
}

func TestNoFlippedBitChangesTheTree(t *testing.T) {
	var paths []string
	probe := populated(t, twin.New(1), oneDir, 4)
	for _, dir := range []string{"/data/paddock", probe.live().snapshotDir(), probe.live().walDir().Path} {
		for _, name := range must(probe.fs.List(dir)) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	refused, survived := 0, 0
	for _, path := range paths {
		data, _ := disk.ReadFile(probe.fs, path, nil)
		for step := range min(len(data), 16) {
			fs := twin.New(1)
			s := populated(t, fs, oneDir, 4)
			flipBit(fs, path, step*(8*len(must(disk.ReadFile(fs, path, nil)))-1)/15)
			switch err := s.start(fs, oneDir); {
			case err == nil:
				survived++
			case errors.Is(err, disk.ErrCorrupt):
				refused++
			default:
				t.Fatalf("%s, step %d: %v", path, step, err)
			}
			s.forget()
		}
	}
	if refused == 0 || survived == 0 {
		t.Errorf("%d flips were refused and %d survived", refused, survived)
	}
}

func TestRecoveryAppliesOnlyWhatIsKnownToBeCommitted(t *testing.T) {
	for name, c := range map[string]struct {
		then func(*server) error
		want proto.Zxid
	}{
		"the last group's mark": {func(*server) error { return nil }, 4},
		"a mark within a group": {func(s *server) error { return s.Log().Mark(5) }, 5},
		"a mark at the end":     {func(s *server) error { return s.Log().Mark(6) }, 6},
		"a later snapshot":      {func(s *server) error { return s.Snapshot(t.Context(), s.tree, noon) }, 6},
	} {
		fs, s := twin.New(1), new(server)
		check(s.start(fs, oneDir))
		check(s.write(3), c.then(s))
		s.forget()
		_, recovered, err := Open(fs.Crash(), oneDir)
		check(err)
		var rest proto.Batch
		for zxid := c.want + 1; zxid <= 6; zxid++ {
			rest.Add(txnAt(zxid))
		}
		var got []byte
		for _, batch := range recovered.Uncommitted {
			got = append(got, batch.Bytes...)
		}
		if recovered.Tree.Dump() != dumps()[c.want] || !bytes.Equal(got, rest.Bytes) {
			t.Errorf("%s: applied through %v, with %d bytes left", name, recovered.Tree.Zxid(), len(got))
		}
		recovered.Tree.Close()
	}
}

func FuzzManifest(f *testing.F) {
	f.Add(manifest{0xabc, 1, 7}.encode())
	f.Fuzz(func(t *testing.T, text []byte) {
		m, err := parseManifest(text)
		if err == nil && !bytes.Equal(m.encode(), text) ||
			err != nil && !errors.Is(err, disk.ErrCorrupt) && !errors.Is(err, disk.ErrVersion) {
			t.Fatalf("parsed %+v, %v", m, err)
		}
	})
}

// Directories written by any release must stay readable.
func TestTheManifestFormatIsFixed(t *testing.T) {
	const text = "paddock format 1\nid f000000000000abc\ngeneration 1\nstarts 7\nchecksum 2421526b9681e091\n"
	if m, err := parseManifest([]byte(text)); err != nil || m != (manifest{0xf000000000000abc, 1, 7}) {
		t.Errorf("parsed %s, %v", m.encode(), err)
	}
}
