// Package store is a server's data directory: it locks it, recovers the tree from it, takes
// snapshots into it and purges it.
//
// The directory has two halves, which may lie on different disks:
//
//	dataDir/paddock/manifest         format version, id, generation, count of starts
//	dataDir/paddock/snapshots-1/
//	dataLogDir/paddock/log-1/        segments, and a copy of the manifest named identity
//
// The manifest's generation numbers the two folders, so one rename decides which snapshots and
// log are current. Whatever is missing, foreign or stale stops the start: an error can be put
// right, but an older tree served in silence cannot.
//
// No goroutine outlives a call, and the package reads no clock.
package store

import (
	"cmp"
	"errors"
	"io"
	"log/slog"
	"runtime"
	"sync/atomic"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/snapshot"
	"github.com/paddock-zk/paddock/wal"
)

// Open also fails with disk.ErrLocked, ErrForeign, ErrVersion and ErrCorrupt, and with the disk's own errors.
var (
	// ErrMissing means that a directory, a half of the data, or a part that recovery needs is absent or stale.
	ErrMissing = errors.New("missing data")
	// ErrZooKeeperData means that the directories hold ZooKeeper's snapshots or logs.
	ErrZooKeeperData = errors.New("found ZooKeeper's data")
)

const (
	defaultSnapshotBytes = 64 << 20
	maxLoadWorkers       = 16 // each holds a section twice over
)

// Options configure a store. Only DataDir is required.
type Options struct {
	DataDir      string
	LogDir       string // dataLogDir; DataDir if empty
	NoAutocreate bool   // datadir.autocreate=false: both directories must exist
	NoSync       bool   // forceSync=no
	Retention    Retention
	Logger       *slog.Logger

	SegmentBytes  int64 // the size of a log segment
	SnapshotBytes int64 // the least log between snapshots
	LoadWorkers   int   // goroutines that load a snapshot; 1 fixes the order of its sections
}

// Recovered is the state that a store held.
type Recovered struct {
	// Tree is applied through the log's commit mark or the snapshot's end, whichever is later.
	// The caller must close it.
	Tree *engine.Tree
	// Uncommitted is the rest of the log. It is durable.
	Uncommitted []proto.Batch
}

// A Store is an open data directory.
type Store struct {
	fs       disk.FS
	opts     Options
	locks    []io.Closer
	manifest manifest
	log      *wal.Log

	// snapshotAt is the log's AppendedBytes when the last snapshot began. After recovery it is
	// below zero by the bytes replayed.
	snapshotAt atomic.Int64

	// These belong to the one running Snapshot.
	history *wal.History
	known   map[proto.Zxid]snapshot.Info // by End
}

// Open locks the directories, initialises them if both are new, and recovers their state.
// A crash or error at any point leaves them fit for another Open.
func Open(fs disk.FS, opts Options) (*Store, Recovered, error) {
	opts.LogDir = cmp.Or(opts.LogDir, opts.DataDir)
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	opts.SnapshotBytes = cmp.Or(opts.SnapshotBytes, defaultSnapshotBytes)
	opts.LoadWorkers = cmp.Or(opts.LoadWorkers, min(runtime.GOMAXPROCS(0), maxLoadWorkers))
	s := &Store{fs: fs, opts: opts, known: map[proto.Zxid]snapshot.Info{}}
	recovered, err := s.open()
	if err != nil {
		return nil, Recovered{}, errors.Join(err, s.Close())
	}
	return s, recovered, nil
}

func (s *Store) open() (Recovered, error) {
	if err := s.claim(); err != nil {
		return Recovered{}, err
	}
	if err := s.identify(); err != nil {
		return Recovered{}, err
	}
	s.history = wal.NewHistory(s.walDir())
	return s.recover()
}

// Log returns the log, which continues after Recovered.Uncommitted. Close closes it.
func (s *Store) Log() *wal.Log { return s.log }

// Close closes the log and unlocks the directories. No Snapshot may be running.
func (s *Store) Close() (err error) {
	if s.log != nil {
		err = s.log.Close()
	}
	for _, lock := range s.locks {
		err = errors.Join(err, lock.Close())
	}
	s.locks = nil
	return err
}
