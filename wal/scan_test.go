package wal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"syscall"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/disk/twin"
	"github.com/paddock-zk/paddock/proto"
)

// groupBytes is the size in a segment of each of writeGroups' entries.
const groupBytes = 2 + headerBytes + 2*(proto.LengthBytes+proto.TxnHeaderBytes+4)

// reseal corrects the checksums of the entry that b starts with, as far as its length allows.
func reseal(b []byte) (rest []byte) {
	length, n := binary.Uvarint(b)
	if n <= 0 || length < headerBytes || length > uint64(len(b)-n) {
		return nil
	}
	entry := b[n : n+int(length)]
	binary.BigEndian.PutUint64(entry[48:], xxhash.Sum64(entry[headerBytes:]))
	binary.BigEndian.PutUint64(entry[headerSumAt:], xxhash.Sum64(entry[:headerSumAt]))
	return b[n+int(length):]
}

func TestTornTailOrDamage(t *testing.T) {
	// The log has segments of three groups, and then a newest with two: zxids 13-14 and 15-16.
	const closed, newest = 2, 3
	flip := func(at int) func([]byte) []byte { return func(b []byte) []byte { b[at] ^= 1; return b } }
	cut := func(at int) func([]byte) []byte { return func(b []byte) []byte { return b[:at] } }
	rewrite := func(at int) func([]byte) []byte { return func(b []byte) []byte { b[2+at] ^= 2; reseal(b); return b } }
	for name, c := range map[string]struct {
		segment int
		change  func([]byte) []byte // nil removes the segment
		last    proto.Zxid
		torn    bool
		err     error
	}{
		"zeros ahead":         {newest, func(b []byte) []byte { return b }, 16, false, nil},
		"garbage ahead":       {newest, flip(2*groupBytes + 50), 16, true, nil},
		"last header torn":    {newest, cut(groupBytes + 30), 14, true, nil},
		"last body torn":      {newest, cut(2*groupBytes - 1), 14, true, nil},
		"last length torn":    {newest, cut(groupBytes + 1), 14, true, nil},
		"first entry torn":    {newest, cut(30), 12, true, nil},
		"vouched body":        {newest, flip(100), 0, false, disk.ErrCorrupt},
		"vouched length":      {newest, flip(1), 0, false, disk.ErrCorrupt},
		"vouched, zeroed":     {newest, func(b []byte) []byte { clear(b[:groupBytes]); return b }, 0, false, disk.ErrCorrupt},
		"witness itself torn": {newest, func(b []byte) []byte { return flip(100)(b)[:groupBytes+70] }, 0, false, disk.ErrCorrupt},
		"newest missing":      {newest, nil, 0, false, disk.ErrCorrupt},
		"other version":       {newest, rewrite(7), 0, false, disk.ErrVersion},
		"other log":           {newest, rewrite(idAt), 0, false, disk.ErrForeign},
		"other index":         {newest, rewrite(16), 0, false, disk.ErrCorrupt},
		"other predecessor":   {newest, rewrite(39), 0, false, disk.ErrCorrupt},
		"closed, last body":   {closed, flip(3*groupBytes - 1), 0, false, disk.ErrCorrupt},
		"closed, entry gone":  {closed, cut(2 * groupBytes), 0, false, disk.ErrCorrupt},
		"closed, emptied":     {closed, cut(0), 0, false, disk.ErrCorrupt},
		"closed, padded":      {closed, func(b []byte) []byte { return append(b, 0) }, 0, false, disk.ErrCorrupt},
		"closed, missing":     {closed, nil, 0, false, disk.ErrCorrupt},
	} {
		t.Run(name, func(t *testing.T) {
			dir, _ := writeGroups(16, 400)
			if path := segmentPaths(dir)[c.segment]; c.change == nil {
				check(dir.FS.Remove(path))
			} else {
				edit(dir, path, c.change)
			}
			contents, _, err := readAll(dir, 0)
			if wantErr(t, err, c.err); err != nil {
				return
			}
			if contents.Last != c.last || contents.Torn.Bytes > 0 != c.torn {
				t.Fatalf("the log ends at %v with %+v", contents.Last, contents.Torn)
			}
			l := must(Open(contents, Options{}))
			check(l.Append(group(c.last+1, 1, filler(4)), 0), l.Sync())
			if _, got, err := readAll(crash(dir), 0); err != nil || !bytes.Equal(got, group(1, int(c.last)+1, filler(4))[0].Bytes) {
				t.Fatalf("after repair, read %d bytes: %v", len(got), err)
			}
		})
	}
}

