package wal

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/proto"
)

// A reading is a Reader that remembers what it met.
type reading struct {
	Reader
	zxids  []proto.Zxid
	damage []error
}

func newReading(after proto.Zxid) *reading {
	r := new(reading)
	r.Last = after
	r.Visit = func(batch proto.Batch) error {
		for txn := range batch.All {
			r.zxids = append(r.zxids, txn.Zxid())
		}
		return nil
	}
	r.OnDamage = func(damage error) error {
		r.damage = append(r.damage, damage)
		return nil
	}
	return r
}

func (r *reading) want(t *testing.T, first, last proto.Zxid) {
	t.Helper()
	if len(r.zxids) != int(last-first+1) || len(r.damage) > 0 || first <= last && r.zxids[0] != first || !slices.IsSorted(r.zxids) {
		t.Fatalf("read %v with %v, want %v to %v", r.zxids, r.damage, first, last)
	}
}

func TestAReaderStartsAtAnyZxid(t *testing.T) {
	dir, l := writeGroups(40, 400)
	for after := Oldest; after <= 40; after++ {
		r := newReading(after)
		check(r.Read(dir))
		r.want(t, max(after, 0)+1, 40)
	}
	check(l.History().Purge(20))
	wantErr(t, newReading(2).Read(dir), ErrPurged)
	r := newReading(Oldest)
	check(r.Read(dir))
	r.want(t, max(r.zxids[0], 3), 40)
}

func TestAReaderFollowsAWriterWithoutFalseDamage(t *testing.T) {
	const last = 6000
	dir, l := create(disk.OS{}, t.TempDir(), Options{SegmentBytes: 64 << 10, NoSync: true})
	done := make(chan error)
	go func() {
		var err error
		for zxid := proto.Zxid(1); zxid < last && err == nil; zxid += 2 {
			err = l.Append(group(zxid, 2, filler(int(zxid%900))), zxid-1)
		}
		done <- errors.Join(err, l.Close())
	}()
	r := newReading(0)
	for writing := true; writing; {
		select {
		case err := <-done:
			check(err)
			writing = false
		default:
		}
		check(r.Read(dir))
	}
	r.want(t, 1, last)
}

func TestAReaderLosesOnlyTheDamagedEntryAndSaysWhere(t *testing.T) {
	dir, l := writeGroups(24, 500)
	check(l.Close())
	path := segmentPaths(dir)[2]
	for at := range must(disk.ReadFile(dir.FS, path, nil)) {
		flip := func(b []byte) []byte {
			b[at] ^= 0x10
			return b
		}
		edit(dir, path, flip)
		r := newReading(Oldest)
		check(r.Read(dir))
		if len(r.zxids) != 22 || len(r.damage) != 1 || !strings.Contains(r.damage[0].Error(), path+", byte ") {
			t.Fatalf("byte %d: read %v with %v", at, r.zxids, r.damage)
		}
		edit(dir, path, flip)
	}
}

func TestAReaderReportsMissingSegments(t *testing.T) {
	for _, fromEnd := range []int{1, 3} {
		dir, _ := writeGroups(40, 400)
		paths := segmentPaths(dir)
		check(dir.FS.Remove(paths[len(paths)-fromEnd]))
		r := newReading(Oldest)
		if check(r.Read(dir)); len(r.damage) != 1 || len(r.zxids) < 30 {
			t.Errorf("read %v with %v", r.zxids, r.damage)
		}
	}
}

func FuzzReadFile(f *testing.F) {
	dir, l := writeGroups(6, 1000)
	check(l.Close())
	f.Add(must(disk.ReadFile(dir.FS, dir.segmentPath(2), nil)), true)
	f.Fuzz(func(t *testing.T, data []byte, correct bool) {
		data = bytes.Clone(data)
		for rest := data; correct && len(rest) > 0; {
			rest = reseal(rest)
		}
		check(disk.WriteFile(dir.FS, "/copy", data))
		r := newReading(Oldest)
		err := r.ReadFile(dir.FS, "/copy")
		if err != nil && !errors.Is(err, disk.ErrVersion) && !errors.Is(err, disk.ErrForeign) || !slices.IsSorted(r.zxids) {
			t.Fatalf("read %v: %v", r.zxids, err)
		}
	})
}
