package disk

import (
	"errors"
	"io/fs"
)

// Touch creates an empty file. Its name is durable once its directory has been synced.
func Touch(fsys FS, name string) error {
	f, err := fsys.Create(name)
	if err != nil {
		return err
	}
	return f.Close()
}

// RemoveIfThere removes a file that need not exist, and reports whether it did.
func RemoveIfThere(fsys FS, name string) (bool, error) {
	err := fsys.Remove(name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}
