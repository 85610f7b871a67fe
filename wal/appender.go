package wal

import (
	"errors"

	tidwall "github.com/tidwall/wal"

	"github.com/paddock-zk/paddock/disk"
)

// An appender frames entries into the newest segment. After an entry that brings the segment to its
// size, it syncs the segment and creates the next. It syncs no directory.
type appender interface {
	Write(index uint64, entry []byte) error
	Close() error
}

// openAppender continues a log whose newest segment, named for index, is empty.
func openAppender(dir Dir, index uint64, segmentBytes int64) (appender, error) {
	if _, real := dir.FS.(disk.OS); real {
		return tidwall.Open(dir.Path, &tidwall.Options{
			NoSync: true, AllowEmpty: true, SegmentSize: int(segmentBytes), SegmentCacheSize: 1,
			DirPerms: disk.DirMode, FilePerms: disk.FileMode,
		})
	}
	file, err := dir.FS.Edit(dir.segmentPath(index))
	return &fsAppender{dir: dir, segmentBytes: segmentBytes, file: file}, err
}

// An fsAppender stands in for tidwall/wal, which can only call the operating system, on any other
// file system. A test holds the two to the same bytes.
type fsAppender struct {
	dir          Dir
	segmentBytes int64
	file         disk.File
	end          int64
	frame        []byte
}

func (a *fsAppender) Write(index uint64, entry []byte) error {
	a.frame = appendFrame(a.frame[:0], entry)
	if _, err := a.file.WriteAt(a.frame, a.end); err != nil {
		return err
	}
	if a.end += int64(len(a.frame)); a.end < a.segmentBytes {
		return nil
	}
	if err := a.file.Sync(); err != nil {
		return err
	}
	next, err := a.dir.FS.Create(a.dir.segmentPath(index + 1))
	if err != nil {
		return err
	}
	err = a.file.Close()
	a.file, a.end = next, 0
	return err
}

func (a *fsAppender) Close() error { return errors.Join(a.file.Sync(), a.file.Close()) }
