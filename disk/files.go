package disk

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"syscall"
)

// TempSuffix ends the name of a file that is still being written.
const TempSuffix = ".tmp"

// IsAbsent reports whether an error means that nothing is at a path, or can be.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}

// ReadFile returns a file's bytes, in buf's memory if they fit.
func ReadFile(fsys FS, name string, buf []byte) ([]byte, error) {
	f, err := fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	size, err := f.Size()
	if err != nil {
		return nil, err
	}
	buf = slices.Grow(buf[:0], int(size))[:size]
	return buf, ReadAt(f, name, buf, 0)
}

// ReadAt fills buf from the named file. Unlike a bare io.EOF, its errors all name the file.
func ReadAt(f File, name string, buf []byte, offset int64) error {
	n, err := f.ReadAt(buf, offset)
	if n == len(buf) {
		return nil
	}
	if _, named := errors.AsType[*fs.PathError](err); named {
		return err
	}
	return &fs.PathError{Op: "read", Path: name, Err: err}
}

// WriteFile durably gives a file the contents data. After a crash it has those or its old ones.
func WriteFile(fsys FS, name string, data []byte) error {
	return Publish(fsys, name+TempSuffix, func(f File) (string, error) {
		_, err := f.WriteAt(data, 0)
		return name, err
	})
}

// Publish creates temp and has fill write it and choose its name in the same directory. The file
// gets that name only once it is whole and durable. A failure removes temp.
func Publish(fsys FS, temp string, fill func(File) (name string, err error)) error {
	f, err := fsys.Create(temp)
	if err != nil {
		return err
	}
	name, err := fill(f)
	if err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = fsys.Rename(temp, name)
	}
	if err != nil {
		_ = fsys.Remove(temp) // The first error is the cause, and the next attempt reuses the name.
		return err
	}
	return fsys.SyncDir(filepath.Dir(name))
}

// MkdirAll makes dir and its parents exist durably, even if an earlier call died half way.
func MkdirAll(fsys FS, dir string) error {
	dir = filepath.Clean(dir)
	parent := filepath.Dir(dir)
	if parent == dir {
		return nil
	}
	if err := MkdirAll(fsys, parent); err != nil {
		return err
	}
	err := fsys.Mkdir(dir)
	existed := errors.Is(err, fs.ErrExist)
	if err != nil && !existed {
		return err
	}
	err = fsys.SyncDir(parent)
	if existed && (errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.EINVAL)) {
		return nil // The parent is closed to us, so no earlier call made dir.
	}
	return err
}

// Steadily calls read until it succeeds or fails in the same way twice in a row. It serves readers of files that
// a server is changing, to whom a write or a purge in progress can look like damage.
func Steadily(read func() error) error {
	const maxTries = 8
	err := read()
	for tries := 1; err != nil && tries < maxTries; tries++ {
		before := err
		if err = read(); err != nil && err.Error() == before.Error() {
			break
		}
	}
	return err
}
