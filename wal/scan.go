package wal

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/proto"
)

// ErrPurged means that the log no longer reaches back to a zxid.
var ErrPurged = errors.New("the log does not reach back far enough")

func (d Dir) purged(start, needed proto.Zxid) error {
	return fmt.Errorf("%w: %s starts after zxid %v, and is needed from %v", ErrPurged, d.Path, start, needed)
}

func (d Dir) newestMissing(recorded uint64) error {
	return fmt.Errorf("%w: the newest log segment, %s, is missing; put it back, %s",
		disk.ErrCorrupt, d.segmentPath(max(recorded, 1)), remedy)
}

// Contents is a log as it was found. Nothing is changed until it is passed to Open, so a start that
// is refused leaves the evidence in place.
type Contents struct {
	Last      proto.Zxid // the last transaction
	Committed proto.Zxid // the last transaction known to be committed; Committed <= Last
	Torn      Torn

	dir      Dir
	segments []uint64
	newest   uint64    // the segment recorded as newest, or 0
	end      []segment // the newest segment, and if that has no entry, first the one before
}

// Torn describes what an interrupted write left after the last entry. Bytes is 0 if nothing.
type Torn struct {
	Path          string
	Offset, Bytes int
}

// Scan finds the end of a log.
func Scan(dir Dir) (*Contents, error) {
	segments, newest, err := dir.list()
	if err != nil {
		return nil, err
	}
	if len(segments) == 0 || segments[len(segments)-1] < newest {
		return nil, dir.newestMissing(newest)
	}
	c := &Contents{dir: dir, segments: segments, newest: newest}
	for i := len(segments) - 1; len(c.end) == 0 || len(c.end[0].entries) == 0; i-- {
		if i < 0 {
			return nil, fmt.Errorf("%w: %s holds no log entry; %s", disk.ErrCorrupt, dir.Path, remedy)
		}
		s, err := c.read(i, nil)
		if err != nil {
			return nil, err
		}
		c.end = append([]segment{s}, c.end...)
	}
	last, tail := c.end[0].lastEntry(), c.tail()
	c.Last, c.Committed = last.last(), last.committed
	c.Torn = Torn{c.tailPath(), tail.end, len(bytes.TrimRight(tail.data[tail.end:], "\x00"))}
	return c, nil
}

func (c *Contents) tail() *segment   { return &c.end[len(c.end)-1] }
func (c *Contents) tailPath() string { return c.dir.segmentPath(c.segments[len(c.segments)-1]) }

func (c *Contents) read(i int, buf []byte) (segment, error) {
	if i == len(c.segments)-1 {
		return c.dir.read(c.segments[i], 0, buf)
	}
	return c.dir.read(c.segments[i], c.segments[i+1], buf)
}

// Read passes every transaction above zxid after to visit, in order. A batch's bytes are valid only
// during the call. Segments that hold nothing above after are not read.
func (c *Contents) Read(after proto.Zxid, visit func(proto.Batch) error) error {
	first, last, err := c.seek(after)
	if err != nil {
		return err
	}
	var s segment
	for i := first; i < len(c.segments); i++ {
		if kept := i - (len(c.segments) - len(c.end)); kept >= 0 {
			s = c.end[kept]
		} else if s, err = c.read(i, s.data); err != nil {
			return err
		}
		for _, e := range s.entries {
			if e.prev != last {
				return fmt.Errorf("%w: %s continues from zxid %v, but the segment before it ends at %v; %s",
					disk.ErrCorrupt, c.dir.segmentPath(c.segments[i]), e.prev, last, remedy)
			}
			last = e.last()
			if _, batch := e.batch.Split(after); !batch.Empty() {
				if err := visit(batch); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// seek returns the newest segment that is preceded by nothing above after, and the zxid before it.
func (c *Contents) seek(after proto.Zxid) (i int, prev proto.Zxid, err error) {
	i, prev = len(c.segments)-len(c.end), c.end[0].entries[0].prev
	for prev > after {
		if i--; i < 0 {
			return 0, 0, c.dir.purged(prev, after)
		}
		if prev, _, err = c.dir.peek(c.segments[i]); errors.Is(err, errBadEntry) {
			return 0, 0, fmt.Errorf("%w: %w at byte 0, which had been synced; %s", disk.ErrCorrupt, err, remedy)
		} else if err != nil {
			return 0, 0, err
		}
	}
	return i, prev, nil
}
