package wal

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/disk/twin"
	"github.com/paddock-zk/paddock/proto"
)

// writeRandom writes one seeded history, reopening the log now and then, and returns its transactions.
func writeRandom(dir Dir, l *Log, opts Options, groups, maxBody int) (_ *Log, txns []byte) {
	r := rand.New(rand.NewPCG(1, 2))
	next := proto.Zxid(1)
	for range groups {
		var batches []proto.Batch
		for range 1 + r.IntN(3) {
			if r.IntN(20) == 0 {
				next = proto.MakeZxid(next.Epoch()+1, 1)
			}
			b := group(next, 1+r.IntN(3), filler(r.IntN(1+maxBody>>r.IntN(12))))[0]
			batches, txns, next = append(batches, b), append(txns, b.Bytes...), b.Last+1
		}
		check(l.Append(batches, batches[0].First))
		switch r.IntN(30) {
		case 0:
			check(l.Close())
			l = must(Open(must(Scan(dir)), opts))
		case 1, 2, 3:
			check(l.Mark(next - 1))
		case 4, 5, 6:
			check(l.Sync())
		}
	}
	return l, txns
}

func TestTheLibraryAndItsStandInWriteTheSameFiles(t *testing.T) {
	for _, c := range []struct {
		segmentBytes    int64
		groups, maxBody int
	}{{1, 20, 100}, {1000, 150, 500}, {600 << 10, 100, 400 << 10}} {
		var files [2]map[string][]byte
		for i, fs := range []disk.FS{disk.OS{}, twin.New(1)} {
			opts := Options{SegmentBytes: c.segmentBytes}
			dir, l := create(fs, t.TempDir(), opts)
			l, want := writeRandom(dir, l, opts, c.groups, c.maxBody)
			if _, standIn := l.appender.(*fsAppender); standIn != (i == 1) {
				t.Fatalf("%T is written by %T", fs, l.appender)
			}
			check(l.Close())
			if _, got, err := readAll(dir, 0); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("%T: read back %d bytes of %d: %v", fs, len(got), len(want), err)
			}
			files[i] = map[string][]byte{}
			for _, name := range must(fs.List(dir.Path)) {
				files[i][name] = must(disk.ReadFile(fs, filepath.Join(dir.Path, name), nil))
			}
		}
		if !maps.EqualFunc(files[0], files[1], bytes.Equal) || len(files[0]) < 10 {
			t.Errorf("%+v: the library's %d files differ from the stand-in's %d", c, len(files[0]), len(files[1]))
		}
	}
}

