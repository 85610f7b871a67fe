package server

import "runtime"

// claimProcessors returns how many event loops to run: one for each core but the writer's. It tunes the
// whole process, so only Run calls it.
//
// A loop in epoll and the disk worker in fdatasync each hold one of Go's processors until the runtime
// notices, which takes from 20 µs to 10 ms. Spare processors keep the writer from waiting for that.
func claimProcessors() (loops int) {
	loops = max(runtime.GOMAXPROCS(0)-1, 1)
	runtime.GOMAXPROCS(loops + 3)
	return loops
}
