package store

import (
	"slices"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/snapshot"
	"github.com/paddock-zk/paddock/wal"
)

const (
	mib = int64(1 << 20)
	gib = 1 << 10 * mib
	tib = 1 << 10 * gib

	second, hour = time.Second, time.Hour
)

// simulate takes 2,000 snapshots of 32 MiB with 64 MiB of log between them, purging after each.
// It returns what is left, and the most bytes that were ever held.
func simulate(r Retention, interval time.Duration, diskBytes, othersBytes int64) (kept []point, peakBytes int64) {
	h := holdings{growthBytes: 64 * mib}
	for i := range proto.Zxid(2000) {
		now := noon.Add(time.Duration(i) * interval)
		h.extents = append(h.extents, wal.Extent{Prev: i, Bytes: 64 * mib})
		h.snapshots = append(h.snapshots, snapshot.Info{Time: now, Start: i + 1, End: i + 1, Bytes: 32 * mib})
		used := int64(len(h.extents))*64*mib + int64(len(h.snapshots))*32*mib
		peakBytes = max(peakBytes, used)
		h.dataSpace = disk.Space{TotalBytes: diskBytes, FreeBytes: diskBytes - othersBytes - used}
		h.logSpace = h.dataSpace
		kept, h.snapshots = r.keep(h, now), nil
		for _, p := range kept {
			h.snapshots = append(h.snapshots, p.Info)
		}
		h.extents = slices.Clone(wal.Needed(h.extents, kept[0].Start))
	}
	return kept, peakBytes
}

func TestRetention(t *testing.T) {
	const required = 4*32*mib + 3*64*mib // three snapshots and the next, and the log between them
	for name, c := range map[string]struct {
		retention          Retention
		interval           time.Duration
		disk, others       int64
		minReach, maxReach time.Duration
		maxBytes           int64
	}{
		"a quiet server keeps a day":   {Retention{}, hour, tib, 0, 24 * hour, 27 * hour, 3 * gib},
		"an idle server keeps three":   {Retention{Snapshots: 1}, 48 * hour, tib, 0, 96 * hour, 96 * hour, required},
		"a busy one keeps mostly log":  {Retention{}, second, tib, 0, 50 * second, hour, required + 4*gib},
		"a small disk gives a tenth":   {Retention{}, second, 10 * gib, 0, 5 * second, hour, required + gib},
		"a crowded disk gives nothing": {Retention{}, second, 50 * gib, 46 * gib, 2 * second, 2 * second, required},
		"the count outranks the space": {Retention{Snapshots: 10}, second, gib, 0, 9 * second, 9 * second, gib},
		"a disk of unknown size":       {Retention{}, hour, 0, 0, 24 * hour, 27 * hour, 3 * gib},
		"keeping all":                  {Retention{KeepAll: true}, hour, tib, 0, 1999 * hour, 1999 * hour, 200 * gib},
		"keeping all on a small disk":  {Retention{KeepAll: true}, hour, 20 * gib, 0, 180 * hour, 200 * hour, 18*gib + 96*mib},
	} {
		kept, peakBytes := simulate(c.retention, c.interval, c.disk, c.others)
		reach := kept[len(kept)-1].Time.Sub(kept[0].Time)
		if reach < c.minReach || reach > c.maxReach || peakBytes > c.maxBytes {
			t.Errorf("%s: %d snapshots reach back %v, and the peak was %d MiB", name, len(kept), reach, peakBytes/mib)
		}
	}
}