// Logs written by any release must stay readable.
func TestTheFormatIsFixed(t *testing.T) {
	dir, l := create(twin.New(1), "/log", Options{NoSync: true})
	check(l.Append(group(1, 1, []byte("hi")), 1))
	const want = "66" + "50444b4c00000001" + "5eed5eed12345678" + "0000000000000002" + "0000000000000001" +
		"0000000000000000" + "0000000000000001" + "f00ec760bd82f27e" + "c6f931ff468224b5" +
		"00000022" + "0000000000000000000000000000000000000001000000000000000000000005" + "6869"
	if got := hex.EncodeToString(must(disk.ReadFile(dir.FS, "/log/00000000000000000002", nil))); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestATransactionLargerThanASegmentReadsBack(t *testing.T) {
	dir, l := create(disk.OS{}, t.TempDir(), Options{})
	huge := group(1, 1, filler(defaultSegmentBytes+1))
	check(l.Append(huge, 0), l.Close())
	if _, got, err := readAll(dir, 0); err != nil || !bytes.Equal(got, huge[0].Bytes) {
		t.Fatalf("read back %d bytes: %v", len(got), err)
	}
}

func TestTheAppenderIsReopenedBetweenSegments(t *testing.T) {
	dir, l := create(disk.OS{}, t.TempDir(), Options{SegmentBytes: 1})
	first := l.appender
	l.segments = segmentsPerAppender - 1
	for zxid := range proto.Zxid(4) {
		check(l.Append(group(zxid+1, 1, nil), 0))
	}
	if l.appender == first {
		t.Error("the appender was kept")
	}
	check(l.Close())
	if _, got, err := readAll(dir, 0); err != nil || !bytes.Equal(got, group(1, 4, nil)[0].Bytes) {
		t.Fatalf("read back %d bytes: %v", len(got), err)
	}
}

func TestReadStartsAtAnyZxid(t *testing.T) {
	dir, _ := writeGroups(40, 400)
	for after := range proto.Zxid(42) {
		_, got, err := readAll(dir, after)
		if err != nil || !bytes.Equal(got, group(after+1, int(40-after), filler(4))[0].Bytes) {
			t.Fatalf("after %v: read %d bytes: %v", after, len(got), err)
		}
	}
}

func TestTheCommitMark(t *testing.T) {
	dir, l := writeGroups(4, 0)
	for _, step := range []struct {
		mark, want proto.Zxid
		writes     bool
	}{{0, 2, true}, {2, 2, false}, {3, 3, true}, {99, 4, true}, {99, 4, false}} {
		before := dir.FS.(*twin.FS).Ops()
		check(l.Mark(step.mark))
		wrote := dir.FS.(*twin.FS).Ops() > before
		if got := must(Scan(dir)).Committed; got != step.want || wrote != step.writes {
			t.Errorf("%+v: the mark is %v, and wrote is %v", step, got, wrote)
		}
	}
}

func TestAFailureIsFinal(t *testing.T) {
	for op := 1; op <= 2; op++ {
		dir, l := writeGroups(4, 0)
		fs := dir.FS.(*twin.FS)
		fs.FailAt(fs.Ops()+op, syscall.ENOSPC)
		_ = l.Append(group(5, 1, nil), 0)
		for _, err := range []error{l.Sync(), l.Append(group(6, 1, nil), 0), l.Mark(5), l.SyncThrough(5), l.Close()} {
			wantErr(t, err, ErrFailed)
			wantErr(t, err, syscall.ENOSPC)
		}
		wantErr(t, l.Sync(), ErrClosed)
	}
}

func TestAppendRefusesWhatCouldNotBeReadBack(t *testing.T) {
	for name, batches := range map[string][]proto.Batch{
		"gap":       group(6, 1, nil),
		"repeat":    group(4, 1, nil),
		"inner gap": slices.Concat(group(5, 1, nil), group(7, 1, nil)),
		"cut short": {{First: 5, Last: 5, Bytes: group(5, 1, nil)[0].Bytes[:20]}},
	} {
		dir, l := writeGroups(4, 0)
		wantErr(t, l.Append(batches, 0), proto.ErrMalformed)
		if c, _, err := readAll(dir, 0); err != nil || c.Last != 4 {
			t.Errorf("%s: the log was harmed: %v", name, err)
		}
	}
}

func TestNoSyncLosesOnlyTheEnd(t *testing.T) {
	lost := false
	for seed := range uint64(100) {
		dir, l := create(twin.New(seed), "/log", Options{NoSync: true, SegmentBytes: 8000})
		for zxid := proto.Zxid(1); zxid <= 30; zxid++ {
			check(l.Append(group(zxid, 1, filler(300)), zxid-1), l.Sync(), l.Mark(zxid))
			if zxid == 25 {
				check(l.SyncThrough(zxid))
			}
		}
		if l.SyncThrough(25) != nil {
			t.Fatal("zxid 25 is no longer durable")
		}
		c, _, err := readAll(crash(dir), 0)
		if err != nil || c.Last < 25 {
			t.Fatalf("seed %d: %+v, %v", seed, c, err)
		}
		lost = lost || c.Last < 30
	}
	if !lost {
		t.Error("nothing was ever lost, so NoSync synced")
	}
}

func TestPurgeKeepsWhatIsNeeded(t *testing.T) {
	dir, l := writeGroups(40, 400)
	edit(dir, segmentPaths(dir)[2], func(b []byte) []byte { return b[:10] }) // Old damage is no obstacle.
	h := l.History()
	for zxid := proto.Zxid(20); zxid <= 50; zxid++ {
		check(h.Purge(zxid))
		c, _, err := readAll(dir, zxid)
		if err != nil || c.Last != 40 {
			t.Fatalf("after a purge to %v: %v", zxid, err)
		}
		wantErr(t, c.Read(min(zxid, 36)-7, nil), ErrPurged) // A segment holds six, and the last closed one stays.
	}
}

func TestAppendAllocatesNothingOfItsOwn(t *testing.T) {
	_, l := create(twin.New(1), "/log", Options{NoSync: true, SegmentBytes: 1 << 40})
	l.appender = discard{}
	batches := group(1, 100, filler(100))
	if allocs := testing.AllocsPerRun(100, func() { l.last = 0; _ = l.Append(batches, 0) }); allocs > 0 || l.err != nil {
		t.Errorf("%v allocations, %v", allocs, l.err)
	}
}

type discard struct{ appender }

func (discard) Write(uint64, []byte) error { return nil }

func BenchmarkAppend(b *testing.B) {
	for _, c := range []struct {
		txns, body int
		noSync     bool
	}{{1, 164, false}, {100, 164, false}, {2000, 164, false}, {2000, 164, true}, {4, 1 << 20, false}, {4, 1 << 20, true}} {
		b.Run(fmt.Sprintf("txns=%d/body=%d/noSync=%v", c.txns, c.body, c.noSync), func(b *testing.B) {
			_, l := create(disk.OS{}, b.TempDir(), Options{NoSync: c.noSync})
			batches, zxid := group(1, c.txns, filler(c.body)), proto.Zxid(0)
			b.SetBytes(int64(len(batches[0].Bytes)))
			b.ReportAllocs()
			for b.Loop() {
				for txn := range batches[0].All {
					zxid++
					(&proto.TxnHeader{Zxid: zxid}).Append(txn[:0])
				}
				check(l.Append(batches, zxid), l.Sync())
			}
			b.ReportMetric(float64(zxid)/b.Elapsed().Seconds(), "txns/s")
			check(l.Close())
		})
	}
}
