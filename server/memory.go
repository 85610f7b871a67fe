package server

import (
	"context"
	"log/slog"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/paddock-zk/paddock/engine/arena"
)

const (
	// The tree is off the heap, which is therefore small, while the log makes garbage as fast as it is
	// written. By default Go would collect dozens of times a second, and fault the same pages in each time.
	garbageBytes               = 48 << 20
	minGCPercent, maxGCPercent = 25, 400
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

// paceCollector lets about garbageBytes of garbage build up whatever the heap's size, or less if the
// container has no room for it, and gives that back to the system when a burst is over. An operator's
// GOGC and GOMEMLIMIT stand. It tunes the whole process, so only Run calls it.
func paceCollector(ctx context.Context, logger *slog.Logger) {
	container, _ := memlimit.FromCgroup() // zero if there is none
	limited, paced := container > 0 && os.Getenv("GOMEMLIMIT") == "", os.Getenv("GOGC") == ""
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	ticker := time.NewTicker(heapCheckInterval)
	defer ticker.Stop()
	var percent, limit, allocatedBefore, allocatedAtRelease int64
	var warned time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		metrics.Read(samples)
		live, allocated := max(int64(samples[0].Value.Uint64()), 1), int64(samples[1].Value.Uint64())
		if room, tight := heapRoom(int64(container), arena.MappedBytes(), live); limited {
			if room != limit {
				limit = room
				debug.SetMemoryLimit(limit)
			}
			if tight && time.Since(warned) > time.Minute {
				warned = time.Now()
				logger.Warn("the data nearly fills this container's memory; raise its limit or delete nodes",
					"limit", container, "used", arena.MappedBytes()+live)
			}
		}
		if want := min(max(100*garbageBytes/live, minGCPercent), maxGCPercent); paced && want != percent {
			percent = want
			debug.SetGCPercent(int(percent))
		}
		if paced && allocated-allocatedBefore < idleAllocBytes && allocated-allocatedAtRelease > garbageBytes {
			allocatedAtRelease = allocated
			debug.FreeOSMemory()
		}
		allocatedBefore = allocated
	}
}
