package snapshot

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/s2"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/proto"
)

// syncEveryBytes bounds the unsynced part of a snapshot. A sync of the log on the same disk can have
// to wait for all of it.
const syncEveryBytes = 2 << 20

// A Source yields a snapshot's sections, as engine.Capture does.
type Source interface {
	// Next appends the next section to dst, or returns false.
	Next(dst []byte) (section []byte, ok bool)
	// Range is called after the last section.
	Range() (start, end proto.Zxid)
}

// A Writer fills an empty file, and syncs it as it goes. The last sync is left to the caller.
type Writer struct {
	File            disk.File
	written, synced int64
}

func (w *Writer) Write(b []byte) (n int, err error) {
	for piece := range slices.Chunk(b, syncEveryBytes) {
		if _, err := w.File.WriteAt(piece, w.written); err != nil {
			return n, err
		}
		n, w.written = n+len(piece), w.written+int64(len(piece))
		if w.written-w.synced >= syncEveryBytes {
			if err := w.File.Sync(); err != nil {
				return n, err
			}
			w.synced = w.written
		}
	}
	return n, nil
}

func encodeHeader(id uint64, begun time.Time) []byte {
	return seal(binary.BigEndian.AppendUint32([]byte(magic), version), id, uint64(begun.UnixMilli()))
}

// Write streams src into the empty file f. The last sync is left to the caller.
func Write(ctx context.Context, f disk.File, id uint64, now time.Time, src Source) (Info, error) {
	info, w := Info{ID: id, Time: time.UnixMilli(now.UnixMilli())}, Writer{File: f}
	write := func(b []byte) error {
		n, err := w.Write(b)
		info.Bytes += int64(n)
		return cmp.Or(err, ctx.Err())
	}

	if err := write(encodeHeader(id, now)); err != nil {
		return Info{}, err
	}
	var count uint64
	var record []byte
	heads := xxhash.New()
	for section, ok := src.Next(nil); ok; section, ok = src.Next(section[:0]) {
		if s2.MaxEncodedLen(len(section)) < 0 {
			return Info{}, fmt.Errorf("snapshot section of %d bytes: %w", len(section), s2.ErrTooLarge)
		}
		record = encodeSection(record, section)
		if err := write(record); err != nil {
			return Info{}, err
		}
		_, _ = heads.Write(record[:sectionHeadBytes])
		count++
	}
	info.Start, info.End = src.Range()
	err := write(seal(nil, count, uint64(info.Start), uint64(info.End), heads.Sum64()))
	return info, err
}

// encodeSection returns a section's record, in buf's memory if it fits.
func encodeSection(buf, section []byte) []byte {
	room := sectionHeadBytes + s2.MaxEncodedLen(len(section))
	buf = slices.Grow(buf[:0], room)[:room]
	// Snappy's subset of s2 needs three bytes for every 64, which keeps within maxExpansion.
	stored := s2.EncodeSnappy(buf[sectionHeadBytes:], section)
	binary.BigEndian.PutUint64(buf, uint64(len(stored)))
	binary.BigEndian.PutUint64(buf[8:], xxhash.Sum64(stored))
	return buf[:sectionHeadBytes+len(stored)]
}
