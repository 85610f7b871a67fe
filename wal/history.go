package wal

import (
	"errors"
	"io/fs"
	"math"
	"sort"
	"sync"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/proto"
)

// A History measures and purges a log's closed segments. Only Cut changes those, so it never
// delays an append. It is safe for concurrent use, with one Purge at a time.
type History struct {
	dir Dir

	mu    sync.Mutex
	known map[uint64]Extent

	evicted uint64 // the last segment that Evict has passed
}

// An Extent is one closed segment.
type Extent struct {
	Prev  proto.Zxid // no earlier segment holds a transaction above Prev
	Bytes int64
	index uint64
}

// Extents returns the closed segments, oldest first. Prev never falls from one to the next.
func (h *History) Extents() ([]Extent, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	segments, _, err := h.dir.list()
	if err != nil || len(segments) == 0 {
		return nil, err
	}
	extents := make([]Extent, len(segments)-1)
	known := make(map[uint64]Extent, len(extents))
	bound := proto.Zxid(math.MaxInt64)
	for i := len(extents) - 1; i >= 0; i-- {
		e, ok := h.known[segments[i]]
		if !ok {
			e.index = segments[i]
			e.Prev, e.Bytes, err = h.dir.peek(e.index)
			if errors.Is(err, fs.ErrNotExist) { // Just purged, and so are all before it.
				extents = extents[i+1:]
				break
			} else if errors.Is(err, errBadEntry) || errors.Is(err, disk.ErrForeign) {
				e.Prev = math.MaxInt64 // Damage to an old segment must not stop purging for ever.
			} else if err != nil {
				return nil, err
			}
		}
		known[e.index] = e
		bound = min(bound, e.Prev)
		e.Prev = bound
		extents[i] = e
	}
	h.known = known
	return extents, nil
}

// Needed returns the part of extents that a reader of all above zxid needs. The newest always is,
// because the open segment may have no entry yet.
func Needed(extents []Extent, zxid proto.Zxid) []Extent {
	firstAbove := sort.Search(len(extents), func(i int) bool { return extents[i].Prev > zxid })
	return extents[max(0, firstAbove-1):]
}

// Purge removes the closed segments that hold nothing above zxid. Each is gone for good before the
// next is touched, so a crash leaves no gap.
func (h *History) Purge(zxid proto.Zxid) error {
	extents, err := h.Extents()
	if err != nil {
		return err
	}
	for _, e := range extents[:len(extents)-len(Needed(extents, zxid))] {
		// Syncing first also covers a removal by an earlier call that failed or was killed.
		if err := h.dir.FS.SyncDir(h.dir.Path); err != nil {
			return err
		}
		if err := h.dir.FS.Remove(h.dir.segmentPath(e.index)); err != nil {
			return err
		}
	}
	return nil
}

// Evict drops from memory those of extents that hold nothing above zxid. It belongs with Purge.
func (h *History) Evict(extents []Extent, zxid proto.Zxid) {
	for _, e := range extents[:len(extents)-len(Needed(extents, zxid))] {
		if e.index > h.evicted {
			h.evicted = e.index
			h.dir.FS.Evict(h.dir.segmentPath(e.index))
		}
	}
}
