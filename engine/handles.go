package engine

import "sync/atomic"

// A handle is how a node, which cannot hold a Go pointer, refers to a value on the heap. Zero is none.
type handle uint32

const handlesPerChunk = 256

// handles stores values at fixed addresses. The writer adds and drops them; a reader may get any
// value whose handle it found under a stripe's lock.
type handles[T any] struct {
	chunks atomic.Pointer[[]*[handlesPerChunk]T]
	last   handle
	free   []handle
}

func (hs *handles[T]) get(h handle) *T {
	return &(*hs.chunks.Load())[h/handlesPerChunk][h%handlesPerChunk]
}

func (hs *handles[T]) add(value T) handle {
	var h handle
	if n := len(hs.free); n > 0 {
		h, hs.free = hs.free[n-1], hs.free[:n-1]
	} else {
		hs.last++
		h = hs.last
		var chunks []*[handlesPerChunk]T
		if h > 1 {
			chunks = *hs.chunks.Load()
		}
		if int(h/handlesPerChunk) == len(chunks) {
			grown := append(chunks, new([handlesPerChunk]T))
			hs.chunks.Store(&grown)
		}
	}
	*hs.get(h) = value
	return h
}

func (hs *handles[T]) drop(h handle) {
	var zero T
	*hs.get(h) = zero
	hs.free = append(hs.free, h)
}
