package twin

import (
	"io"
	"io/fs"
	"sync/atomic"
	"syscall"
)

type file struct {
	fs       *FS
	node     *node
	name     string
	writable bool
	closed   atomic.Bool
}

func (f *file) do(op string, writes bool, run func() error, partly func()) error {
	if f.closed.Load() || writes && !f.writable {
		return &fs.PathError{Op: op, Path: f.name, Err: syscall.EBADF}
	}
	return f.fs.do(op, f.name, run, partly)
}

func (f *file) ReadAt(buf []byte, offset int64) (n int, err error) {
	err = f.do("read", false, func() error {
		n = copy(buf, f.node.data[min(int(offset), len(f.node.data)):])
		return nil
	}, nil)
	if err == nil && n < len(buf) {
		err = io.EOF
	}
	return n, err
}

func (f *file) WriteAt(buf []byte, offset int64) (n int, err error) {
	write := func(count int) {
		n = count
		f.node.write(buf[:n], int(offset))
	}
	err = f.do("write", true, func() error {
		room := int64(len(buf))
		if f.fs.capacity > 0 {
			room = max(0, f.fs.capacity-f.fs.root.usedBytes()) + int64(len(f.node.data)) - offset
		}
		if write(min(len(buf), int(max(0, room)))); n < len(buf) {
			return syscall.ENOSPC
		}
		return nil
	}, func() { write(f.fs.rand.IntN(max(1, len(buf)))) })
	return n, err
}

func (f *file) Size() (size int64, err error) {
	err = f.do("stat", false, func() error {
		size = int64(len(f.node.data))
		return nil
	}, nil)
	return size, err
}

func (f *file) Truncate(size int64) error {
	return f.do("truncate", true, func() error {
		f.node.truncate(int(size))
		return nil
	}, nil)
}

func (f *file) Sync() error {
	return f.do("sync", false, func() error {
		f.fs.sync(f.node)
		return nil
	}, func() { f.node.flush(keepSome(f.fs.rand)) })
}

func (f *file) Close() error {
	if f.closed.Swap(true) {
		return &fs.PathError{Op: "close", Path: f.name, Err: fs.ErrClosed}
	}
	return nil
}
