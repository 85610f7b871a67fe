package wal

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/disk/twin"
	"github.com/paddock-zk/paddock/proto"
)

func joined(batches []proto.Batch) (txns []byte) {
	for _, b := range batches {
		txns = append(txns, b.Bytes...)
	}
	return txns
}

// readOn returns the bytes of all transactions above after.
func readOn(l *Log, after proto.Zxid) (txns []byte) {
	for r := must(l.ReadAfter(after)); len(r.Batches) > 0; r = must(l.ReadAfter(r.Batches[len(r.Batches)-1].Last)) {
		txns = append(txns, joined(r.Batches)...)
	}
	return txns
}

func TestReadAfterAgreesWithAModelBesideTheWriter(t *testing.T) {
	const count = 600
	r := rand.New(rand.NewPCG(1, 2))
	zxids, txns := []proto.Zxid{0}, []proto.Batch{{}}
	for range count {
		next := zxids[len(zxids)-1] + 1
		if r.IntN(10) == 0 {
			next = proto.MakeZxid(next.Epoch()+2, 1)
		}
		zxids, txns = append(zxids, next), append(txns, group(next, 1, filler(r.IntN(200)))...)
	}
	for _, fs := range []disk.FS{twin.New(1), disk.OS{}} {
		_, l := create(fs, t.TempDir(), Options{SegmentBytes: 3000})
		var appended, purged, reads atomic.Int64 // the first two are places in the model
		read := func(r *rand.Rand) {
			end := int(appended.Load())
			at := max(0, end-r.IntN(1+count>>r.IntN(10)))
			after := zxids[at]
			if at < count && zxids[at+1] > after+1 {
				after += proto.Zxid(r.Int64N(int64(zxids[at+1] - after)))
			}
			got, err := l.ReadAfter(after)
			if errors.Is(err, ErrPurged) && at < int(purged.Load()) {
				return
			}
			read, want := joined(got.Batches), joined(txns[at+1:])
			if err != nil || got.Prev != zxids[at] || !bytes.HasPrefix(want, read) || len(read) == 0 && at < end ||
				len(read) > 4000 || got.BehindBytes < int64(len(joined(txns[at+1:end+1]))) ||
				got.BehindBytes > 4*int64(len(want))+1000 {
				t.Errorf("%T, after %v: Prev %v, %d bytes of %d, %d behind: %v",
					fs, after, got.Prev, len(read), len(want), got.BehindBytes, err)
			}
		}
		var readers sync.WaitGroup
		for seed := range uint64(2) {
			readers.Go(func() {
				for r := rand.New(rand.NewPCG(seed, 0)); appended.Load() < count; runtime.Gosched() {
					read(r)
					reads.Add(1)
				}
			})
		}
		for at := 0; at < count; {
			next := min(count, at+1+r.IntN(4))
			check(l.Append(txns[at+1:next+1], 0))
			at = next
			switch r.IntN(12) {
			case 0:
				check(l.Mark(zxids[at]))
			case 1:
				purged.Store(max(purged.Load(), int64(at-r.IntN(200))))
				check(l.History().Purge(zxids[purged.Load()]))
			}
			for appended.Store(int64(at)); at < count && reads.Load() < int64(2*at); {
				runtime.Gosched()
			}
		}
		readers.Wait()
		_, err := l.ReadAfter(0)
		wantErr(t, err, ErrPurged)
		check(l.Close())
	}
}

func TestReadAfterDoesNotWaitForTheWriter(t *testing.T) {
	_, l := writeGroups(20, 400)
	l.mu.Lock()
	defer l.mu.Unlock()
	if got := readOn(l, 0); !bytes.Equal(got, through(20)) {
		t.Errorf("read %d bytes", len(got))
	}
}

func TestReadAfterNeverSkipsDamage(t *testing.T) {
	for segment := 1; segment <= 4; segment++ {
		for _, at := range []int{10, 100} { // the first header, and the first body
			dir, l := writeGroups(20, 400)
			edit(dir, segmentPaths(dir)[segment], func(b []byte) []byte { b[at] ^= 1; return b })
			_, err := l.ReadAfter(proto.Zxid(6*(segment-1) + 1))
			wantErr(t, err, disk.ErrCorrupt)
		}
	}
}

func TestAnErrorInReadAfterIsReportedAndPasses(t *testing.T) {
	for op, struck := 1, true; struck; op++ {
		dir, l := writeGroups(20, 400)
		fs := dir.FS.(*twin.FS)
		at := fs.Ops() + op
		fs.FailAt(at, syscall.EIO)
		_, err := l.ReadAfter(7)
		if struck = fs.Ops() >= at; struck {
			wantErr(t, err, syscall.EIO)
			if got := readOn(l, 0); !slices.Equal(got, through(20)) {
				t.Fatalf("after an error at operation %d, read %d bytes", op, len(got))
			}
		}
	}
}
