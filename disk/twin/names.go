package twin

import (
	"cmp"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/paddock-zk/paddock/disk"
)

// unlimitedBytes is the size that Space reports when no capacity is set.
const unlimitedBytes = 1 << 40

func (t *FS) findDir(path string) (*node, error) {
	n := t.root
	for name := range strings.FieldsFuncSeq(filepath.Join("/", path), func(r rune) bool { return r == '/' }) {
		if n = n.names[name]; n == nil {
			return nil, syscall.ENOENT
		}
		if !n.isDir() {
			return nil, syscall.ENOTDIR
		}
	}
	return n, nil
}

// inDir runs an operation on a directory.
func (t *FS) inDir(op, path string, run func(dir *node)) error {
	return t.do(op, path, func() error {
		dir, err := t.findDir(path)
		if err == nil {
			run(dir)
		}
		return err
	}, nil)
}

// onName runs an operation on a name in a directory.
func (t *FS) onName(op, path string, run func(dir *node, name string) error) error {
	return t.do(op, path, func() error {
		dir, err := t.findDir(filepath.Dir(path))
		if err != nil {
			return err
		}
		return run(dir, filepath.Base(path))
	}, nil)
}

// onFile runs an operation on a file, which it may first create.
func (t *FS) onFile(op, path string, create bool, run func(dir, file *node) error) error {
	return t.onName(op, path, func(dir *node, name string) error {
		if dir.names[name] == nil {
			if !create {
				return syscall.ENOENT
			}
			dir.link(link{to: name, node: &node{}})
		}
		if dir.names[name].isDir() {
			return syscall.EISDIR
		}
		return run(dir, dir.names[name])
	})
}

func (t *FS) open(name string, writable, create bool) (disk.File, error) {
	f := &file{fs: t, name: name, writable: writable}
	err := t.onFile("open", name, create, func(_, n *node) error {
		if f.node = n; create {
			n.truncate(0)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (t *FS) Open(name string) (disk.File, error)   { return t.open(name, false, false) }
func (t *FS) Edit(name string) (disk.File, error)   { return t.open(name, true, false) }
func (t *FS) Create(name string) (disk.File, error) { return t.open(name, true, true) }

func (t *FS) Remove(name string) error {
	return t.onFile("remove", name, false, func(dir, _ *node) error {
		dir.link(link{from: filepath.Base(name)})
		return nil
	})
}

func (t *FS) Rename(from, to string) error {
	return t.onFile("rename", from, false, func(dir, n *node) error {
		if filepath.Dir(from) != filepath.Dir(to) {
			return syscall.EXDEV
		}
		dir.link(link{from: filepath.Base(from), to: filepath.Base(to), node: n})
		return nil
	})
}

func (t *FS) Mkdir(path string) error {
	return t.onName("mkdir", path, func(dir *node, name string) error {
		if dir.names[name] != nil || name == "/" || name == "." {
			return syscall.EEXIST
		}
		dir.link(link{to: name, node: newDir()})
		return nil
	})
}

func (t *FS) List(path string) (names []string, err error) {
	err = t.inDir("list", path, func(dir *node) { names = slices.Sorted(maps.Keys(dir.names)) })
	return names, err
}

func (t *FS) SyncDir(path string) error { return t.inDir("sync", path, t.sync) }

func (t *FS) sync(n *node) {
	if !t.ignoreSyncs {
		n.flush(keepAll)
	}
}

func (t *FS) Space(path string) (space disk.Space, err error) {
	err = t.inDir("statfs", path, func(*node) {
		space.TotalBytes = cmp.Or(t.capacity, unlimitedBytes)
		space.FreeBytes = max(0, space.TotalBytes-t.root.usedBytes())
	})
	return space, err
}

func (t *FS) Lock(name string) (held io.Closer, err error) {
	err = t.onFile("lock", name, true, func(_, n *node) error {
		if t.locked[n] {
			return disk.ErrLocked
		}
		t.locked[n], held = true, lock{t, n}
		return nil
	})
	return held, err
}

type lock struct {
	fs   *FS
	node *node
}

func (l lock) Close() error {
	l.fs.mu.Lock()
	defer l.fs.mu.Unlock()
	delete(l.fs.locked, l.node)
	return nil
}

// Evict does nothing, and is no operation: it cannot change what a file holds.
func (t *FS) Evict(string) {}
