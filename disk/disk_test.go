package disk_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/disk/twin"
)

func wantErr(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

// The twin proves nothing unless it behaves as the real disk does.
func TestTheDiskAndItsTwinAgree(t *testing.T) {
	for name, fsys := range map[string]disk.FS{"os": disk.OS{}, "twin": twin.New(1)} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "a", "b")
			a, b := filepath.Join(dir, "a"), filepath.Join(dir, "b")
			wantErr(t, fsys.Mkdir(dir), fs.ErrNotExist)
			wantErr(t, disk.MkdirAll(fsys, dir), nil)
			wantErr(t, disk.MkdirAll(fsys, dir), nil)
			wantErr(t, fsys.Mkdir(dir), fs.ErrExist)
			_, err := fsys.Edit(a)
			wantErr(t, err, fs.ErrNotExist)
			wantErr(t, fsys.Remove(a), fs.ErrNotExist)

			wantErr(t, disk.WriteFile(fsys, a, []byte("hello")), nil)
			wantErr(t, disk.WriteFile(fsys, b, []byte("replaced")), nil)
			f, err := fsys.Edit(a)
			wantErr(t, err, nil)
			wantErr(t, f.Truncate(2), nil)
			_, err = f.WriteAt([]byte("!"), 4)
			wantErr(t, errors.Join(err, f.Sync(), fsys.Rename(a, b)), nil)
			if err := disk.ReadAt(f, b, make([]byte, 6), 0); err == nil {
				t.Error("read past the end")
			}
			wantErr(t, f.Close(), nil)
			if got, err := disk.ReadFile(fsys, b, nil); err != nil || string(got) != "he\x00\x00!" {
				t.Errorf("read %q, %v", got, err)
			}
			_, err = fsys.List(b)
			wantErr(t, err, syscall.ENOTDIR)

			lock, err := fsys.Lock(a)
			wantErr(t, err, nil)
			_, err = fsys.Lock(a)
			wantErr(t, err, disk.ErrLocked)
			wantErr(t, lock.Close(), nil)
			lock, err = fsys.Lock(a)
			wantErr(t, err, nil)
			wantErr(t, lock.Close(), nil)

			if names, err := fsys.List(dir); err != nil || !slices.Equal(names, []string{"a", "b"}) {
				t.Errorf("listed %q, %v", names, err)
			}
			if space, err := fsys.Space(dir); err != nil || space.FreeBytes <= 0 || space.FreeBytes > space.TotalBytes {
				t.Errorf("space is %+v, %v", space, err)
			}
		})
	}
}

func TestFilesArePrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "dir")
	file := filepath.Join(dir, "file")
	wantErr(t, errors.Join(disk.MkdirAll(disk.OS{}, dir), disk.WriteFile(disk.OS{}, file, nil)), nil)
	for _, path := range []string{dir, file} {
		info, err := os.Stat(path)
		wantErr(t, err, nil)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
}

func TestWriteFileIsAtomicAndDurable(t *testing.T) {
	for seed := range uint64(400) {
		fsys := twin.New(seed)
		wantErr(t, disk.WriteFile(fsys, "/f", []byte("old")), nil)
		fsys.CutPowerAt(fsys.Ops() + 1 + int(seed%8))
		writeErr := disk.WriteFile(fsys, "/f", []byte("newer"))
		got, err := disk.ReadFile(fsys.Crash(), "/f", nil)
		if err != nil || string(got) != "newer" && (writeErr == nil || string(got) != "old") {
			t.Fatalf("seed %d: the write gave %v, and left %q, %v", seed, writeErr, got, err)
		}
	}
}

func TestMkdirAllFinishesWhatAKilledCallBegan(t *testing.T) {
	for seed := range uint64(200) {
		fsys := twin.New(seed)
		fsys.CutPowerAt(1 + int(seed%10))
		_ = disk.MkdirAll(fsys, "/a/b/c")
		fsys = fsys.Kill()
		wantErr(t, disk.MkdirAll(fsys, "/a/b/c"), nil)
		_, err := fsys.Crash().List("/a/b/c")
		wantErr(t, err, nil)
	}
}
