package inspect

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"github.com/paddock-zk/paddock/disk"
)

// An inheritingFS gives what root creates the owner of the folder that it lies in. It would otherwise be
// closed to the server, which runs as another user.
type inheritingFS struct{ disk.FS }

func (fs inheritingFS) Mkdir(dir string) error {
	if err := fs.FS.Mkdir(dir); err != nil {
		return err
	}
	return inherit(dir)
}

func (fs inheritingFS) Create(name string) (disk.File, error) { return inheriting(name, fs.FS.Create) }
func (fs inheritingFS) Lock(name string) (io.Closer, error)   { return inheriting(name, fs.FS.Lock) }

func inheriting[File io.Closer](name string, open func(string) (File, error)) (none File, _ error) {
	if info, err := os.Lstat(name); err == nil && !info.Mode().IsRegular() { // the server's user may have left a link
		return none, &os.PathError{Op: "create", Path: name, Err: errors.New("it is there, and is no regular file")}
	}
	f, err := open(name)
	if err != nil {
		return none, err
	}
	if err := inherit(name); err != nil {
		return none, errors.Join(err, f.Close())
	}
	return f, nil
}

func inherit(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	parent, err := os.Stat(filepath.Dir(path))
	if err != nil {
		return err
	}
	owner := parent.Sys().(*syscall.Stat_t)
	return os.Lchown(path, int(owner.Uid), int(owner.Gid))
}
