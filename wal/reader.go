package wal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/proto"
)

// Oldest makes a Reader begin wherever the log does.
const Oldest proto.Zxid = -1

// A Reader reads a log from outside the server, which may be running. It takes no lock and changes nothing.
type Reader struct {
	// Last is the zxid above which transactions are passed to Visit, or Oldest. It rises with them.
	Last proto.Zxid
	// Visit takes a batch, whose bytes are valid during the call.
	Visit func(proto.Batch) error
	// OnDamage returns nil to go on with what can be read beyond the damage.
	OnDamage func(error) error

	buf     []byte
	damaged bool // since the last entry, so that a gap needs no second report
}

// Read reads on to where the log ended when it began. It fails with ErrPurged if the log starts above r.Last.
func (r *Reader) Read(d Dir) error {
	segments, err := r.list(d)
	if err != nil {
		return err
	}
	first := 0
	for i, index := range slices.Backward(segments) {
		if r.Last == Oldest {
			break
		}
		prev, _, err := d.peek(index)
		if first = i; err == nil && prev <= r.Last {
			break
		} else if err == nil && i == 0 {
			return d.purged(prev, r.Last)
		}
	}
	for i := first; i < len(segments); i++ {
		var next uint64
		if i+1 < len(segments) {
			next = segments[i+1]
		}
		err := r.readSegment(d, d.segmentPath(segments[i]), segments[i], next)
		if errors.Is(err, fs.ErrNotExist) {
			if r.Last == Oldest {
				continue
			}
			err = fmt.Errorf("%w: the server has deleted what was to be read next: %w", ErrPurged, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// list lists twice, because one listing may miss a segment that is made meanwhile and yet show a later one.
func (r *Reader) list(d Dir) ([]uint64, error) {
	before, recorded, err := d.list()
	if err != nil {
		return nil, err
	}
	segments, _, err := d.list()
	if err != nil {
		return nil, err
	}
	if len(before) == 0 || len(segments) == 0 || segments[len(segments)-1] < recorded {
		return segments, r.OnDamage(d.newestMissing(recorded))
	}
	// One more is kept, to say where the last of the first listing ends.
	whole, _ := slices.BinarySearch(segments, before[len(before)-1]+1)
	return segments[:min(whole+1, len(segments))], nil
}

// IsSegment reports whether a file that begins with these bytes is a segment.
func IsSegment(head []byte) bool {
	_, n := binary.Uvarint(head)
	return n > 0 && bytes.HasPrefix(head[n:], []byte(magic))
}

// ReadFile reads one segment, wherever it lies and whatever its name.
func (r *Reader) ReadFile(fsys disk.FS, path string) error {
	data, err := disk.ReadFile(fsys, path, nil)
	if err != nil {
		return err
	}
	for rest := data; ; rest = rest[1:] { // the first header that is intact gives the id
		at := bytes.Index(rest, []byte(magic))
		if at < 0 || len(rest)-at < headerBytes {
			return r.OnDamage(fmt.Errorf("%s, byte 0: %w: it holds no log entry", path, disk.ErrCorrupt))
		}
		rest = rest[at:]
		id := binary.BigEndian.Uint64(rest[idAt:])
		if h, err := parseHeader(rest, id); err == nil {
			return r.readSegment(Dir{FS: fsys, ID: id}, path, h.index, 0)
		} else if !errors.Is(err, errBadEntry) {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
}

func (r *Reader) readSegment(d Dir, path string, index, next uint64) error {
	var s segment
	damage := disk.Steadily(func() (err error) {
		if r.buf, err = disk.ReadFile(d.FS, path, r.buf); err == nil {
			s, err = d.judge(path, r.buf, index, next, next != 0)
		}
		return err
	})
	if damage != nil && !errors.Is(damage, disk.ErrCorrupt) {
		return damage
	}
	if err := r.pass(path, s); err != nil || damage == nil {
		return err
	}
	if err := r.OnDamage(damage); err != nil {
		return err
	}
	for r.damaged = true; len(s.data) > s.end; r.damaged = true {
		s = salvage(s.data[s.end:], d.ID)
		if err := r.pass(path, s); err != nil {
			return err
		}
	}
	return nil
}

func (r *Reader) pass(path string, s segment) error {
	for _, e := range s.entries {
		if r.Last != Oldest && e.prev > r.Last && !r.damaged {
			err := r.OnDamage(fmt.Errorf("%s, byte %d, after zxid %v: %w: it continues from zxid %v; %s",
				path, e.offset, r.Last, disk.ErrCorrupt, e.prev, remedy))
			if err != nil {
				return err
			}
		}
		_, batch := e.batch.Split(r.Last)
		if r.Last, r.damaged = max(r.Last, e.last()), false; !batch.Empty() {
			if err := r.Visit(batch); err != nil {
				return err
			}
		}
	}
	return nil
}

// salvage returns the first run of intact entries that does not begin at the start of data.
func salvage(data []byte, id uint64) segment {
	for start := 1; start < len(data); start++ {
		if h, _, _, err := parseFrame(data[start:], id); err == nil {
			if s, _ := parseSegment(data[start:], id, h.index); len(s.entries) > 0 {
				return s
			}
		}
	}
	return segment{}
}
