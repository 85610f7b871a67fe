package store

import (
	"errors"
	"time"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/snapshot"
)

// purge removes what retention does not keep: snapshots first, so that none outlives its log.
func (g *generation) purge(retention Retention, now time.Time, hold proto.Zxid) error {
	h, err := g.takeStock()
	if err != nil || len(h.snapshots) == 0 {
		return err
	}
	// What is kept must be durable, even if the sync that published it failed.
	if err := g.fs.SyncDir(g.snapshotDir()); err != nil {
		return err
	}
	keep := retention.keep(h, now)
	kept, start := map[proto.Zxid]bool{}, keep[0].Start
	for _, p := range keep {
		kept[p.End], start = true, min(start, p.Start)
	}
	for _, info := range h.snapshots {
		if _, isFile := g.known[info.End]; isFile && !kept[info.End] {
			if err := g.fs.Remove(g.snapshotPath(info.End)); err != nil {
				return err
			}
			delete(g.known, info.End)
		}
	}
	if err := g.fs.SyncDir(g.snapshotDir()); err != nil {
		return err
	}
	if hold < start {
		if h.canHold(hold) {
			start = hold
		} else {
			g.opts.Logger.Warn("the disk is low; purging log that a learner still needs", "from", hold, "through", start)
		}
	}
	// Only a look into the past reads what a restart does not need. Left alone it would fill the page
	// cache, and every append would then need memory that is cold or must first be reclaimed.
	g.log.History().Evict(h.extents, keep[len(keep)-1].Start)
	return g.log.History().Purge(start)
}

func (g *generation) takeStock() (h holdings, err error) {
	if h.extents, err = g.log.History().Extents(); err != nil {
		return h, err
	}
	ends, err := g.listSnapshots()
	if err != nil {
		return h, err
	}
	// While the log reaches back to the beginning, the empty tree serves as a snapshot.
	if len(h.extents) > 0 && h.extents[0].Prev == 0 && (len(ends) == 0 || ends[0] != 0) {
		h.snapshots = append(h.snapshots, snapshot.Info{})
	}
	for _, end := range ends {
		if _, ok := g.known[end]; !ok {
			r, err := g.openSnapshot(end)
			if errors.Is(err, disk.ErrCorrupt) {
				if err = g.setAside(end); err == nil {
					continue
				}
			}
			if err != nil {
				return h, err
			}
			g.known[end] = r.Info
			r.Close()
		}
		h.snapshots = append(h.snapshots, g.known[end])
	}
	if h.dataSpace, err = g.fs.Space(g.snapshotDir()); err != nil {
		return h, err
	}
	h.growthBytes = g.opts.SnapshotBytes
	h.logSpace, err = g.fs.Space(g.walDir().Path)
	return h, err
}
