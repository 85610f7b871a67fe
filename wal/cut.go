package wal

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/proto"
)

func (d Dir) cutTempPath() string { return filepath.Join(d.Path, "cut"+disk.TempSuffix) }

// Cut drops all transactions above last and makes the rest durable, even under NoSync. last must be
// in the log or be its start, and not lie below the commit mark; a refusal leaves the log unharmed.
// A crash leaves a prefix of the old log that includes last.
func (l *Log) Cut(last proto.Zxid) error {
	l.cutMu.Lock()
	defer l.cutMu.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.doLocked(l.syncLocked); err != nil || last == l.last {
		return err
	}
	if last < l.committed || last > l.last {
		return fmt.Errorf("cannot cut the log at zxid %v: it is committed through %v and ends at %v", last, l.committed, l.last)
	}
	p, err := l.locate(l.loadTip(), last)
	if err != nil {
		return err
	}
	if p.prev != last {
		return fmt.Errorf("cannot cut the log at zxid %v, which it does not hold; the nearest below is %v", last, p.prev)
	}
	return l.doLocked(func() error { return l.cutLocked(p) })
}

// cutLocked works back from the end, and makes each step durable before the next.
func (l *Log) cutLocked(p position) error {
	l.history.mu.Lock()
	defer l.history.mu.Unlock()
	l.history.known = nil // Indexes will be used again.
	if err := l.closeFiles(); err != nil {
		return err
	}
	fs, first := l.dir.FS, p.extents[0].index
	if err := l.recordNewest(first); err != nil {
		return err
	}
	if err := fs.SyncDir(l.dir.Path); err != nil {
		return err
	}
	for _, e := range slices.Backward(p.extents[1:]) {
		if err := fs.Remove(l.dir.segmentPath(e.index)); err != nil {
			return err
		}
		if err := fs.SyncDir(l.dir.Path); err != nil {
			return err
		}
	}

	// The last entry shrinks and takes over the commit mark. Its segment is replaced whole, because
	// a torn write in place would lose the part of the entry that must stay.
	e := p.entries[p.at]
	kept, _ := e.batch.Split(p.prev)
	e.committed, e.bodySum = l.committed, xxhash.Sum64(kept.Bytes)
	shrunk := append(make([]byte, headerBytes), kept.Bytes...)
	e.put(shrunk)
	err := disk.Publish(fs, l.dir.cutTempPath(), func(f disk.File) (string, error) {
		_, err := f.WriteAt(appendFrame(p.data[:e.offset], shrunk), 0)
		return l.dir.segmentPath(first), err
	})
	if err != nil {
		return err
	}
	l.written, l.last, l.segments = e.index, p.prev, 0
	if err := disk.Touch(fs, l.dir.segmentPath(e.index+1)); err != nil {
		return err
	}
	return l.enterSegment()
}
