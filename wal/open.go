package wal

import (
	"cmp"
	"errors"

	"github.com/cespare/xxhash/v2"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/proto"
)

// defaultSegmentBytes is small because tidwall/wal keeps two segments on the heap, and copies the
// newer each time that it grows by a quarter, while every write waits.
const defaultSegmentBytes = 2 << 20

// Options tune a log. They may differ from one Open to the next.
type Options struct {
	// NoSync makes Sync and Mark skip the disk. A power cut then loses the end of the log, but
	// what is left can still be opened.
	NoSync bool
	// SegmentBytes is the size at which a segment is closed, or 0 for the default.
	SegmentBytes int64
}

// Create durably starts a log after zxid start in an existing folder, unless there is one. Its first
// entry is a marker, so that a log without entries is known to be damaged.
func Create(dir Dir, start proto.Zxid) error {
	segments, _, err := dir.list()
	if err != nil || len(segments) > 0 {
		return err
	}
	marker := make([]byte, headerBytes)
	(&header{id: dir.ID, index: 1, prev: start, bodySum: xxhash.Sum64(nil)}).put(marker)
	return disk.WriteFile(dir.FS, dir.segmentPath(1), appendFrame(nil, marker))
}

// Open cuts off a torn tail, makes all of c durable, and continues the log in an empty segment.
// That closes the one before, which vouches for everything recovered.
func Open(c *Contents, opts Options) (*Log, error) {
	if err := c.repair(); err != nil {
		return nil, err
	}
	opts.SegmentBytes = cmp.Or(opts.SegmentBytes, defaultSegmentBytes)
	index := c.tail().next - 1
	l := &Log{
		dir: c.dir, opts: opts, history: &History{dir: c.dir}, newest: c.newest, entry: make([]byte, headerBytes),
		written: index, synced: index, last: c.Last, committed: c.Committed,
	}
	l.durable.Store(int64(c.Last))
	var err error
	if len(c.tail().entries) > 0 {
		err = disk.Touch(c.dir.FS, c.dir.segmentPath(index+1))
	}
	if err == nil {
		err = l.enterSegment()
	}
	if err != nil {
		return nil, errors.Join(err, l.closeFiles())
	}
	return l, nil
}

// repair cuts the newest segment after its last entry, and syncs it. It first writes again the
// entries that nothing vouches for: after a failed sync they can be read from the kernel's cache,
// but the kernel has given up on storing them.
func (c *Contents) repair() error {
	// A process that was killed in Cut leaves a file behind, or a change of names that is not durable.
	if _, err := disk.RemoveIfThere(c.dir.FS, c.dir.cutTempPath()); err != nil {
		return err
	}
	if err := c.dir.FS.SyncDir(c.dir.Path); err != nil {
		return err
	}
	f, err := c.dir.FS.Edit(c.tailPath())
	if err != nil {
		return err
	}
	defer f.Close()
	tail := c.tail()
	for _, e := range tail.entries {
		if e.index > tail.lastEntry().durable {
			if _, err := f.WriteAt(tail.data[e.offset:tail.end], int64(e.offset)); err != nil {
				return err
			}
			break
		}
	}
	if err := f.Truncate(int64(tail.end)); err != nil {
		return err
	}
	return f.Sync()
}
