package server

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// These tune the whole process, so only Run calls them.

// claimProcessors returns how many event loops to run: one for each core but the writer's.
//
// A loop in epoll and the disk worker in fdatasync each hold one of Go's processors until the runtime
// notices, which takes from 20 µs to 10 ms. Spare processors keep the writer from waiting for that.
func claimProcessors() (loops int) {
	loops = max(runtime.GOMAXPROCS(0)-1, 1)
	runtime.GOMAXPROCS(loops + 3)
	return loops
}

const (
	// The tree is off the heap, which is therefore small, while the log makes garbage as fast as it is
	// written. By default Go would collect dozens of times a second, and fault the same pages in each time.
	garbageBytes               = 48 << 20
	minGCPercent, maxGCPercent = 25, 400

	heapCheckInterval = 250 * time.Millisecond
	// idleAllocBytes per check is a server that does next to nothing.
	idleAllocBytes = 256 << 10
)

// paceCollector lets about garbageBytes of garbage build up whatever the heap's size, and gives that
// back to the system when a burst is over. It leaves the collector alone if the operator has set GOGC.
func paceCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	ticker := time.NewTicker(heapCheckInterval)
	defer ticker.Stop()
	var percent, allocatedBefore, allocatedAtRelease uint64
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		metrics.Read(samples)
		live, allocated := max(samples[0].Value.Uint64(), 1), samples[1].Value.Uint64()
		if want := min(max(100*garbageBytes/live, minGCPercent), maxGCPercent); want != percent {
			percent = want
			debug.SetGCPercent(int(percent))
		}
		if allocated-allocatedBefore < idleAllocBytes && allocated-allocatedAtRelease > garbageBytes {
			allocatedAtRelease = allocated
			debug.FreeOSMemory()
		}
		allocatedBefore = allocated
	}
}
