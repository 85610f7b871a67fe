// Package disk is the one door to the file system, so that everything above it can be run against
// a disk that crashes (package twin).
//
// Code above assumes no more than this:
//   - A file's bytes and size are durable once File.Sync returns. Until then any subset of the
//     sectors written may survive a power cut. A sector is never half written.
//   - A name is durable once SyncDir of its directory returns. Until then any subset of the
//     directory's changes may survive. A rename is never half done.
//   - After a failed Sync the unsynced bytes may be readable and yet never reach the disk.
package disk

import (
	"errors"
	"io"
)

// The ways in which stored data can be unusable. Failures of the disk itself keep their errno.
var (
	ErrCorrupt = errors.New("damaged data")
	ErrVersion = errors.New("unknown format version")
	ErrForeign = errors.New("data of another server")
	ErrLocked  = errors.New("locked by another process")
)

// An FS is a file system. It is safe for concurrent use, and what it creates is private to its owner.
type FS interface {
	// Open opens a file for reading.
	Open(name string) (File, error)
	// Edit opens an existing file for reading and writing.
	Edit(name string) (File, error)
	// Create is Edit for a file that it creates or empties.
	Create(name string) (File, error)
	Remove(name string) error
	// Rename replaces any file of the new name. A server moves only files, and only within their directory.
	Rename(from, to string) error
	Mkdir(dir string) error
	// List returns the names in a directory, sorted.
	List(dir string) ([]string, error)
	SyncDir(dir string) error
	// Lock creates the file if need be and holds it until Close or the end of the process.
	// It fails with ErrLocked rather than wait.
	Lock(name string) (io.Closer, error)
	// Space measures the file system that holds dir.
	Space(dir string) (Space, error)
	// Evict hints that a file will not be read soon, so that its memory can be used again.
	Evict(name string)
}

// A File is an open file.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	// Sync makes the bytes and the size durable.
	Sync() error
}

// Space is the size of a file system, and how much of it this process may still use.
type Space struct {
	TotalBytes, FreeBytes int64
}
