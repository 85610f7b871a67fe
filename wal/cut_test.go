package wal

import (
	"bytes"
	"fmt"
	"slices"
	"syscall"
	"testing"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/disk/twin"
	"github.com/paddock-zk/paddock/proto"
)

// uncommitted logs zxids 1 to 20, two to a group and six to a segment. Only the last entry says
// that any are committed: those through 4.
func uncommitted(fs disk.FS, path string) (Dir, *Log) {
	dir, l := create(fs, path, Options{SegmentBytes: 400})
	for zxid := proto.Zxid(1); zxid < 20; zxid += 2 {
		check(l.Append(group(zxid, 2, filler(4)), 4*(zxid/19)), l.Sync())
	}
	return dir, l
}

func through(last proto.Zxid) []byte { return group(1, int(last), filler(4))[0].Bytes }

func TestCutAtEveryZxid(t *testing.T) {
	next := group(proto.MakeZxid(1, 1), 9, filler(40))
	for last := proto.Zxid(4); last <= 20; last++ {
		fs := disk.FS(twin.New(uint64(last)))
		if last%8 == 3 {
			fs = disk.OS{}
		}
		dir, l := uncommitted(fs, t.TempDir())
		must(l.ReadAfter(0)) // It fills the cache of extents, which Cut must drop.
		check(l.Cut(last))
		if c := must(Scan(dir)); c.Last != last || c.Committed != 4 || must(l.ReadAfter(99)).Prev != last {
			t.Fatalf("a cut at %v left %+v", last, c)
		}
		for txn := range next[0].All {
			var one proto.Batch
			one.Add(txn)
			check(l.Append([]proto.Batch{one}, 0))
		}
		check(l.History().Purge(last))
		if got := readOn(l, last); !bytes.Equal(got, next[0].Bytes) {
			t.Errorf("after a cut at %v, read %d new bytes", last, len(got))
		}
		check(l.Close())
		if _, got, err := readAll(dir, last); err != nil || !bytes.Equal(got, next[0].Bytes) {
			t.Errorf("after a cut at %v, recovered %d new bytes: %v", last, len(got), err)
		}
	}
}

func TestCutToTheStartOfTheLog(t *testing.T) {
	start := proto.MakeZxid(3, 0)
	dir := Dir{twin.New(1), "/", testID}
	check(Create(dir, start))
	l := must(Open(must(Scan(dir)), Options{}))
	check(l.Append(group(start+1, 3, nil), 0), l.Cut(start))
	if c, got, err := readAll(crash(dir), start); err != nil || c.Last != start || len(got) > 0 {
		t.Errorf("%+v, %v", c, err)
	}
}

func TestARefusedCutHarmsNothing(t *testing.T) {
	dir, l := uncommitted(twin.New(1), "/log")
	later := group(proto.MakeZxid(2, 1), 1, nil)
	check(l.Append(later, 0))
	for _, last := range []proto.Zxid{3, 21, proto.MakeZxid(2, 0), proto.MakeZxid(2, 2)} {
		if l.Cut(last) == nil {
			t.Errorf("cut at %v", last)
		}
	}
	check(l.Close())
	if _, got, err := readAll(dir, 0); err != nil || !bytes.Equal(got, slices.Concat(through(20), later[0].Bytes)) {
		t.Errorf("read %d bytes: %v", len(got), err)
	}
}

// Each fault ends the process. Then either the power fails, or it does so at each step of the next start.
func TestAFaultAtEachOperationOfCutLeavesAPrefix(t *testing.T) {
	for name, strike := range map[string]func(*twin.FS, int){
		"power cut": (*twin.FS).CutPowerAt,
		"EIO":       func(fs *twin.FS, op int) { fs.FailAt(op, syscall.EIO) },
	} {
		for _, last := range []proto.Zxid{5, 6, 8, 19} {
			for op, struck := 1, true; struck; op++ {
				for trial := range 100 {
					fs, restartOps := twin.New(uint64(op<<8|trial)), trial%20
					dir, l := uncommitted(fs, "/log")
					at := fs.Ops() + op
					strike(fs, at)
					cutErr := l.Cut(last)
					struck = fs.Ops() >= at
					fs = fs.Kill()
					dir.FS = fs
					fs.CutPowerAt(1 + restartOps)
					if c, err := Scan(dir); err == nil {
						_, _ = Open(c, Options{})
					}
					c, got, err := readAll(crash(dir), 0)
					where := fmt.Sprintf("%s at operation %d of a cut at %v, and %d into the restart", name, op, last, restartOps)
					if err != nil || c.Last < last || !bytes.Equal(got, through(c.Last)) {
						t.Fatalf("%s: %+v, %v", where, c, err)
					}
					if (cutErr == nil) == struck || cutErr == nil && c.Last != last {
						t.Fatalf("%s: it gave %v, and the log ends at %v", where, cutErr, c.Last)
					}
				}
			}
		}
	}
}
