package wal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/proto"
)

const (
	indexDigits = 20 // tidwall/wal names a segment after its first index
	// The name of one empty file records the newest segment. Without it, a log that had lost
	// its newest segments would look whole.
	newestPrefix = "newest-"
)

// A Dir is the folder of one log.
type Dir struct {
	FS   disk.FS
	Path string
	// ID is in every entry. It must be random and unknown to clients, so that no node's data can
	// pass for an entry when recovery searches beyond damage.
	ID uint64
}

func (d Dir) path(prefix string, index uint64) string {
	return filepath.Join(d.Path, fmt.Sprintf("%s%0*d", prefix, indexDigits, index))
}

func (d Dir) segmentPath(index uint64) string { return d.path("", index) }

// list returns the segments' first indexes in order, and the one recorded as newest, or 0.
func (d Dir) list() (segments []uint64, newest uint64, err error) {
	names, err := d.FS.List(d.Path)
	for _, name := range names {
		digits, isRecord := strings.CutPrefix(name, newestPrefix)
		index, err := strconv.ParseUint(digits, 10, 64)
		switch {
		case err != nil || index == 0 || len(digits) != indexDigits:
		case isRecord:
			newest = index
		default:
			segments = append(segments, index)
		}
	}
	return segments, newest, err
}

// peek returns the zxid that precedes a segment, and the segment's size. Without a valid first
// header the error is errBadEntry.
func (d Dir) peek(index uint64) (prev proto.Zxid, size int64, err error) {
	path := d.segmentPath(index)
	f, err := d.FS.Open(path)
	if err != nil {
		return 0, 0, err
	}
	defer f.Close()
	if size, err = f.Size(); err != nil {
		return 0, 0, err
	}
	head := make([]byte, min(size, binary.MaxVarintLen64+headerBytes))
	if err := disk.ReadAt(f, path, head, 0); err != nil {
		return 0, 0, err
	}
	h, _, _, err := parseFrame(head, d.ID)
	if err != nil {
		return 0, size, fmt.Errorf("%s: %w", path, err)
	}
	return h.prev, size, nil
}

// A segment is what was read from one file, up to the first bytes that are not an entry.
type segment struct {
	data    []byte
	entries []entry
	end     int    // the offset after the last entry
	next    uint64 // the index after the last entry
}

type entry struct {
	header
	offset int
	batch  proto.Batch
}

// last returns the log's last zxid as of this entry.
func (e *entry) last() proto.Zxid { return max(e.prev, e.batch.Last) }

// parseSegment fails only on what no crash can explain: an intact entry that does not belong.
func parseSegment(data []byte, id, index uint64) (segment, error) {
	s := segment{data: data, next: index}
	for {
		rest := data[s.end:]
		h, bodyAt, end, err := parseFrame(rest, id)
		if errors.Is(err, errBadEntry) {
			return s, nil
		}
		if err != nil {
			return s, err
		}
		if end > uint64(len(rest)) || xxhash.Sum64(rest[bodyAt:end]) != h.bodySum {
			return s, nil
		}
		batch, err := proto.ParseBatch(rest[bodyAt:end:end])
		if err != nil {
			return s, fmt.Errorf("%w: %w", disk.ErrCorrupt, err)
		}
		e := entry{h, s.end, batch}
		if h.index != s.next || h.durable >= h.index || h.prev < 0 || h.committed > e.last() ||
			!batch.Empty() && !batch.First.Follows(h.prev) || s.end > 0 && h.prev != s.lastEntry().last() {
			return s, fmt.Errorf("%w: entry %d, after zxid %v, is out of place; %s", disk.ErrCorrupt, h.index, h.prev, remedy)
		}
		s.entries, s.end, s.next = append(s.entries, e), s.end+int(end), s.next+1
	}
}

func (s *segment) lastEntry() *entry { return &s.entries[len(s.entries)-1] }

// vouched reports whether a header beyond the last entry shows that the next one had been synced.
func (s *segment) vouched(id uint64) bool {
	needle := binary.BigEndian.AppendUint64(nil, id)
	for rest := s.data[s.end:]; len(rest) >= headerBytes; rest = rest[1:] {
		at := bytes.Index(rest[idAt:], needle)
		if at < 0 {
			break
		}
		rest = rest[at:]
		if h, err := parseHeader(rest, id); err == nil && h.durable >= s.next {
			return true
		}
	}
	return false
}

// remedy ends the message of every error that means the loss of synced transactions.
const remedy = `restore a backup, or see "Errors" in docs/storage.md`

// read reads the segment that starts at index into buf. next is where the following segment starts,
// or 0 for the newest. What lies beyond the last entry decides the result:
//
//	segment  beyond the last entry                      verdict
//	closed   nothing, and next is the next index        whole
//	closed   nothing, but next is another index         damage: entries are missing
//	closed   anything                                   damage: it was synced before the next was made
//	newest   nothing, or zeros                          whole
//	newest   a header that calls the bad entry durable  damage
//	newest   anything else                              torn tail
func (d Dir) read(index, next uint64, buf []byte) (segment, error) {
	path := d.segmentPath(index)
	data, err := disk.ReadFile(d.FS, path, buf)
	if err != nil {
		return segment{}, err
	}
	return d.judge(path, data, index, next, next != 0)
}

// readFront reads the first size bytes of the segment being written, which are whole entries.
func (d Dir) readFront(index uint64, size int64) (segment, error) {
	path, data := d.segmentPath(index), make([]byte, size)
	f, err := d.FS.Open(path)
	if err != nil {
		return segment{}, err
	}
	defer f.Close()
	if err := disk.ReadAt(f, path, data, 0); err != nil {
		return segment{}, err
	}
	return d.judge(path, data, index, 0, true)
}

// judge returns the entries before any damage too.
func (d Dir) judge(path string, data []byte, index, next uint64, mustBeWhole bool) (segment, error) {
	s, err := parseSegment(data, d.ID, index)
	switch {
	case err != nil:
	case s.end < len(data) && (mustBeWhole || s.vouched(d.ID)):
		err = fmt.Errorf("%w: %w in entry %d, which had been synced; %s", disk.ErrCorrupt, errBadEntry, s.next, remedy)
	case next != 0 && s.next != next:
		err = fmt.Errorf("%w: entry %d should come next, but the next segment starts at %d; %s",
			disk.ErrCorrupt, s.next, next, remedy)
	}
	if err == nil {
		return s, nil
	}
	if len(s.entries) > 0 {
		return s, fmt.Errorf("%s, byte %d, after zxid %v: %w", path, s.end, s.lastEntry().last(), err)
	}
	return s, fmt.Errorf("%s, byte 0: %w", path, err)
}
