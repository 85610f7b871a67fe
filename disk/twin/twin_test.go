package twin

import (
	"bytes"
	"errors"
	"maps"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock-zk/paddock/disk"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func sectors(letters string) (data []byte) {
	for _, letter := range []byte(letters) {
		data = append(data, bytes.Repeat([]byte{letter}, sectorBytes)...)
	}
	return data
}

// letters is the inverse of sectors, with _ for zeros.
func letters(fs *FS) (s string) {
	for sector := range slices.Chunk(must(disk.ReadFile(fs, "/f", nil)), sectorBytes) {
		s += string(max(sector[0], '_'))
	}
	return s
}

// overwrite leaves "abc" unsynced over a durable "x".
func overwrite(fs *FS) disk.File {
	must(0, disk.WriteFile(fs, "/f", sectors("x")))
	f := must(fs.Edit("/f"))
	must(f.WriteAt(sectors("abc"), 0))
	return f
}

func TestWhatSurvives(t *testing.T) {
	const anySubset = "a a__ a_c ab ab_ abc x x__ x_c xb xb_ xbc"
	for name, c := range map[string]struct {
		run  func(*FS) string
		want string
	}{
		"unsynced sectors": {func(fs *FS) string { overwrite(fs); return letters(fs.Crash()) }, anySubset},
		"synced sectors":   {func(fs *FS) string { must(0, overwrite(fs).Sync()); return letters(fs.Crash()) }, "abc"},
		"a kill":           {func(fs *FS) string { overwrite(fs); return letters(fs.Kill()) }, "abc"},
		"a kill, then a crash": {func(fs *FS) string {
			overwrite(fs)
			return letters(fs.Kill().Crash())
		}, anySubset},
		"an ignored sync": {func(fs *FS) string {
			f := overwrite(fs)
			fs.IgnoreSyncs()
			must(0, f.Sync())
			return letters(fs.Crash())
		}, anySubset},
		"a sync that is retried": {func(fs *FS) string {
			f := overwrite(fs)
			fs.FailAt(fs.Ops()+1, syscall.EIO)
			if !errors.Is(f.Sync(), syscall.EIO) || f.Sync() != nil || letters(fs) != "abc" {
				return "wrong before the crash"
			}
			return letters(fs.Crash())
		}, "a__ a_c ab_ abc x__ x_c xb_ xbc"},
		"unsynced names": {func(fs *FS) string {
			must(0, errors.Join(disk.WriteFile(fs, "/f", nil), fs.Rename("/f", "/g"), fs.Mkdir("/d")))
			return strings.Join(must(fs.Crash().List("/")), "")
		}, "df dg f g"},
	} {
		seen := map[string]bool{}
		for seed := range uint64(500) {
			got := c.run(New(seed))
			if seen[got] = true; got != c.run(New(seed)) {
				t.Fatalf("%s: seed %d does not replay", name, seed)
			}
		}
		if got := strings.Join(slices.Sorted(maps.Keys(seen)), " "); got != c.want {
			t.Errorf("%s: outcomes are %q, want %q", name, got, c.want)
		}
	}
}

func TestFaults(t *testing.T) {
	fs := New(1)
	f := must(fs.Create("/f"))
	fs.FailAt(2, syscall.EIO)
	if n, err := f.WriteAt(sectors("abc"), 0); !errors.Is(err, syscall.EIO) || int64(n) != must(f.Size()) || n == 0 {
		t.Errorf("a failed write stored %d bytes and gave %v", n, err)
	}
	fs.SetCapacity(2000)
	if n, err := f.WriteAt(sectors("abcd"), 0); !errors.Is(err, syscall.ENOSPC) || n != 2000 {
		t.Errorf("a write to a full disk stored %d bytes and gave %v", n, err)
	}
	fs.CutPowerAt(fs.Ops() + 2)
	if space := must(fs.Space("/")); space != (disk.Space{TotalBytes: 2000}) {
		t.Errorf("a full disk has %+v", space)
	}
	for range 2 {
		if err := f.Sync(); !errors.Is(err, ErrPowerOff) {
			t.Errorf("a sync without power gave %v", err)
		}
	}
}
