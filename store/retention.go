package store

import (
	"cmp"
	"slices"
	"time"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/snapshot"
	"github.com/paddock-zk/paddock/wal"
)

const (
	minSnapshots        = 3
	defaultHistoryAge   = 24 * time.Hour
	defaultHistoryBytes = 4 << 30
	// History may fill one part in diskShare of a disk, and gives way when less than that is free.
	diskShare = 10
	// maxReserveBytes stops a large disk from counting as low while it has ample room.
	maxReserveBytes = 8 << 30
	// Under load a snapshot is taken every few seconds, and keeping all would spend the budget on
	// them. History keeps one for each of this many parts of its age or of its bytes.
	historySteps = 8
)

// Retention says what is kept. The newest snapshots and the log that they need always are. What is
// older is history: it lets an operator look back, and gives way when space runs low.
type Retention struct {
	Snapshots int           // autopurge.snapRetainCount; at least 3
	Age       time.Duration // how far history reaches back; a day if 0
	Bytes     int64         // the budget for history; 4 GiB if 0, and at most a tenth of the smaller disk
	KeepAll   bool          // autopurge.purgeInterval=0: Age and Bytes do not apply
}

// holdings is what retention chooses from.
type holdings struct {
	snapshots           []snapshot.Info // oldest first
	extents             []wal.Extent
	dataSpace, logSpace disk.Space
	growthBytes         int64 // how far the log grows between snapshots
}

// A point is a snapshot from which the log can be replayed.
type point struct {
	snapshot.Info
	logBytes int64 // of the closed segments that it needs
}

// points also returns the bytes of all closed segments.
func (h *holdings) points() (points []point, logBytes int64) {
	newest := make([]int64, len(h.extents)+1) // newest[n] is the size of the newest n
	for n := range h.extents {
		newest[n+1] = newest[n] + h.extents[len(h.extents)-1-n].Bytes
	}
	for _, info := range h.snapshots {
		points = append(points, point{info, newest[len(wal.Needed(h.extents, info.Start))]})
	}
	return points, newest[len(h.extents)]
}

// keep returns the snapshots to keep, oldest first.
func (r Retention) keep(h holdings, now time.Time) []point {
	points, logBytes := h.points()
	count := max(r.Snapshots, minSnapshots)
	if len(points) <= count {
		return points
	}
	history, required := points[:len(points)-count], points[len(points)-count:]
	age := cmp.Or(r.Age, defaultHistoryAge)
	budget := cmp.Or(r.Bytes, defaultHistoryBytes)
	dataShort, logShort := int64(0), int64(0)
	// Some network file systems report no size at all.
	if h.dataSpace.TotalBytes > 0 && h.logSpace.TotalBytes > 0 {
		budget = min(budget, min(h.dataSpace.TotalBytes, h.logSpace.TotalBytes)/diskShare)
		dataShort, logShort = h.shortfall(h.dataSpace), h.shortfall(h.logSpace)
	}

	freed := bytesOf(history) // snapshot bytes, once those kept are taken off
	if !r.KeepAll {
		history = thin(history, age/historySteps, budget/historySteps)
	}
	kept := bytesOf(history)
	for len(history) > 0 {
		oldest, next := history[0], required[0]
		if len(history) > 1 {
			next = history[1]
		}
		expired := now.Sub(next.Time) >= age // next alone reaches back far enough
		overBudget := kept+oldest.logBytes-required[0].logBytes > budget
		// The halves may share a disk. If they do not, the next purge sees what is still short.
		low := max(dataShort, logShort) > freed-kept+logBytes-oldest.logBytes
		if !low && (r.KeepAll || !expired && !overBudget) {
			break
		}
		history, kept = history[1:], kept-oldest.Bytes
	}
	return slices.Concat(history, required)
}

// canHold reports whether the log's disk keeps its reserve if all the log above zxid stays.
func (h *holdings) canHold(zxid proto.Zxid) bool {
	var freed int64
	for _, e := range h.extents[:len(h.extents)-len(wal.Needed(h.extents, zxid))] {
		freed += e.Bytes
	}
	return h.logSpace.TotalBytes == 0 || h.shortfall(h.logSpace) <= freed
}

// shortfall returns how far a disk is below its reserve, which has room for two more snapshots and their log.
func (h *holdings) shortfall(space disk.Space) int64 {
	room := 2 * (h.snapshots[len(h.snapshots)-1].Bytes + h.growthBytes)
	return max(room, min(space.TotalBytes/diskShare, maxReserveBytes)) - space.FreeBytes
}

// thin keeps the oldest point, and each that is far enough from the last kept in time or in log.
// The states between them can still be rebuilt from the log.
func thin(points []point, interval time.Duration, logBytes int64) []point {
	kept := []point{points[0]}
	for _, p := range points[1:] {
		if last := kept[len(kept)-1]; p.Time.Sub(last.Time) >= interval || last.logBytes-p.logBytes >= logBytes {
			kept = append(kept, p)
		}
	}
	return kept
}

func bytesOf(points []point) (bytes int64) {
	for _, p := range points {
		bytes += p.Bytes
	}
	return bytes
}
