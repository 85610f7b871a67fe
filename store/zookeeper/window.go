package zookeeper

import (
	"errors"
	"io"
	"slices"

	"github.com/paddock-zk/paddock/disk"
)

const windowBytes = 1 << 20

// A window reads a file at any offset, through a buffer that suits reading it in order.
type window struct {
	file disk.File
	size int64
	buf  []byte
	at   int64 // the offset of buf
	err  error
}

// from returns the bytes from offset on that are at hand, which are valid until the next call. They are
// fewer than n only if the file ends first or cannot be read.
func (w *window) from(offset, n int64) []byte {
	if offset >= w.at && offset+n <= w.at+int64(len(w.buf)) {
		return w.buf[offset-w.at:]
	}
	if offset+n > w.size || w.err != nil {
		return nil
	}
	n = min(max(n, windowBytes), w.size-offset)
	w.buf, w.at = slices.Grow(w.buf[:0], int(n))[:n], offset
	read, err := w.file.ReadAt(w.buf, offset)
	if w.buf = w.buf[:read]; !errors.Is(err, io.EOF) {
		w.err = err
	}
	return w.buf
}

// refresh forgets what was read, for a file that is being written.
func (w *window) refresh() {
	if w.buf = w.buf[:0]; w.err == nil {
		w.size, w.err = w.file.Size()
	}
}
