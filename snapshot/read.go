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
	"golang.org/x/sync/errgroup"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/proto"
)

// A Reader is an open snapshot whose header and end record are intact.
type Reader struct {
	Info
	file            disk.File
	path            string
	count, headsSum uint64
}

// Open opens a snapshot file and reads its two ends.
func Open(fs disk.FS, path string) (*Reader, error) {
	f, err := fs.Open(path)
	if err != nil {
		return nil, err
	}
	r := &Reader{file: f, path: path}
	if err := r.readEnds(); err != nil {
		f.Close()
		return nil, err
	}
	return r, nil
}

// Close closes the file.
func (r *Reader) Close() error { return r.file.Close() }

func (r *Reader) corrupt(offset int64, what string) error {
	return fmt.Errorf("%s, byte %d: %w: %s", r.path, offset, disk.ErrCorrupt, what)
}

func (r *Reader) readSealed(offset int64, size int, name string) ([]byte, error) {
	if offset+int64(size) > r.Bytes {
		return nil, r.corrupt(r.Bytes, "the file is cut short")
	}
	record := make([]byte, size)
	if err := disk.ReadAt(r.file, r.path, record, offset); err != nil {
		return nil, err
	}
	if !isSealed(record) {
		return nil, r.corrupt(offset, "bad checksum in the "+name)
	}
	return record, nil
}

func (r *Reader) readEnds() (err error) {
	if r.Bytes, err = r.file.Size(); err != nil {
		return err
	}
	header, err := r.readSealed(0, headerBytes, "header")
	if err != nil {
		return err
	}
	fields := proto.NewReader(header)
	if string(fields.Take(len(magic))) != magic {
		return r.corrupt(0, "not a snapshot")
	}
	if v := fields.Int32(); v != version {
		return fmt.Errorf("%s: %w %d; run the release of Paddock that wrote it", r.path, disk.ErrVersion, v)
	}
	r.ID, r.Time = uint64(fields.Int64()), time.UnixMilli(fields.Int64())

	end, err := r.readSealed(max(headerBytes, r.Bytes-endBytes), endBytes, "end record")
	if err != nil {
		return err
	}
	fields = proto.NewReader(end)
	r.count, r.Start, r.End = uint64(fields.Int64()), proto.Zxid(fields.Int64()), proto.Zxid(fields.Int64())
	r.headsSum = uint64(fields.Int64())
	if r.Start < 0 || r.Start > r.End {
		return r.corrupt(r.Bytes-endBytes, fmt.Sprintf("impossible zxids %v to %v", r.Start, r.End))
	}
	return nil
}

// Verify checks that every section is intact and decompresses.
func (r *Reader) Verify(ctx context.Context) error {
	return r.Load(ctx, 1, func([]byte) error { return nil })
}

// A job is one section on its way to a worker. Jobs are reused, which bounds memory.
type job struct {
	offset          int64
	sum             uint64
	stored, section []byte
}

// Load passes each section to load, from as many goroutines as workers, and so in order if that is 1.
// A section is valid only during the call. The file is read in order by the caller's goroutine.
// If load refuses a section, the error is disk.ErrCorrupt.
func (r *Reader) Load(ctx context.Context, workers int, load func(section []byte) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	idle := make(chan *job, workers+1)
	for range cap(idle) {
		idle <- new(job)
	}
	readErr := r.readSections(ctx, idle, func(j *job) {
		group.Go(func() error {
			defer func() { idle <- j }()
			return r.decode(j, load)
		})
	})
	return cmp.Or(group.Wait(), readErr)
}

func (r *Reader) readSections(ctx context.Context, idle <-chan *job, start func(*job)) error {
	var count uint64
	heads, head := xxhash.New(), make([]byte, sectionHeadBytes)
	offset, limit := int64(headerBytes), r.Bytes-endBytes
	for ; offset < limit; count++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := disk.ReadAt(r.file, r.path, head, offset); err != nil {
			return err
		}
		size := int64(binary.BigEndian.Uint64(head))
		if size < 0 || size > limit-offset-sectionHeadBytes {
			return r.corrupt(offset, "a section runs past the end of the file")
		}
		_, _ = heads.Write(head)
		j := <-idle
		j.offset, j.sum = offset, binary.BigEndian.Uint64(head[8:])
		j.stored = slices.Grow(j.stored[:0], int(size))[:size]
		if err := disk.ReadAt(r.file, r.path, j.stored, offset+sectionHeadBytes); err != nil {
			return err
		}
		start(j)
		offset += sectionHeadBytes + size
	}
	if count != r.count || heads.Sum64() != r.headsSum {
		return r.corrupt(limit, "the sections are not those that the end record lists")
	}
	return nil
}

func (r *Reader) decode(j *job, load func([]byte) error) error {
	if xxhash.Sum64(j.stored) != j.sum {
		return r.corrupt(j.offset, "bad checksum in a section")
	}
	size, err := s2.DecodedLen(j.stored)
	if err != nil || size > maxExpansion*len(j.stored) {
		return r.corrupt(j.offset, "a section has an impossible length")
	}
	if j.section, err = s2.Decode(slices.Grow(j.section[:0], size), j.stored); err == nil {
		err = load(j.section)
	}
	if err != nil {
		return r.corrupt(j.offset, err.Error())
	}
	return nil
}
