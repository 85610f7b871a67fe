package snapshot

import (
	"io"

	"github.com/paddock-zk/paddock/disk"
)

// Copy returns the file's bytes, for another server. Each section is checked before it is passed on,
// so damage is found by the server that has it. The directory's id stays behind.
func (r *Reader) Copy() io.Reader {
	return &copier{cursor: r.newCursor(), rest: encodeHeader(0, r.Time)}
}

type copier struct {
	*cursor
	job  job
	rest []byte // checked, and not yet passed on
	err  error  // what follows rest
}

func (c *copier) Read(p []byte) (int, error) {
	if len(c.rest) == 0 && c.err == nil {
		c.rest, c.err = c.nextRecord()
	}
	if len(c.rest) == 0 {
		return 0, c.err
	}
	n := copy(p, c.rest)
	c.rest = c.rest[n:]
	return n, nil
}

func (c *copier) nextRecord() ([]byte, error) {
	ok, err := c.next(&c.job)
	if err != nil {
		return nil, err
	}
	if !ok {
		return seal(nil, c.count, uint64(c.Start), uint64(c.End), c.headsSum), io.EOF
	}
	if err := c.checkSum(&c.job); err != nil {
		return nil, err
	}
	return c.job.record, nil
}

// Adopt checks the two ends of the copy in f, and gives it this directory's id. The sync is left to
// the caller.
func Adopt(f disk.File, path string, id uint64) (Info, error) {
	r := Reader{file: f, path: path}
	if err := r.readEnds(); err != nil {
		return Info{}, err
	}
	r.ID = id
	_, err := f.WriteAt(encodeHeader(id, r.Time), 0)
	return r.Info, err
}
