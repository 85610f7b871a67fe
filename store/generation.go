package store

import (
	"sync"
	"sync/atomic"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/snapshot"
	"github.com/paddock-zk/paddock/wal"
)

// A generation is one folder of snapshots and the log that continues them, with the epochs under
// which that log was written. Its manifest and log are fixed before it becomes current.
type generation struct {
	fs       disk.FS
	opts     *Options
	manifest manifest
	log      *wal.Log

	// snapshotAt is the log's AppendedBytes when the last snapshot began. After recovery it is
	// below zero by the bytes replayed.
	snapshotAt atomic.Int64
	known      map[proto.Zxid]snapshot.Info // by End; belongs to the one running Snapshot
	unsendable sync.Map                     // the Ends of snapshots in which a Copy met damage
}

func (s *Store) newGeneration(m manifest) *generation {
	return &generation{fs: s.fs, opts: &s.opts, manifest: m, known: map[proto.Zxid]snapshot.Info{}}
}

func (g *generation) makeFolders() error {
	for _, h := range g.opts.halves() {
		if err := disk.MkdirAll(g.fs, h.generationDir(g.manifest.generation)); err != nil {
			return err
		}
	}
	return nil
}

func (g *generation) openLog(contents *wal.Contents) (err error) {
	g.log, err = wal.Open(contents, wal.Options{NoSync: g.opts.NoSync, SegmentBytes: g.opts.SegmentBytes})
	return err
}

func (g *generation) closeLog() error {
	if g.log == nil {
		return nil
	}
	return g.log.Close()
}
