package zookeeper

import (
	"errors"
	"fmt"
	"slices"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/proto"
)

// A Cursor reads on through the logs of a directory, as they grow.
type Cursor struct {
	// Last is the zxid above which transactions are passed on. It rises with them.
	Last proto.Zxid
	log  Log
	seen proto.Zxid // the last transaction read, passed on or not
}

// Read passes on what the logs hold beyond the cursor. onDamage returns nil to go on.
func (c *Cursor) Read(d *Dir, visit func(proto.Txn) error, onDamage func(error) error) error {
	for _, f := range d.logsAbove(max(c.Last-1, 0)) {
		if c.log.Path != f.Path {
			c.log = Log{Path: f.Path, Last: min(c.seen, f.Zxid)}
		}
		err := c.log.Read(d.FS, func(r Record) error {
			zxid, seen := r.Zxid(), c.seen
			if c.seen = zxid; zxid <= c.Last {
				return nil
			}
			// A follower that takes a leader's snapshot keeps its old logs, so those may have gaps.
			if seen > 0 && !zxid.Follows(seen) && !d.resumesAt(seen, zxid) {
				if err := onDamage(gap(f.Path, seen, zxid)); err != nil {
					return err
				}
			}
			c.Last = zxid
			return visit(r.Txn)
		}, func(damage error) error {
			c.seen = 0 // the gap that it leaves needs no second report
			return onDamage(damage)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// resumesAt reports whether a snapshot stands in for the transactions between two zxids.
func (d *Dir) resumesAt(prev, next proto.Zxid) bool {
	return len(d.Snapshots) > 0 && next <= d.Snapshots[0].Zxid || // the one that did may have been purged
		slices.ContainsFunc(d.Snapshots, func(s File) bool { return s.Zxid > prev && next.Follows(s.Zxid) })
}

func gap(path string, prev, next proto.Zxid) error {
	return fmt.Errorf("%s: %w: it goes on at zxid %v, but all before it ends at %v; a log is missing or cut short",
		path, disk.ErrCorrupt, next, prev)
}

// CheckSnapshots reads every snapshot, and tells onDamage of each whose checksum or structure is wrong.
func (d *Dir) CheckSnapshots(onDamage func(error) error) error {
	for _, f := range d.Snapshots {
		_, _, err := readSnapshot(d.FS, f.Path, true)
		switch {
		case errors.Is(err, errUnfinished):
			d.noteUnfinished(f)
			continue
		case errors.Is(err, disk.ErrCorrupt):
			err = onDamage(err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *Dir) noteUnfinished(f File) {
	d.Logger.Warn("passing over a snapshot that ZooKeeper has not finished", "file", f.Path)
}
