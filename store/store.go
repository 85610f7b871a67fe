// Package store is a server's data directory: it locks it, recovers the tree from it, takes
// snapshots into it and purges it.
//
// The directory has two halves, which may lie on different disks:
//
//	dataDir/paddock/manifest         format version, id, generation, count of starts
//	dataDir/paddock/snapshots-1/
//	dataLogDir/paddock/log-1/        segments, epochs, and a copy of the manifest named identity
//
// The manifest's generation numbers the two folders, so one rename decides which snapshots, log
// and epochs are current (D5). Whatever is missing, foreign or stale stops the start, or makes a
// member blank: an error can be put right, but an older tree served in silence cannot.
//
// SaveEpochs, Cut, Stage and Close are ordered: they and the log's appends must come from one
// goroutine at a time. Any goroutine may call the rest.
//
// No goroutine outlives a call, and the package reads no clock.
package store

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/store/zookeeper"
	"github.com/paddock-zk/paddock/wal"
)

// Open also fails with disk.ErrLocked, ErrForeign, ErrVersion and ErrCorrupt, and with the disk's own errors.
var (
	// ErrMissing means that a directory, a half of the data, or a part that recovery needs is absent or stale.
	ErrMissing = errors.New("missing data")
	// ErrZooKeeperData means that the directories hold ZooKeeper's files, and that it is unclear whose data is current.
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
	// Member makes a missing, foreign or stale half a reason to start blank rather than to stop (D7).
	Member bool
	Random io.Reader // the source of ids; crypto/rand if nil
	Import zookeeper.Rules
	Now    time.Time // dates what an import or a restore writes

	SegmentBytes  int64 // the size of a log segment
	SnapshotBytes int64 // the least log between snapshots
	LoadWorkers   int   // goroutines that load a snapshot; 1 fixes the order of its sections
}

func (o *Options) fillDefaults() {
	o.LogDir = cmp.Or(o.LogDir, o.DataDir)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	o.SnapshotBytes = cmp.Or(o.SnapshotBytes, defaultSnapshotBytes)
	o.LoadWorkers = cmp.Or(o.LoadWorkers, min(runtime.GOMAXPROCS(0), maxLoadWorkers))
	o.Random = cmp.Or(o.Random, rand.Reader)
}

// Recovered is the state that a store held.
type Recovered struct {
	// Tree is applied through the log's commit mark or the snapshot's end, whichever is later.
	// The caller must close it.
	Tree *engine.Tree
	// Uncommitted is the rest of the log. It is durable.
	Uncommitted []proto.Batch
	// Committed is the log's commit mark. A tree that came from a snapshot can be ahead of it.
	Committed proto.Zxid
	// Epochs are zero in a new directory.
	Epochs proto.Epochs
	// Initialize says that the operator left a member the file initialize, which is now gone.
	Initialize bool
	// SetAside says that a member's directories hold data that it once gave up.
	SetAside bool
}

// A Store is an open data directory.
type Store struct {
	fs      disk.FS
	opts    Options
	locks   []io.Closer
	current atomic.Pointer[generation]
	hold    atomic.Int64 // the zxid above which retention keeps the log
	stage   *Stage       // the unfinished one, if any

	predecessor Predecessor
}

// Open locks the directories, initialises them or imports ZooKeeper's files if both are new, and recovers their state.
// A crash or error at any point leaves them fit for another Open.
func Open(fs disk.FS, opts Options) (*Store, Recovered, error) {
	opts.fillDefaults()
	s := &Store{fs: fs, opts: opts}
	s.Hold(math.MaxInt64)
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
	g, in, err := s.identify()
	defer in.close()
	if err != nil {
		return Recovered{}, err
	}
	s.current.Store(g)
	r, err := g.recover(g.fallBack)
	if err != nil {
		return Recovered{}, err
	}
	if err = s.resume(g, &r); err == nil && in != nil {
		r.Tree.Close()
		if r.Recovered, err = s.takeOver(in); err != nil {
			return Recovered{}, err
		}
	} else if err == nil {
		s.opts.Logger.Info("recovered", "zxid", r.contents.Last, "snapshot", r.base.End, "replayedBytes", -g.snapshotAt.Load())
	}
	if err == nil {
		err = s.current.Load().countStart()
	}
	if err == nil && s.opts.Member {
		if r.SetAside, err = s.holdsSetAside(); err == nil {
			r.Initialize, err = s.takeInitialize()
		}
	}
	if err != nil {
		r.Tree.Close()
		return Recovered{}, err
	}
	return r.Recovered, nil
}

// Log returns the current log, which continues after Recovered.Uncommitted. Install replaces it,
// and Close closes it.
func (s *Store) Log() *wal.Log { return s.current.Load().log }

// Cut durably drops all transactions above last, which must be in the log or be its start. It
// refuses, and harms nothing, below the commit mark or a snapshot's end. A Snapshot may be running
// if its tree is not beyond last. A crash leaves a prefix of the old log that includes last.
func (s *Store) Cut(last proto.Zxid) error {
	g := s.current.Load()
	ends, err := g.listSnapshots()
	if err != nil {
		return err
	}
	if len(ends) > 0 && ends[len(ends)-1] > last {
		return fmt.Errorf("cannot cut the log at zxid %v: %s needs more", last, g.snapshotPath(ends[len(ends)-1]))
	}
	return g.log.Cut(last)
}

// Close discards any stage, closes the log and unlocks the directories. No Snapshot may be running.
func (s *Store) Close() error {
	err := s.abortStage()
	if g := s.current.Load(); g != nil {
		err = errors.Join(err, g.closeLog())
	}
	for _, lock := range s.locks {
		err = errors.Join(err, lock.Close())
	}
	s.locks = nil
	return err
}
