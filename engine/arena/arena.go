// Package arena allocates the tree's memory outside the Go heap.
//
// On the heap, a tree costs twice its size between collections and is walked by each one. Here it
// costs its size, the collector never sees it, and memory goes back to the system as soon as a span
// is empty. The price is manual freeing, which suits a tree that has a single writer.
//
// Small blocks are carved from spans, each of one size class and aligned to its own size, so that a
// block's address leads to its span's header. A large block is a mapping of its own.
//
//	span:  header | block | block | ... | untouched, and so not resident
package arena

import (
	"maps"
	"math/bits"
	"unsafe"
)

const (
	// Alignment is the multiple that every Ref is of.
	Alignment = 8
	// AddressBits bounds every Ref: no 64-bit system maps above it unasked.
	AddressBits = 48

	spanBytes     = 256 << 10
	maxSmallBytes = 32 << 10
	// spanHeaderBytes is a cache line, so that blocks straddle no more lines than they must.
	spanHeaderBytes = 64

	// An arena beyond smallMappings takes its spans from huge pages. A lookup in a large tree is a few
	// cache misses, and on small pages each is a TLB miss too.
	hugePageBytes = 2 << 20
	smallMappings = 32

	// Classes step by Alignment up to linearBytes, then eight times per doubling, which wastes at most 1/8.
	linearBytes = 128
	classCount  = linearBytes/Alignment + 8*8 + 1
)

// A Ref is the address of a block, held as a number so that the collector ignores it. Zero is none.
type Ref uintptr

// Pointer returns the block's memory.
func (r Ref) Pointer() unsafe.Pointer { return unsafe.Add(nil, uintptr(r)) }

// Bytes returns the block's first n bytes.
func (r Ref) Bytes(n int) []byte { return unsafe.Slice((*byte)(r.Pointer()), n) }

// An Arena owns blocks. Its zero value is ready, and it is for one goroutine at a time.
type Arena struct {
	roomy    [classCount]Ref // per class, a list of the spans that have a free block
	mappings map[Ref]int     // every mapping's size
	spare    []Ref           // the spans left in the newest huge page
}

type span struct {
	prev, next Ref
	freed      Ref    // a list of freed blocks, linked through their first word
	carved     uint32 // offset of the first byte never handed out
	live       uint32
}

func spanAt(r Ref) *span { return (*span)(r.Pointer()) }

func (s *span) full(blockBytes int) bool { return s.freed == 0 && int(s.carved)+blockBytes > spanBytes }

// classOf rounds size up to its class. Above maxSmallBytes only the rounded size has meaning.
func classOf(size int) (class, blockBytes int) {
	if size <= linearBytes {
		class = (size + Alignment - 1) / Alignment
		return class, class * Alignment
	}
	shift := bits.Len(uint(size-1)) - 4
	steps := (size-1)>>shift + 1 // 9 to 16
	return (shift-3)*8 + steps, steps << shift
}

// SameBlock reports whether a block allocated for one size may be used, and freed, as the other.
func SameBlock(a, b int) bool {
	_, a = classOf(a)
	_, b = classOf(b)
	return a == b
}

// Alloc returns a block of size bytes, which must be positive. Its content is undefined.
func (a *Arena) Alloc(size int) Ref {
	class, blockBytes := classOf(size)
	if blockBytes > maxSmallBytes {
		return a.own(mapMemory(blockBytes), blockBytes)
	}
	base := a.roomy[class]
	if base == 0 {
		base = a.own(a.mapSpan(), spanBytes)
		spanAt(base).carved = spanHeaderBytes
		a.link(class, base)
	}
	s := spanAt(base)
	block := s.freed
	if block != 0 {
		s.freed = *(*Ref)(block.Pointer())
	} else {
		block = base + Ref(s.carved)
		s.carved += uint32(blockBytes)
	}
	s.live++
	if s.full(blockBytes) {
		a.unlink(class, base)
	}
	return block
}

// mapSpan returns a span that can be unmapped by itself, even if it is part of a huge page.
func (a *Arena) mapSpan() Ref {
	if len(a.spare) == 0 {
		if len(a.mappings) < smallMappings {
			return mapAligned(spanBytes)
		}
		page := mapAligned(hugePageBytes)
		adviseHuge(page, hugePageBytes)
		for offset := Ref(0); offset < hugePageBytes; offset += spanBytes {
			a.spare = append(a.spare, page+offset)
		}
	}
	base := a.spare[len(a.spare)-1]
	a.spare = a.spare[:len(a.spare)-1]
	return base
}

// Free takes back a block of the size that it was allocated for.
func (a *Arena) Free(block Ref, size int) {
	class, blockBytes := classOf(size)
	if blockBytes > maxSmallBytes {
		a.release(block)
		return
	}
	base := block &^ (spanBytes - 1)
	s := spanAt(base)
	if s.full(blockBytes) {
		a.link(class, base)
	}
	*(*Ref)(block.Pointer()) = s.freed
	s.freed = block
	s.live--
	// A class keeps its last roomy span, or one node coming and going would map and unmap it each time.
	if s.live == 0 && (s.prev != 0 || s.next != 0) {
		a.unlink(class, base)
		a.release(base)
	}
}

// Absorb moves every block of other into a, so that arenas filled in parallel become one.
func (a *Arena) Absorb(other *Arena) {
	for class := range other.roomy {
		for base := other.roomy[class]; base != 0; base = other.roomy[class] {
			other.unlink(class, base)
			a.link(class, base)
		}
	}
	if a.mappings == nil {
		a.mappings = map[Ref]int{}
	}
	maps.Copy(a.mappings, other.mappings)
	a.spare = append(a.spare, other.spare...)
	other.mappings, other.spare = nil, nil
}

// Close frees every block.
func (a *Arena) Close() {
	for base := range a.mappings {
		a.release(base)
	}
	for _, base := range a.spare {
		unmapMemory(base, spanBytes)
	}
	*a = Arena{}
}

func (a *Arena) link(class int, base Ref) {
	s := spanAt(base)
	s.prev, s.next = 0, a.roomy[class]
	if s.next != 0 {
		spanAt(s.next).prev = base
	}
	a.roomy[class] = base
}

func (a *Arena) unlink(class int, base Ref) {
	s := spanAt(base)
	if s.prev != 0 {
		spanAt(s.prev).next = s.next
	} else {
		a.roomy[class] = s.next
	}
	if s.next != 0 {
		spanAt(s.next).prev = s.prev
	}
}

func (a *Arena) own(base Ref, size int) Ref {
	if a.mappings == nil {
		a.mappings = map[Ref]int{}
	}
	a.mappings[base] = size
	return base
}

func (a *Arena) release(base Ref) {
	unmapMemory(base, a.mappings[base])
	delete(a.mappings, base)
}
