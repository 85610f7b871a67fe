package snapshot

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/klauspost/compress/s2"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/disk/twin"
	"github.com/paddock-zk/paddock/proto"
)

type sections [][]byte

func (s *sections) Next(dst []byte) ([]byte, bool) {
	if len(*s) == 0 {
		return nil, false
	}
	dst, *s = append(dst, (*s)[0]...), (*s)[1:]
	return dst, true
}

func (*sections) Range() (start, end proto.Zxid) { return 5, 9 }

// A memFile takes a snapshot, and notes the most bytes that were ever unsynced.
type memFile struct {
	disk.File
	data                []byte
	synced, maxUnsynced int
}

func (f *memFile) WriteAt(b []byte, offset int64) (int, error) {
	f.data = append(f.data[:offset], b...)
	f.maxUnsynced = max(f.maxUnsynced, len(f.data)-f.synced)
	return len(b), nil
}

func (f *memFile) Sync() error {
	f.synced = len(f.data)
	return nil
}

func (f *memFile) info() Info { return Info{7, time.UnixMilli(1000), 5, 9, int64(len(f.data))} }

func encode(t testing.TB, src sections) *memFile {
	f := new(memFile)
	info, err := Write(t.Context(), f, 7, time.UnixMilli(1000), &src)
	if err != nil || info != f.info() {
		t.Fatalf("wrote %+v, %v", info, err)
	}
	return f
}

func load(ctx context.Context, file []byte, workers int, visit func([]byte) error) (Info, error) {
	fs := twin.New(1)
	if err := disk.WriteFile(fs, "/s", file); err != nil {
		return Info{}, err
	}
	r, err := Open(fs, "/s")
	if err != nil {
		return Info{}, err
	}
	defer r.Close()
	return r.Info, r.Load(ctx, workers, visit)
}

func ignore([]byte) error { return nil }

func noise(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}

// frame builds a file with correct checksums around any stored bytes.
func frame(stored ...[]byte) []byte {
	file := seal(binary.BigEndian.AppendUint32([]byte(magic), version), 7, 1000)
	var heads []byte
	for _, b := range stored {
		head := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(len(b))), xxhash.Sum64(b))
		file, heads = slices.Concat(file, head, b), append(heads, head...)
	}
	return append(file, seal(nil, uint64(len(stored)), 5, 9, xxhash.Sum64(heads))...)
}

var small = sections{[]byte("first"), bytes.Repeat([]byte("second"), 20), {}, []byte("third")}

func TestRoundTrip(t *testing.T) {
	for _, want := range []sections{nil, small, {noise(3 * syncEveryBytes), make([]byte, 8<<20), noise(100), noise(1 << 20)}} {
		f := encode(t, want)
		if f.maxUnsynced > 2*syncEveryBytes {
			t.Errorf("%d bytes were unsynced at once", f.maxUnsynced)
		}
		for _, workers := range []int{1, 4} {
			var mu sync.Mutex
			var got sections
			info, err := load(t.Context(), f.data, workers, func(section []byte) error {
				mu.Lock()
				defer mu.Unlock()
				got = append(got, bytes.Clone(section))
				return nil
			})
			if workers > 1 {
				slices.SortFunc(got, bytes.Compare)
				want = slices.SortedFunc(slices.Values(want), bytes.Compare)
			}
			if err != nil || info != f.info() || !slices.EqualFunc(got, want, bytes.Equal) {
				t.Errorf("%d workers loaded %d of %d sections: %+v, %v", workers, len(got), len(want), info, err)
			}
		}
	}
}

// Snapshots written by any release must stay readable.
func TestTheFormatIsFixed(t *testing.T) {
	const want = "50444b5300000001" + "0000000000000007" + "00000000000003e8" + "17789aa0b9720039" +
		"0000000000000004" + "cda0246535251cf3" + "02046869" +
		"0000000000000001" + "0000000000000005" + "0000000000000009" + "55f3bb00c7dd72f8" + "5e6a0327af09fee0"
	if got := hex.EncodeToString(encode(t, sections{[]byte("hi")}).data); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAllDamageIsFound(t *testing.T) {
	good := encode(t, small).data
	first, third := s2.EncodeSnappy(nil, small[0]), s2.EncodeSnappy(nil, small[3])
	inOrder, swapped := frame(first, third), frame(third, first)
	if _, err := load(t.Context(), inOrder, 1, ignore); err != nil {
		t.Fatal(err)
	}
	damaged := [][]byte{
		append(bytes.Clone(good), 0),
		slices.Concat(swapped[:len(swapped)-endBytes], inOrder[len(inOrder)-endBytes:]),
		frame([]byte{0x80, 0x80, 0x40, 0, 0, 5, 1, 0x1d, 0, 0xf6, 0xff, 0x0e}), // s2 for 1 MiB of zeros
		frame([]byte{5, 0xff}),
	}
	for size := range good {
		damaged = append(damaged, good[:size])
	}
	for bit := range 8 * len(good) {
		file := bytes.Clone(good)
		file[bit/8] ^= 1 << (bit % 8)
		damaged = append(damaged, file)
	}
	for _, file := range damaged {
		if _, err := load(t.Context(), file, 2, ignore); !errors.Is(err, disk.ErrCorrupt) {
			t.Fatalf("%x gave %v", file, err)
		}
	}
}

func TestOtherRefusals(t *testing.T) {
	good := encode(t, small).data
	newer := slices.Concat(seal(binary.BigEndian.AppendUint32([]byte(magic), version+1), 7, 1000), good[headerBytes:])
	if _, err := load(t.Context(), newer, 1, ignore); !errors.Is(err, disk.ErrVersion) {
		t.Errorf("a newer version gave %v", err)
	}
	if _, err := load(t.Context(), good, 2, func([]byte) error { return errors.New("no") }); !errors.Is(err, disk.ErrCorrupt) {
		t.Errorf("a refused section gave %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, readErr := load(ctx, good, 2, ignore)
	_, writeErr := Write(ctx, new(memFile), 7, time.Time{}, &sections{nil})
	if !errors.Is(readErr, context.Canceled) || !errors.Is(writeErr, context.Canceled) {
		t.Errorf("once cancelled, a read gave %v and a write %v", readErr, writeErr)
	}
}

// FuzzLoad tries each input as a file, and as a section with correct checksums.
func FuzzLoad(f *testing.F) {
	f.Add(encode(f, small).data)
	f.Add(s2.EncodeSnappy(nil, small[1]))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, file := range [][]byte{data, frame(data)} {
			loaded := 0
			_, err := load(t.Context(), file, 1, func(section []byte) error {
				loaded += len(section)
				return nil
			})
			if err != nil && !errors.Is(err, disk.ErrCorrupt) && !errors.Is(err, disk.ErrVersion) ||
				loaded > maxExpansion*len(file) {
				t.Fatalf("loaded %d bytes from %d: %v", loaded, len(file), err)
			}
		}
	})
}
