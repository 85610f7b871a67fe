package rig

import (
	"path/filepath"
	"strings"

	"github.com/paddock-zk/paddock/disk"
)

// A Change is a write to a file, or a sync of it.
type Change struct {
	Path   string
	Sync   bool
	Bytes  []byte
	Offset int64
}

// ToLog reports whether the file is a segment of the transaction log.
func (c Change) ToLog() bool { return strings.Trim(filepath.Base(c.Path), "0123456789") == "" }

// ToSnapshot reports whether the file is a snapshot.
func (c Change) ToSnapshot() bool { return strings.Contains(c.Path, "/snapshots-") }

// A Tap is a file system whose changes a test can observe and hold up.
type Tap struct {
	disk.FS
	// Around must call do once, and return its error.
	Around func(c Change, do func() error) error
}

func (t Tap) Edit(name string) (disk.File, error)   { return t.open(t.FS.Edit, name) }
func (t Tap) Create(name string) (disk.File, error) { return t.open(t.FS.Create, name) }

func (t Tap) open(open func(string) (disk.File, error), name string) (disk.File, error) {
	f, err := open(name)
	if err != nil {
		return nil, err
	}
	return tappedFile{f, t, name}, nil
}

type tappedFile struct {
	disk.File
	tap  Tap
	path string
}

func (f tappedFile) WriteAt(buf []byte, offset int64) (n int, err error) {
	err = f.tap.Around(Change{Path: f.path, Bytes: buf, Offset: offset}, func() (err error) {
		n, err = f.File.WriteAt(buf, offset)
		return err
	})
	return n, err
}

func (f tappedFile) Sync() error { return f.tap.Around(Change{Path: f.path, Sync: true}, f.File.Sync) }
