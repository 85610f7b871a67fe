package store

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(errs ...error) {
	if err := errors.Join(errs...); err != nil {
		panic(err)
	}
}

func txnOf(zxid proto.Zxid, c proto.Change) proto.Txn {
	return c.Append((&proto.TxnHeader{Zxid: zxid, TimeMs: int64(zxid), Op: c.Op}).Append(nil))
}

// txnAt defines the one history that all tests write: each node is created, set twice and deleted.
func txnAt(zxid proto.Zxid) proto.Txn {
	node, step := (zxid-1)/4, (zxid-1)%4
	c := proto.Change{
		Op:      []proto.Op{proto.OpCreate, proto.OpSetData, proto.OpSetData, proto.OpDelete}[step],
		Path:    fmt.Appendf(nil, "/n%d", node),
		Data:    []byte(strings.Repeat(zxid.String(), 1+int(zxid*37%150))),
		ACL:     proto.OpenACL,
		Version: int32(step),
	}
	if step == 0 {
		c.Version = int32(node) + 1
	}
	if step == 3 && node%2 == 0 { // Half of them stay.
		c.Op = proto.OpSetData
	}
	return txnOf(zxid, c)
}

// dumps holds the tree at each zxid of that history.
var dumps = sync.OnceValue(func() []string {
	tree := engine.New()
	defer tree.Close()
	dumps := []string{tree.Dump()}
	for zxid := range proto.Zxid(200) {
		check(tree.Apply(txnAt(zxid + 1)))
		dumps = append(dumps, tree.Dump())
	}
	return dumps
})

var (
	// Small segments, and no room for history, so that a short run rotates and purges.
	twoDirs = Options{DataDir: "/a/data", LogDir: "/b/log", SegmentBytes: 1500, LoadWorkers: 1, Retention: Retention{Bytes: 1}}
	oneDir  = Options{DataDir: "/data", SegmentBytes: 1500, LoadWorkers: 1, Retention: Retention{Bytes: 1}}
	noon    = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
)

// A server drives a store as the real one does, and remembers what it has promised.
type server struct {
	*Store
	tree      *engine.Tree
	acked     proto.Zxid // must survive anything
	committed proto.Zxid // no restart may apply more
	// meanwhile runs before each write to a snapshot.
	meanwhile func()
}

// start recovers, checks the promises and commits the rest of the log.
func (s *server) start(fs disk.FS, opts Options) error {
	s.forget()
	if _, real := fs.(disk.OS); !real {
		fs = interleavingFS{fs, s}
	}
	store, recovered, err := Open(fs, opts)
	if err != nil {
		return err
	}
	s.Store, s.tree = store, recovered.Tree
	if s.tree.Zxid() > s.committed {
		return fmt.Errorf("%w: applied %v, but only %v was committed", errBroken, s.tree.Zxid(), s.committed)
	}
	for _, batch := range recovered.Uncommitted {
		s.apply(batch)
	}
	if s.tree.Zxid() < s.acked || s.tree.Dump() != dumps()[s.tree.Zxid()] {
		return fmt.Errorf("%w: acknowledged %v, recovered %s", errBroken, s.acked, s.tree.Dump())
	}
	s.acked = s.tree.Zxid()
	return nil
}

var errBroken = errors.New("broken promise")

func (s *Store) live() *generation { return s.current.Load() }

func (s *server) forget() {
	if s.tree != nil {
		s.tree.Close()
	}
	s.Store, s.tree = nil, nil
}

func (s *server) apply(batch proto.Batch) {
	for txn := range batch.All {
		check(s.tree.Apply(txn))
	}
	s.committed = max(s.committed, batch.Last)
}

// appendGroup logs the next two transactions.
func (s *server) appendGroup() (batch proto.Batch, err error) {
	batch.Add(txnAt(s.tree.Zxid() + 1))
	batch.Add(txnAt(s.tree.Zxid() + 2))
	return batch, s.Log().Append([]proto.Batch{batch}, s.tree.Zxid())
}

func (s *server) write(groups int) error {
	for range groups {
		batch, err := s.appendGroup()
		if err == nil {
			err = s.Log().Sync()
		}
		if err != nil {
			return err
		}
		if s.apply(batch); !s.opts.NoSync {
			s.acked = batch.Last
		}
	}
	return nil
}

// snapshot takes a fuzzy one, during which the tree runs ahead of the log's syncs, as a follower's may.
func (s *server) snapshot() error {
	s.meanwhile = func() {
		if batch, err := s.appendGroup(); err == nil {
			s.apply(batch)
		}
	}
	defer func() { s.meanwhile = nil }()
	return s.Snapshot(context.Background(), s.tree, noon)
}

// populated returns a stopped server that has taken this many snapshots, with more log after the last.
func populated(t testing.TB, fs disk.FS, opts Options, snapshots int) *server {
	s := new(server)
	t.Cleanup(s.forget)
	check(s.start(fs, opts))
	for range snapshots {
		check(s.write(4), s.snapshot())
	}
	check(s.write(4), s.Close())
	return s
}

type interleavingFS struct {
	disk.FS
	server *server
}

type interleavingFile struct {
	disk.File
	server *server
}

func (fs interleavingFS) Create(name string) (disk.File, error) {
	f, err := fs.FS.Create(name)
	if err == nil && strings.HasPrefix(filepath.Base(filepath.Dir(name)), snapshotsPrefix) {
		f = interleavingFile{f, fs.server}
	}
	return f, err
}

func (f interleavingFile) WriteAt(b []byte, offset int64) (int, error) {
	if f.server.meanwhile != nil {
		f.server.meanwhile()
	}
	return f.File.WriteAt(b, offset)
}

func flipBit(fs disk.FS, path string, bit int) {
	data := must(disk.ReadFile(fs, path, nil))
	data[bit/8] ^= 1 << (bit % 8)
	check(disk.WriteFile(fs, path, data))
}