func TestNoFlippedBitLosesATransactionInSilence(t *testing.T) {
	for name, vouch := range map[string]func(*Log) error{"close": (*Log).Close, "mark": func(l *Log) error { return l.Mark(0) }} {
		dir, l := writeGroups(8, 400)
		check(vouch(l))
		refused := 0
		for _, path := range segmentPaths(dir) {
			for bit := range 8 * len(must(disk.ReadFile(dir.FS, path, nil))) {
				flip := func(b []byte) []byte { b[bit/8] ^= 1 << (bit % 8); return b }
				edit(dir, path, flip)
				_, got, err := readAll(dir, 0)
				if errors.Is(err, disk.ErrCorrupt) {
					refused++
				} else if err != nil || !bytes.Equal(got, group(1, 8, filler(4))[0].Bytes) {
					t.Fatalf("%s: %s, bit %d: read %d bytes: %v", name, path, bit, len(got), err)
				}
				edit(dir, path, flip)
			}
		}
		if want := 8 * 4 * groupBytes; refused != want {
			t.Errorf("%s: %d flips were refused, want the %d in groups", name, refused, want)
		}
	}
}

func TestNodeDataCannotPassForAWitness(t *testing.T) {
	dir, l := writeGroups(4, 0)
	path := segmentPaths(dir)[1]
	// A client knows the format and may even store a copy of this log, but cannot guess its id.
	forged := make([]byte, headerBytes)
	(&header{id: testID + 1, index: 100, durable: 99, bodySum: xxhash.Sum64(nil)}).put(forged)
	data := appendFrame(must(disk.ReadFile(dir.FS, path, nil))[:2*groupBytes], forged)
	check(l.Append(group(5, 1, data), 0))
	edit(dir, path, func(b []byte) []byte { clear(b[2*groupBytes:][:20]); return b })
	if c, _, err := readAll(dir, 0); err != nil || c.Last != 4 || c.Torn.Bytes == 0 {
		t.Fatalf("%+v, %v", c, err)
	}
}

// After a failed sync, the next process can read a group that the disk will never get.
func TestWhatIsRecoveredAfterAFailedSyncIsDurable(t *testing.T) {
	for seed := range uint64(50) {
		fs := twin.New(seed)
		dir, l := create(fs, "/log", Options{SegmentBytes: 8000})
		check(l.Append(group(1, 1, filler(2000)), 0))
		fs.FailAt(fs.Ops()+1, syscall.EIO)
		wantErr(t, l.Sync(), syscall.EIO)
		dir.FS = fs.Kill()
		must(Open(must(Scan(dir)), Options{}))
		if c, _, err := readAll(crash(dir), 0); err != nil || c.Last != 1 {
			t.Fatalf("seed %d: %+v, %v", seed, c, err)
		}
	}
}

// FuzzSegment can correct the checksums, or it would never get past them.
func FuzzSegment(f *testing.F) {
	dir, l := writeGroups(6, 1000)
	check(l.Close())
	seed := must(disk.ReadFile(dir.FS, dir.segmentPath(2), nil))
	f.Add(seed, false)
	f.Add(seed, true)
	f.Fuzz(func(t *testing.T, data []byte, correct bool) {
		data = bytes.Clone(data)
		for rest := data; correct && len(rest) > 0; {
			rest = reseal(rest)
		}
		dir := Dir{twin.New(1), "/", testID}
		check(Create(dir, 0), disk.WriteFile(dir.FS, dir.segmentPath(2), data))
		c, txns, err := readAll(dir, 0)
		if err != nil {
			if !errors.Is(err, disk.ErrCorrupt) && !errors.Is(err, disk.ErrVersion) && !errors.Is(err, disk.ErrForeign) &&
				!errors.Is(err, ErrPurged) {
				t.Fatalf("unclassified error: %v", err)
			}
			return
		}
		if batch, err := proto.ParseBatch(txns); err != nil || batch.Last != c.Last || c.Committed > c.Last {
			t.Fatalf("read through %v of %+v: %v", batch.Last, c, err)
		}
		check(must(Open(c, Options{})).Close())
		if _, again, err := readAll(dir, 0); err != nil || !bytes.Equal(again, txns) {
			t.Fatalf("repair changed the log: %v", err)
		}
	})
}
