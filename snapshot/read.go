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
	record, section []byte // as stored, head included; expanded
}

// Load passes each section to load, from as many goroutines as workers. A section is valid only
// during the call. The file is read in order by the caller's goroutine, which with one worker does
// everything, so that even a failure takes the same file operations every time.
// If load refuses a section, the error is disk.ErrCorrupt.
func (r *Reader) Load(ctx context.Context, workers int, load func(section []byte) error) error {
	idle := make(chan *job, workers+1)
	if workers == 1 {
		idle <- new(job)
		return r.readSections(ctx, idle, func(j *job) error {
			idle <- j
			return r.decode(j, load)
		})
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(workers)
	for range cap(idle) {
		idle <- new(job)
	}
	readErr := r.readSections(ctx, idle, func(j *job) error {
		group.Go(func() error {
			defer func() { idle <- j }()
			return r.decode(j, load)
		})
		return nil
	})
	return cmp.Or(group.Wait(), readErr)
}

func (r *Reader) readSections(ctx context.Context, idle <-chan *job, start func(*job) error) error {
	for c := r.newCursor(); ; {
		if err := ctx.Err(); err != nil {
			return err
		}
		j := <-idle
		if ok, err := c.next(j); !ok {
			return err
		}
		if err := start(j); err != nil {
			return err
		}
	}
}

// A cursor walks through the sections.
type cursor struct {
	*Reader
	offset int64
	seen   uint64
	heads  *xxhash.Digest
}

func (r *Reader) newCursor() *cursor {
	return &cursor{Reader: r, offset: headerBytes, heads: xxhash.New()}
}

// next reads a section into j. After the last it checks them all against the end record.
func (c *cursor) next(j *job) (ok bool, err error) {
	limit := c.Bytes - endBytes
	if c.offset >= limit {
		if c.seen != c.count || c.heads.Sum64() != c.headsSum {
			return false, c.corrupt(limit, "the sections are not those that the end record lists")
		}
		return false, nil
	}
	head := slices.Grow(j.record[:0], sectionHeadBytes)[:sectionHeadBytes]
	if err := disk.ReadAt(c.file, c.path, head, c.offset); err != nil {
		return false, err
	}
	size := int64(binary.BigEndian.Uint64(head))
	if size < 0 || size > limit-c.offset-sectionHeadBytes {
		return false, c.corrupt(c.offset, "a section runs past the end of the file")
	}
	_, _ = c.heads.Write(head)
	j.offset, j.record = c.offset, slices.Grow(head, int(size))[:sectionHeadBytes+size]
	c.offset, c.seen = c.offset+int64(len(j.record)), c.seen+1
	err = disk.ReadAt(c.file, c.path, j.record[sectionHeadBytes:], j.offset+sectionHeadBytes)
	return err == nil, err
}

func (r *Reader) checkSum(j *job) error {
	if xxhash.Sum64(j.record[sectionHeadBytes:]) != binary.BigEndian.Uint64(j.record[8:]) {
		return r.corrupt(j.offset, "bad checksum in a section")
	}
	return nil
}

func (r *Reader) decode(j *job, load func([]byte) error) error {
	if err := r.checkSum(j); err != nil {
		return err
	}
	stored := j.record[sectionHeadBytes:]
	size, err := s2.DecodedLen(stored)
	if err != nil || size > maxExpansion*len(stored) {
		return r.corrupt(j.offset, "a section has an impossible length")
	}
	if j.section, err = s2.Decode(slices.Grow(j.section[:0], size), stored); err == nil {
		err = load(j.section)
	}
	if err != nil {
		return r.corrupt(j.offset, err.Error())
	}
	return nil
}
