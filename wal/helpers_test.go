package wal

import (
	"bytes"
	"errors"
	"testing"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/disk/twin"
	"github.com/paddock-zk/paddock/proto"
)

const testID = 0x5eed5eed12345678

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(errs ...error) {
	if err := errors.Join(errs...); err != nil {
		panic(err)
	}
}

func wantErr(t testing.TB, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

// group returns count transactions from zxid first, each with this body.
func group(first proto.Zxid, count int, body []byte) []proto.Batch {
	var b proto.Batch
	for zxid := first; zxid < first+proto.Zxid(count); zxid++ {
		b.Add(append((&proto.TxnHeader{Zxid: zxid, Op: proto.OpSetData}).Append(nil), body...))
	}
	return []proto.Batch{b}
}

func filler(size int) []byte { return bytes.Repeat([]byte{'x'}, size) }

func create(fs disk.FS, path string, opts Options) (Dir, *Log) {
	dir := Dir{fs, path, testID}
	check(disk.MkdirAll(fs, path), Create(dir, 0))
	return dir, must(Open(must(Scan(dir)), opts))
}

// writeGroups logs and syncs zxids 1 to last, two to a group, on a new twin.
func writeGroups(last proto.Zxid, segmentBytes int64) (Dir, *Log) {
	dir, l := create(twin.New(1), "/log", Options{SegmentBytes: segmentBytes})
	for zxid := proto.Zxid(1); zxid < last; zxid += 2 {
		check(l.Append(group(zxid, 2, filler(4)), zxid-1), l.Sync())
	}
	return dir, l
}

func crash(dir Dir) Dir {
	dir.FS = dir.FS.(*twin.FS).Crash()
	return dir
}

// readAll returns the log's end, and the bytes of all transactions above after.
func readAll(dir Dir, after proto.Zxid) (c *Contents, txns []byte, err error) {
	if c, err = Scan(dir); err == nil {
		err = c.Read(after, func(b proto.Batch) error {
			txns = append(txns, b.Bytes...)
			return nil
		})
	}
	return c, txns, err
}

func segmentPaths(dir Dir) (paths []string) {
	segments, _, err := dir.list()
	check(err)
	for _, index := range segments {
		paths = append(paths, dir.segmentPath(index))
	}
	return paths
}

func edit(dir Dir, path string, change func([]byte) []byte) {
	check(disk.WriteFile(dir.FS, path, change(must(disk.ReadFile(dir.FS, path, nil)))))
}
