package quorum

import (
	"sort"

	"github.com/paddock-zk/paddock/proto"
)

// A history is the recent end of the log, in memory.
//
//	start <= applied <= durable <= last, and committed <= last
type history struct {
	batches []proto.Batch // all in (start, last]
	bytes   int
	open    proto.Batch // being filled, and not yet part of the log

	start, applied, durable, last proto.Zxid
	committed                     proto.Zxid
}

// Batches are carved from chunks, so that many small ones cost one allocation.
const (
	minChunkBytes = 4 << 10
	maxChunkBytes = 512 << 10
)

func newHistory(state State) history {
	h := history{start: state.Applied, applied: state.Applied, last: state.Applied, committed: state.Committed}
	for _, batch := range state.Tail {
		h.append(batch)
	}
	h.durable = h.last
	return h
}

// end returns the last zxid, the open batch included.
func (h *history) end() proto.Zxid { return max(h.last, h.open.Last) }

func (h *history) takeOpen() proto.Batch {
	batch, size := h.open, len(h.open.Bytes)
	if size == 0 {
		return batch
	}
	h.open = proto.Batch{Bytes: batch.Bytes[size:]}
	if cap(h.open.Bytes) < size {
		h.open.Bytes = make([]byte, 0, min(max(16*size, minChunkBytes), maxChunkBytes))
	}
	batch.Bytes = batch.Bytes[:size:size]
	return batch
}

func (h *history) append(batch proto.Batch) {
	h.batches, h.bytes, h.last = append(h.batches, batch), h.bytes+len(batch.Bytes), batch.Last
}

// index returns the first batch that ends above zxid.
func (h *history) index(zxid proto.Zxid) int {
	return sort.Search(len(h.batches), func(i int) bool { return h.batches[i].Last > zxid })
}

// after returns the next transactions above zxid, which must be in [start, last).
func (h *history) after(zxid proto.Zxid) proto.Batch {
	_, rest := h.batches[h.index(zxid)].Split(zxid)
	return rest
}

// floor returns the highest zxid of the history that is not above zxid, which must be at least start.
func (h *history) floor(zxid proto.Zxid) proto.Zxid {
	i, prev := h.index(zxid), h.start
	if i > 0 {
		prev = h.batches[i-1].Last
	}
	if i < len(h.batches) {
		through, _ := h.batches[i].Split(zxid)
		prev = max(prev, through.Last)
	}
	return prev
}

// cut drops all above last, which is in the history and not below applied.
func (h *history) cut(last proto.Zxid) {
	i := h.index(last)
	through, _ := h.batches[i].Split(last)
	for _, batch := range h.batches[i:] {
		h.bytes -= len(batch.Bytes)
	}
	h.batches = h.batches[:i]
	if !through.Empty() {
		h.append(through)
	}
	h.last, h.durable = last, min(h.durable, last)
}

// trim forgets applied batches until no more than keepBytes are held.
func (h *history) trim(keepBytes int) {
	drop := 0
	for ; drop < len(h.batches) && h.bytes > keepBytes && h.batches[drop].Last <= h.applied; drop++ {
		h.start, h.bytes = h.batches[drop].Last, h.bytes-len(h.batches[drop].Bytes)
	}
	clear(h.batches[:drop])
	if drop == len(h.batches) {
		h.batches = h.batches[:0]
	} else {
		h.batches = h.batches[drop:]
	}
}
