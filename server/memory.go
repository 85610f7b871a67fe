package server

import (
	"context"
	"log/slog"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"golang.org/x/sys/unix"

	"github.com/paddock-zk/paddock/engine/arena"
)

const (
	// The tree is off the heap, which is therefore small, while the log makes garbage as fast as it is
	// written. By default Go would collect dozens of times a second, and give back and fault in the same
	// pages each time. It has no setting for a least amount of garbage, so the heap carries a ballast
	// that is never touched, and so takes no memory.
	garbageBytes = 48 << 20
	gcPercent    = 25
	ballastBytes = garbageBytes * 100 / gcPercent
	// minGarbageBytes keeps the collector from running without pause in a container that is full.
	minGarbageBytes = 16 << 20

	heapCheckInterval = 250 * time.Millisecond
	// idleAllocBytes per check is a server that does next to nothing.
	idleAllocBytes = 256 << 10
)

// heapRoom returns what a container leaves for Go's heap, which knows nothing of the tree beside it.
// A tenth is kept for socket buffers, unwritten pages and growth between two checks.
func heapRoom(container, tree, live int64) (room int64, tight bool) {
	room, least := container-container/10-tree, live+live/10+minGarbageBytes
	return max(room, least), room < least
}

// paceCollector lets garbage build up to garbageBytes plus gcPercent of the heap, or less if the container has
// no room for it, and gives that back to the system when a burst is over. It leaves the collector to an
// operator who has set GOGC or GOMEMLIMIT. It tunes the whole process, so only Run calls it.
func paceCollector(ctx context.Context, logger *slog.Logger) {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	p := &pacer{logger: logger, ballast: make([]byte, ballastBytes)}
	_ = unix.Madvise(p.ballast, unix.MADV_DONTNEED) // in case Go has cleared it
	debug.SetGCPercent(gcPercent)
	container, _ := memlimit.FromCgroup()
	p.container = int64(container)
	go every(ctx, heapCheckInterval, p.check)
}

type pacer struct {
	logger    *slog.Logger
	ballast   []byte
	container int64 // its memory limit, or zero

	limit                               int64
	allocatedBefore, allocatedAtRelease int64
	warned                              time.Time
}

func (p *pacer) check(now time.Time) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(samples)
	live, allocated := int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64())-ballastBytes
	if p.container > 0 {
		p.fit(now, arena.MappedBytes(), max(live-ballastBytes, 0))
	}
	if allocated-p.allocatedBefore < idleAllocBytes && allocated-p.allocatedAtRelease > garbageBytes/2 {
		p.allocatedAtRelease = allocated
		debug.FreeOSMemory()
	}
	p.allocatedBefore = allocated
}

func (p *pacer) fit(now time.Time, tree, live int64) {
	room, tight := heapRoom(p.container, tree, live)
	if room != p.limit {
		p.limit = room
		debug.SetMemoryLimit(room + ballastBytes)
	}
	if tight && now.Sub(p.warned) > time.Minute {
		p.warned = now
		p.logger.Warn("the data nearly fills this container's memory; raise its limit or delete nodes",
			"limit", p.container, "used", tree+live)
	}
}
