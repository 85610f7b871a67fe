package proto

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"reflect"
	"runtime"
	"testing"
	"testing/iotest"
)

const hexAck = "00000003 0000000000000009 ffffffff ffffffff"

var goldenPackets = map[string]Packet{
	hexAck: {Type: PacketAck, Zxid: 9},
	"00000013 0000000000000009 00000000 00000000": {PacketInformAndActivate, 9, []byte{}, []byte{0, 0, 0, 0}},
	"00000064 ffffffffffffffff 00000001 78 00000001 00000001 61 ffffffff": {
		PacketProposals, -1, dataX, []byte("\x00\x00\x00\x01\x00\x00\x00\x01a\xff\xff\xff\xff")},
}

func stream(b []byte) *bufio.Reader { return bufio.NewReader(iotest.HalfReader(bytes.NewReader(b))) }

func TestPacketLayouts(t *testing.T) {
	for text, want := range goldenPackets {
		wire := unhex(t, text)
		if got := want.Append(nil); !bytes.Equal(got, wire) {
			t.Errorf("%v is encoded as %x", want.Type, got)
		}
		r := stream(wire)
		if got, err := ReadPacket(r, 13); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%v is decoded as %+v, %v", want.Type, got, err)
		}
		if _, err := ReadPacket(r, 13); !errors.Is(err, io.EOF) {
			t.Errorf("after %v: %v", want.Type, err)
		}
		for size := 1; size < len(wire); size++ {
			if _, err := ReadPacket(stream(wire[:size]), 13); !errors.Is(err, io.ErrUnexpectedEOF) {
				t.Errorf("%d bytes of %v: %v", size, want.Type, err)
			}
		}
	}
}

func TestLargePacketRoundTrips(t *testing.T) {
	want := Packet{Type: PacketCopyData, Data: bytes.Repeat([]byte("1234567"), 300_000)}
	if got, err := ReadPacket(stream(want.Append(nil)), len(want.Data)); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %d bytes, %v", len(got.Data), err)
	}
}

func TestImpossiblePacketLengths(t *testing.T) {
	for _, tail := range []string{
		"00000015", "fffffffe", "ffffffff fffffffe", "ffffffff 7fffffff", "ffffffff 00000003",
		"ffffffff 00000001 00000009", "ffffffff 00000001 00000001 61 00000008",
	} {
		if _, err := ReadPacket(stream(unhex(t, "00000001 0000000000000000"+tail)), 20); !errors.Is(err, ErrMalformed) {
			t.Errorf("%s: %v", tail, err)
		}
	}
}

func TestReadPacketAllocatesOnlyForWhatArrives(t *testing.T) {
	acks := stream(bytes.Repeat(unhex(t, hexAck), 101))
	if allocs := testing.AllocsPerRun(100, func() {
		if _, err := ReadPacket(acks, 20); err != nil {
			t.Fatal(err)
		}
	}); allocs != 0 {
		t.Errorf("an ACK takes %v allocations", allocs)
	}

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := ReadPacket(stream(unhex(t, "00000001 0000000000000000 40000000 00")), 1<<30)
	runtime.ReadMemStats(&after)
	if spent := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, io.ErrUnexpectedEOF) || spent > 1<<20 {
		t.Errorf("announcing 1 GiB cost %d bytes: %v", spent, err)
	}
}

func FuzzPacket(f *testing.F) {
	for text := range goldenPackets {
		f.Add(unhex(f, text))
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		const limit = 64
		p, err := ReadPacket(stream(wire), limit)
		if err == nil && (!bytes.HasPrefix(wire, p.Append(nil)) || len(p.Data) > limit || len(p.Auth) > limit) {
			t.Errorf("decoded as %+v", p)
		}
	})
}
