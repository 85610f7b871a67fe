package store

import (
	"errors"
	"time"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/snapshot"
)

// purge removes what retention does not keep: snapshots first, so that none outlives its log.
func (s *Store) purge(now time.Time) error {
	h, err := s.takeStock()
	if err != nil || len(h.snapshots) == 0 {
		return err
	}
	// What is kept must be durable, even if the sync that published it failed.
	if err := s.fs.SyncDir(s.snapshotDir()); err != nil {
		return err
	}
	keep := s.opts.Retention.keep(h, now)
	kept, start := map[proto.Zxid]bool{}, keep[0].Start
	for _, p := range keep {
		kept[p.End], start = true, min(start, p.Start)
	}
	for _, info := range h.snapshots {
		if _, isFile := s.known[info.End]; isFile && !kept[info.End] {
			if err := s.fs.Remove(s.snapshotPath(info.End)); err != nil {
				return err
			}
			delete(s.known, info.End)
		}
	}
	if err := s.fs.SyncDir(s.snapshotDir()); err != nil {
		return err
	}
	return s.history.Purge(start)
}

func (s *Store) takeStock() (h holdings, err error) {
	if h.extents, err = s.history.Extents(); err != nil {
		return h, err
	}
	ends, err := s.listSnapshots()
	if err != nil {
		return h, err
	}
	// While the log reaches back to the beginning, the empty tree serves as a snapshot.
	if len(h.extents) > 0 && h.extents[0].Prev == 0 && (len(ends) == 0 || ends[0] != 0) {
		h.snapshots = append(h.snapshots, snapshot.Info{})
	}
	for _, end := range ends {
		if _, ok := s.known[end]; !ok {
			r, err := s.openSnapshot(end)
			if errors.Is(err, disk.ErrCorrupt) {
				if err = s.setAside(end); err == nil {
					continue
				}
			}
			if err != nil {
				return h, err
			}
			s.known[end] = r.Info
			r.Close()
		}
		h.snapshots = append(h.snapshots, s.known[end])
	}
	if h.dataSpace, err = s.fs.Space(s.snapshotDir()); err != nil {
		return h, err
	}
	h.growthBytes = s.opts.SnapshotBytes
	h.logSpace, err = s.fs.Space(s.walDir().Path)
	return h, err
}
