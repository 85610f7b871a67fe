package proto

import (
	"bytes"
	"encoding/hex"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func unhex(t testing.TB, text string) []byte {
	t.Helper()
	b, err := hex.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestNullDiffersFromEmpty(t *testing.T) {
	r := NewReader(AppendBytes(AppendBytes(nil, nil), []byte{}))
	if null, empty := r.Bytes(), r.Bytes(); null != nil || empty == nil || len(empty) != 0 || r.Err() != nil {
		t.Errorf("got %#v and %#v, error %v", null, empty, r.Err())
	}
}

func TestImpossibleLengthsFail(t *testing.T) {
	for name, read := range map[string]func(*Reader){
		"fffffffe 00000000":          func(r *Reader) { r.Bytes() },
		"7fffffff 00":                func(r *Reader) { r.Bytes() },
		"7fffffff 00000000":          func(r *Reader) { r.Strings() },
		"7fffffff 0000001f 00000000": func(r *Reader) { r.ACL() },
	} {
		r := NewReader(unhex(t, name))
		if read(&r); !errors.Is(r.Err(), ErrMalformed) || r.Len() != 0 || r.Int32() != 0 {
			t.Errorf("%s: error %v with %d bytes left", name, r.Err(), r.Len())
		}
	}
}

func TestRecordsHaveZooKeepersLayout(t *testing.T) {
	request, start := BeginRequest(nil, 7, OpCloseSession)
	for want, got := range map[string][]byte{
		"00000008 00000007 fffffff5":                         EndFrame(request, start),
		"00000011 00000007 0000000100000002 ffffff9b aa":     AppendReply(nil, 7, MakeZxid(1, 2), NoNode, []byte{0xaa}),
		"00000002 0000000161 00000000":                       AppendStrings(nil, []string{"a", ""}),
		"00000001 0000001f 00000005 776f726c64 " + anyone:    OpenACL,
		"00000002 00 ffffffff ffffffff 01 ffffffff":          AppendStepsEnd(AppendStepRequest(nil, OpDelete)),
		"0000000d 00 00000000 ffffffff 00 fffffffe fffffffe": AppendStepError(AppendStepResult(nil, OpCheck), -2),

		"0000001d ffffffff 0000000000000009 00000000 00000002 00000003 00000001 2f": AppendEvent(
			nil, 9, EventDeleted, []byte("/")),
		`0000000000000001 0000000000000002 0000000000000003 0000000000000004 00000005 00000006 00000007
		 0000000000000008 00000009 0000000a 000000000000000b`: AppendStat(nil, &Stat{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}),
	} {
		if !bytes.Equal(got, unhex(t, want)) {
			t.Errorf("got %x, want %s", got, want)
		}
	}
}

const anyone = "00000006 616e796f6e65"

func TestRepliesRoundTrip(t *testing.T) {
	stat := Stat{1, 2, 3, 4, -5, -6, -7, -8, 9, 10, 11}
	body := AppendStrings(AppendStat(nil, &stat), []string{"a", "bc"})
	r := NewReader(AppendReply(nil, 7, -1, OK, body)[LengthBytes:])
	header, gotStat, names := r.ReplyHeader(), r.Stat(), r.Strings()
	if header != (ReplyHeader{7, -1, OK}) || gotStat != stat || names.Len() != 2 ||
		string(bytes.Join(slices.Collect(names.All), []byte(","))) != "a,bc" || r.Err() != nil {
		t.Errorf("got %+v, %+v, %q, %v", header, gotStat, names, r.Err())
	}
}

func TestHandshakeRoundTrips(t *testing.T) {
	for extra, flagged := range []bool{false, true} {
		request := ConnectRequest{1, 2, -3, make([]byte, 16), flagged, flagged}
		frame := request.Append(nil)
		if got, err := ParseConnectRequest(frame[LengthBytes:]); err != nil || !reflect.DeepEqual(got, request) ||
			FrameLength(frame) != 44+extra {
			t.Errorf("request %x gave %+v, %v", frame, got, err)
		}
		response := ConnectResponse{1, -2, Password{3, 15: 4}, flagged, flagged}
		frame = response.Append(nil)
		if got, err := ParseConnectResponse(frame[LengthBytes:]); err != nil || got != response ||
			FrameLength(frame) != 36+extra {
			t.Errorf("response %x gave %+v, %v", frame, got, err)
		}
	}
}

var sampleWrites = []Write{
	{Op: OpCreate, Path: []byte("/a"), ACL: OpenACL, Mode: ModeEphemeralSequential},
	{Op: OpCreate2, Path: []byte("/a"), Data: []byte{}, ACL: MakeACL(Grant{PermRead, []byte("auth"), nil})},
	{Op: OpCreateContainer, Path: []byte("/a"), ACL: OpenACL, Mode: ModeContainer},
	{Op: OpCreateTTL, Path: []byte("/a"), Data: []byte("x"), ACL: OpenACL, Mode: ModeTTL, TTLMs: 1 << 39},
	{Op: OpDelete, Path: []byte("/a"), Version: AnyVersion},
	{Op: OpDeleteContainer, Path: []byte("/a")},
	{Op: OpCheck, Path: []byte("/a"), Version: 3},
	{Op: OpSetData, Path: []byte("/a"), Data: []byte("x"), Version: 4},
	{Op: OpSetACL, Path: []byte("/a"), ACL: OpenACL, Version: 5},
}

func TestWritesRoundTripAndNoPrefixParses(t *testing.T) {
	for _, want := range sampleWrites {
		body := want.Append(nil)
		for size := range len(body) + 1 {
			var got Write
			r := NewReader(body[:size])
			r.Write(want.Op, &got)
			if whole := size == len(body); whole != (r.Err() == nil) || whole && !reflect.DeepEqual(got, want) {
				t.Errorf("%v, %d of %d bytes: got %+v, %v", want.Op, size, len(body), got, r.Err())
			}
		}
	}
}

func TestZxidFollows(t *testing.T) {
	prev := MakeZxid(2, 5)
	for z, want := range map[Zxid]bool{
		MakeZxid(2, 6): true, MakeZxid(3, 1): true, MakeZxid(9, 1): true,
		prev: false, MakeZxid(2, 7): false, MakeZxid(2, 1): false, MakeZxid(3, 0): false, MakeZxid(3, 2): false,
	} {
		if z.Follows(prev) != want {
			t.Errorf("%v follows %v: want %v", z, prev, want)
		}
	}
}

func TestSessionIDLayout(t *testing.T) {
	if id := FirstSessionID(200, 0x77_12_3456_789a); id.String() != "0xc8123456789a0000" || id.ServerID() != 200 {
		t.Errorf("got %v of server %d", id, id.ServerID())
	}
}

// FuzzRequest checks that whatever decodes is encoded again as the bytes that it came from.
func FuzzRequest(f *testing.F) {
	for _, w := range sampleWrites {
		f.Add(int32(w.Op), w.Append(nil))
	}
	f.Add(int32(0), (&ConnectRequest{Password: []byte("p"), HasReadOnly: true}).Append(nil)[LengthBytes:])
	f.Fuzz(func(t *testing.T, op int32, body []byte) {
		var w Write
		r := NewReader(body)
		if r.Write(Op(op), &w); r.Err() == nil && !bytes.Equal(w.Append(nil), body[:len(body)-r.Len()]) {
			t.Errorf("%+v is encoded as %x", w, w.Append(nil))
		}
		if c, err := ParseConnectRequest(body); err == nil {
			if again, _ := ParseConnectRequest(c.Append(nil)[LengthBytes:]); !reflect.DeepEqual(again, c) {
				t.Errorf("%+v became %+v", c, again)
			}
		}
	})
}
