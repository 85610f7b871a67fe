package store

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/snapshot"
	"github.com/paddock-zk/paddock/wal"
)

// A LogRange is a stretch of the log.
type LogRange = wal.Range

// ReadLog returns about a segment of the log above after, which need not be in it. It sees all that
// has been appended, synced or not. It fails with wal.ErrPurged if the log starts above after.
func (s *Store) ReadLog(after proto.Zxid) (LogRange, error) { return s.Log().ReadAfter(after) }

// Hold makes retention keep the log above zxid until the next Hold, unless the log's disk is low.
// math.MaxInt64 holds nothing.
func (s *Store) Hold(zxid proto.Zxid) { s.hold.Store(int64(zxid)) }

// A Copy is a snapshot file on its way to a learner's Stage, which needs the log above Start too,
// at least through End. It stays readable if the file is purged.
type Copy struct {
	Start, End proto.Zxid
	from       *generation
	file       *snapshot.Reader // nil if there is no snapshot
	bytes      io.Reader
}

// OpenCopy opens the newest snapshot that is not known to be damaged. If there is none, the Copy
// stands for the empty tree: it has no bytes, and Start and End are 0.
func (s *Store) OpenCopy() (*Copy, error) {
	g := s.current.Load()
	ends, err := g.listSnapshots()
	if err != nil {
		return nil, err
	}
	for _, end := range slices.Backward(ends) {
		if _, damaged := g.unsendable.Load(end); damaged {
			continue
		}
		r, err := g.openSnapshot(end)
		if err == nil {
			return &Copy{Start: r.Start, End: r.End, from: g, file: r, bytes: r.Copy()}, nil
		} else if !errors.Is(err, disk.ErrCorrupt) {
			return nil, err
		}
		_ = g.fallBack(err)
	}
	return &Copy{}, nil
}

// Read fails with disk.ErrCorrupt at damage, and the next OpenCopy then takes an older snapshot.
func (c *Copy) Read(p []byte) (int, error) {
	if c.file == nil {
		return 0, io.EOF
	}
	n, err := c.bytes.Read(p)
	if errors.Is(err, disk.ErrCorrupt) {
		c.from.unsendable.Store(c.End, true)
		_ = c.from.fallBack(err)
	}
	return n, err
}

// Close releases the file.
func (c *Copy) Close() error {
	if c.file == nil {
		return nil
	}
	return c.file.Close()
}

// Rebuild returns a private tree exactly at zxid, which must be in the log or be its start, but need
// not be committed. It fails with wal.ErrPurged if no snapshot is old enough. The caller must close the tree.
func (s *Store) Rebuild(zxid proto.Zxid) (*engine.Tree, error) {
	g := s.current.Load()
	ends, err := g.listSnapshots()
	if err != nil {
		return nil, err
	}
	ends = slices.DeleteFunc(ends, func(end proto.Zxid) bool { return end > zxid })
	loader, base, _, err := g.loadNewest(ends, g.fallBack)
	if err != nil {
		return nil, err
	}
	defer loader.Close()
	for at := base.Start; at != zxid; {
		r, err := g.log.ReadAfter(at)
		if err != nil {
			return nil, err
		}
		from := at
		for _, batch := range r.Batches {
			if batch, _ = batch.Split(zxid); batch.Empty() {
				break
			}
			if err := g.replayBatch(loader, base, batch); err != nil {
				return nil, err
			}
			at = batch.Last
		}
		if r.Prev != from || at == from {
			return nil, fmt.Errorf("cannot rebuild the tree at zxid %v, which the log does not hold", zxid)
		}
	}
	return g.finishTree(loader, base)
}
