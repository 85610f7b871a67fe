package arena

import (
	"fmt"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

var mappedBytes atomic.Int64

// MappedBytes returns how much memory all the process's arenas hold.
func MappedBytes() int64 { return mappedBytes.Load() }

// mapMemory returns zeroed memory. Like the Go runtime, it ends the process when there is none.
func mapMemory(size int) Ref {
	p, err := unix.MmapPtr(-1, 0, nil, uintptr(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		panic(fmt.Sprintf("out of memory: cannot map %d more bytes for the tree: %v", size, err))
	}
	if uint64(uintptr(p))>>AddressBits != 0 {
		panic(fmt.Sprintf("the system mapped memory at %p, beyond %d bits", p, AddressBits))
	}
	mappedBytes.Add(int64(size))
	return Ref(p)
}

// mapAligned returns size bytes at a multiple of size. It keeps the top of a larger mapping: the
// kernel hands out addresses downwards, so spans end up adjacent and count as one toward its limit.
func mapAligned(size int) Ref {
	raw := mapMemory(2 * size)
	base := (raw + Ref(size)) &^ Ref(size-1)
	unmapMemory(raw, int(base-raw))
	if above := int(raw + Ref(size) - base); above > 0 {
		unmapMemory(base+Ref(size), above)
	}
	return base
}

func unmapMemory(base Ref, size int) {
	mappedBytes.Add(-int64(size))
	if unix.MunmapPtr(base.Pointer(), uintptr(size)) != nil {
		// A hole would split a mapping and pass the kernel's count of them. Give up the pages alone.
		_ = unix.Madvise(base.Bytes(size), unix.MADV_DONTNEED)
	}
}
