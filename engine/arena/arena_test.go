package arena

import (
	"bytes"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

// A block is filled with one byte, so that any overlap or reuse shows.
type block struct {
	ref  Ref
	size int
	fill byte
}

func allocate(a *Arena, size int, fill byte) block {
	b := block{a.Alloc(size), size, fill}
	copy(b.ref.Bytes(size), bytes.Repeat([]byte{fill}, size))
	return b
}

func checkAndFree(t *testing.T, a *Arena, blocks ...block) {
	t.Helper()
	for _, b := range blocks {
		if b.ref%Alignment != 0 || bytes.Count(b.ref.Bytes(b.size), []byte{b.fill}) != b.size {
			t.Fatalf("block %+v is misaligned or was overwritten", b)
		}
		a.Free(b.ref, b.size)
	}
}

// mapped counts the blocks whose first page the kernel still maps.
func mapped(blocks []block) (count int) {
	for _, b := range blocks {
		if page := b.ref &^ Ref(os.Getpagesize()-1); unix.Madvise(page.Bytes(1), unix.MADV_NORMAL) == nil {
			count++
		}
	}
	return count
}

func TestClassesFitAndWasteLittle(t *testing.T) {
	sizes := map[int]int{}
	for size := 1; size <= 4*maxSmallBytes; size++ {
		class, blockBytes := classOf(size)
		if known, ok := sizes[class]; ok && known != blockBytes || blockBytes < size || blockBytes%Alignment != 0 ||
			blockBytes-size >= max(Alignment, size/8+1) || size <= maxSmallBytes && class >= classCount {
			t.Fatalf("size %d: class %d of %d bytes", size, class, blockBytes)
		}
		if sizes[class] = blockBytes; !SameBlock(size, blockBytes) || SameBlock(size, blockBytes+1) || SameBlock(0, size) {
			t.Fatalf("SameBlock is wrong about %d and %d", size, blockBytes)
		}
	}
}

func TestBlocksKeepTheirContent(t *testing.T) {
	for seed := range uint64(2) {
		random := rand.New(rand.NewPCG(seed, 0))
		var a Arena
		var live []block
		for step := range 12_000 {
			// Grow and shrink by turns, so that spans fill, empty and are mapped again.
			if growing := step/2000%2 == 0; len(live) == 0 || (random.IntN(5) > 0) == growing {
				size := []int{1 + random.IntN(200), 4000, maxSmallBytes, 1 + random.IntN(2*maxSmallBytes)}[random.IntN(4)]
				live = append(live, allocate(&a, size, byte(step)))
				continue
			}
			i := random.IntN(len(live))
			checkAndFree(t, &a, live[i])
			live = slices.Delete(live, i, i+1)
		}
		checkAndFree(t, &a, live...)
		if len(a.mappings) > classCount {
			t.Errorf("seed %d: %d mappings are left", seed, len(a.mappings))
		}
		a.Close()
	}
}

func TestFreedMemoryIsUnmapped(t *testing.T) {
	for size, spare := range map[int]int{4096: spanBytes / 4096, maxSmallBytes + 1: 0} {
		var a Arena
		blocks := make([]block, 1000)
		for i := range blocks {
			blocks[i] = allocate(&a, size, byte(i))
		}
		before := mapped(blocks)
		checkAndFree(t, &a, blocks...)
		// The runtime may map a little of its own into the holes.
		if after := mapped(blocks); before != len(blocks) || after > spare+len(blocks)/4 || len(a.mappings) > 1 {
			t.Errorf("size %d: %d blocks were mapped, and %d still are, in %d mappings",
				size, before, after, len(a.mappings))
		}
		if a.Close(); len(a.mappings) != 0 {
			t.Errorf("size %d: Close left %d mappings", size, len(a.mappings))
		}
	}
}

func TestAbsorbTakesOverBlocksAndRoom(t *testing.T) {
	var a Arena
	defer a.Close()
	var blocks []block
	for range 3 {
		var other Arena
		for i := range 100 {
			blocks = append(blocks, allocate(&other, 4096, byte(i)))
		}
		blocks = append(blocks, allocate(&other, 1<<20, 1))
		a.Absorb(&other)
		other.Close()
	}
	mappings := len(a.mappings)
	for i := range 60 { // more than one span has room for
		blocks = append(blocks, allocate(&a, 4096, byte(100+i)))
	}
	if len(a.mappings) != mappings {
		t.Errorf("%d mappings became %d, though the absorbed spans had room", mappings, len(a.mappings))
	}
	if checkAndFree(t, &a, blocks...); len(a.mappings) != 1 {
		t.Errorf("%d mappings are left", len(a.mappings))
	}
}
