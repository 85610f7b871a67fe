package wal

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/proto"
)

// A Range is a stretch of a log.
type Range struct {
	// Prev is the highest zxid in the log that is not above the one asked for. The zxid after
	// which the log starts counts as in it.
	Prev proto.Zxid
	// Batches hold what follows Prev, to the end of one segment. They are empty only at the
	// log's end, and belong to the caller.
	Batches []proto.Batch
	// BehindBytes is the size on disk of all the log above Prev, from the start of its first entry.
	BehindBytes int64
}

// A tip is how far the log has been written. The bytes below it are whole and do not change, so a
// reader that stops there never meets a write in progress.
type tip struct {
	Extent // the newest segment
	last   proto.Zxid
}

func (l *Log) publishTipLocked() {
	l.tipMu.Lock()
	defer l.tipMu.Unlock()
	if l.end == 0 {
		l.tip.Prev, l.tip.index = l.last, l.newest
	}
	l.tip.Bytes, l.tip.last = l.end, l.last
}

func (l *Log) loadTip() tip {
	l.tipMu.Lock()
	defer l.tipMu.Unlock()
	return l.tip
}

// ReadAfter reads on from zxid after, through what has been appended, synced or not. It fails with
// ErrPurged if the log starts above after. It waits for no call but Cut, and delays no other.
func (l *Log) ReadAfter(after proto.Zxid) (Range, error) {
	l.cutMu.RLock()
	defer l.cutMu.RUnlock()
	t := l.loadTip()
	if after >= t.last {
		return Range{Prev: t.last}, nil
	}
	p, err := l.locate(t, after)
	if err != nil {
		return Range{}, err
	}
	r := Range{Prev: p.prev, BehindBytes: -int64(p.entries[p.at].offset)}
	for _, e := range p.entries[p.at:] {
		if _, batch := e.batch.Split(after); !batch.Empty() {
			r.Batches = append(r.Batches, batch)
		}
	}
	for _, e := range p.extents {
		r.BehindBytes += e.Bytes
	}
	return r, nil
}

// A position is the place of one transaction.
type position struct {
	segment
	at      int        // which of the segment's entries holds it
	prev    proto.Zxid // the zxid before it
	extents []Extent   // its segment and all later ones
}

// locate finds the first transaction above after, which is below t.last.
func (l *Log) locate(t tip, after proto.Zxid) (p position, err error) {
	closed, err := l.history.Extents()
	if err != nil {
		return p, err
	}
	closed = slices.DeleteFunc(closed, func(e Extent) bool { return e.index >= t.index })
	p.extents = Needed(append(closed, t.Extent), after)
	first := p.extents[0]
	switch {
	case first.Prev > after:
		return p, l.dir.purged(first.Prev, after)
	case len(p.extents) > 1:
		p.segment, err = l.dir.read(first.index, p.extents[1].index, nil)
	default:
		p.segment, err = l.dir.readFront(first.index, first.Bytes)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return p, fmt.Errorf("%w: %w", ErrPurged, err)
	} else if err != nil {
		return p, err
	}
	if p.at = slices.IndexFunc(p.entries, func(e entry) bool { return e.last() > after }); p.at < 0 {
		return p, fmt.Errorf("%w: the segment after %s does not continue it; %s",
			disk.ErrCorrupt, l.dir.segmentPath(first.index), remedy)
	}
	through, _ := p.entries[p.at].batch.Split(after)
	p.prev = max(p.entries[p.at].prev, through.Last)
	return p, nil
}
