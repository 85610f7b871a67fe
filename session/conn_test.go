package session

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
)

// script returns random requests on one node, with xids from zero, and how many writes precede each.
func script(random *rand.Rand, path string, requests, bigBytes int) (input []byte, writesBefore []int32) {
	var writes int32
	for xid := range int32(requests) {
		writesBefore = append(writesBefore, writes)
		switch dice := random.IntN(20); {
		case dice < 7:
			writes++
			input = append(input, writeRequest(xid, proto.OpSetData, path, random.IntN(20)/19*bigBytes)...)
		case dice < 17:
			input = append(input, pathRequest(xid, proto.OpGetData, path)...)
		default: // one that takes no zxid, one whose reply cannot be sized, and one that is cut short
			op := []proto.Op{proto.OpSync, proto.OpWhoAmI, proto.OpDelete}[dice-17]
			input = append(input, pathRequest(xid, op, "/")...)
		}
	}
	return input, writesBefore
}

func TestReadSeesExactlyItsSessionsEarlierWrites(t *testing.T) { // T4
	for seed := range uint64(4) {
		random, r := rand.New(rand.NewPCG(seed, 0)), newRig(t)
		var peers [3]*peer
		var inputs [len(peers)][]byte
		var versions [len(peers)][]int32
		for i := range peers {
			path := fmt.Sprint("/", i)
			peers[i] = r.connect(writeRequest(0, proto.OpCreate, path, 0))
			inputs[i], versions[i] = script(random, path, 300, 200_000)
		}
		// A peer gets a turn only when a transport would give it one, so a lost wake-up loses replies.
		for busy := true; busy; {
			r.congested = random.IntN(4) == 0
			r.commit(random.IntN(1+len(r.inFlight)) * random.IntN(2))
			busy = len(r.inFlight) > 0
			for i, p := range peers {
				size := 0
				if p.next == Read {
					size = min(len(inputs[i]), 1<<random.IntN(21))
				}
				if size > 0 || p.due() {
					if busy = true; random.IntN(2) == 0 {
						p.turn(inputs[i][:size])
						inputs[i] = inputs[i][size:]
					}
				}
			}
		}
		for i, p := range peers {
			replies := p.replies()
			if len(replies) != len(versions[i]) {
				t.Fatalf("seed %d: %d replies to %d requests", seed, len(replies), len(versions[i]))
			}
			for xid, reply := range replies {
				reply.body.Bytes()
				stat := reply.body.Stat()
				isGetData := reply.body.Err() == nil
				if int(reply.Xid) != xid || isGetData && stat.Version != versions[i][xid] {
					t.Fatalf("seed %d: reply %d has xid %d and version %d, after %d writes",
						seed, xid, reply.Xid, stat.Version, versions[i][xid])
				}
			}
		}
	}
}

// conversation is a connection's whole input, with every kind of request.
func conversation() []byte {
	requests, _ := script(rand.New(rand.NewPCG(1, 0)), "/a", 20, 100)
	return slices.Concat(hello(proto.ConnectRequest{}), auth("digest", "ann:secret"), addWatch(1, "/a"),
		writeRequest(2, proto.OpCreate, "/a", 10), ping, requests, request(3, proto.OpSASL, nil),
		pathRequest(4, proto.OpGetChildren, "/"), request(5, proto.OpCloseSession, nil), ping)
}

// converse sends input in chunks, and returns all the output and whether the connection closed.
func converse(t *testing.T, input []byte, chunkBytes int) (output []byte, closed bool) {
	p := newRig(t).dial()
	defer p.Close()
	var socket []byte // reused, as a transport's buffer is
	for chunk := range slices.Chunk(input, chunkBytes) {
		if socket = append(socket[:0], chunk...); p.next != Close {
			p.exchange(socket)
		}
	}
	return p.received, p.next == Close
}

func TestChunkingChangesNothing(t *testing.T) {
	input := conversation()
	want, _ := converse(t, input, len(input))
	if last := want[len(want)-proto.ReplyHeaderBytes:]; proto.FrameLength(last) != 5 {
		t.Fatalf("the last reply is %x, not that to closeSession", last)
	}
	for _, size := range []int{1, 2, 3, 5, 8, 13, 44, 100, 1000} {
		if got, closed := converse(t, input, size); !bytes.Equal(got, want) || !closed {
			t.Errorf("in chunks of %d: %d bytes that are not the %d wanted, closed=%v", size, len(got), len(want), closed)
		}
	}
}

func FuzzServe(f *testing.F) {
	f.Add(conversation(), uint8(7))
	f.Add([]byte("ruok"), uint8(0))
	f.Add(slices.Concat(hello(proto.ConnectRequest{}), request(1, proto.OpMulti, proto.AppendStepsEnd(nil)),
		request(2, proto.OpMultiRead, proto.AppendStepsEnd(nil)), request(3, proto.OpCheck, nil)), uint8(200))
	f.Fuzz(func(t *testing.T, input []byte, chunkBytes uint8) {
		// A bad frame closes the connection without waiting for the replies to those before it.
		slow, slowClosed := converse(t, input, 1)
		fast, fastClosed := converse(t, input, 1+int(chunkBytes))
		if slowClosed != fastClosed || !bytes.HasPrefix(slow, fast) || !fastClosed && len(fast) != len(slow) {
			t.Errorf("byte by byte: %x, closed=%v\nin chunks: %x, closed=%v", slow, slowClosed, fast, fastClosed)
		}
	})
}

func TestBadRequests(t *testing.T) {
	answer := func(xid int32, zxid proto.Zxid, code proto.Code) []byte {
		return proto.AppendReply(nil, xid, zxid, code, nil)
	}
	for reason, c := range map[string]struct{ input, want []byte }{
		"length=1048577 limit=1048576": {input: proto.AppendInt32(nil, int32(maxRequestBytes+1))},
		"length=-1":                    {input: proto.AppendBytes(nil, nil)},
		"bytes=ruok":                   {input: []byte("ruok")},
		"without a header":             {input: proto.AppendString(nil, "seven b")},
		"malformed auth":               {input: request(1, proto.OpAuth, nil)},
		"failed to authenticate":       {auth("world", "anyone"), answer(proto.XidAuth, 0, proto.AuthFailed)},
		"op=check":                     {writeRequest(1, proto.OpCheck, "/", 0), answer(1, -1, proto.Unimplemented)},
		"op=createSession":             {request(1, proto.OpCreateSession, nil), answer(1, -1, proto.Unimplemented)},
	} {
		p := newRig(t).connect()
		p.exchange(append(c.input, ping...))
		if p.wantClosed(reason); !bytes.Equal(p.received, c.want) {
			t.Errorf("%s: got %x", reason, p.received)
		}
	}

	// A truncated body takes no zxid and costs only its request. A frame may be as long as the limit.
	p := newRig(t).connect()
	p.exchange(slices.Concat(request(1, proto.OpSetData, nil), request(2, proto.OpSync, nil),
		request(3, proto.OpGetData, nil), request(4, proto.OpPing, make([]byte, maxRequestBytes-proto.RequestHeaderBytes))))
	want := slices.Concat(answer(1, 1, -5), answer(2, 1, -5), answer(3, 1, -5), answer(proto.XidPing, 1, proto.OK))
	if !bytes.Equal(p.received, want) || p.next != Read {
		t.Errorf("got %x and next=%d", p.received, p.next)
	}
}

func TestWritesInFlightOutliveTheirConnection(t *testing.T) {
	r := newRig(t)
	p := r.connect()
	p.turn(slices.Concat(writeRequest(1, proto.OpCreate, "/a", 0), ping))
	p.Disconnect()
	if p.turn(writeRequest(2, proto.OpCreate, "/b", 0)); p.next != Close {
		t.Errorf("next=%d after Disconnect", p.next)
	}
	p.Close()
	if r.commitAll(); r.state.Zxid() != 2 || r.ended != 1 {
		t.Errorf("the tree is at %v, and %d ends were submitted", r.state.Zxid(), r.ended)
	}
}

func TestRepliesAreMadeATurnAtATime(t *testing.T) {
	const reads, dataBytes = 2000, 1_000_000
	for _, first := range [][]byte{ping, writeRequest(1, proto.OpSetData, "/a", dataBytes)} {
		r := newRig(t)
		p := r.connect(writeRequest(0, proto.OpCreate, "/a", dataBytes))
		most := p.turn(slices.Concat(first, bytes.Repeat(pathRequest(2, proto.OpGetData, "/a"), reads)))
		r.commitAll()
		if most = max(most, p.turn(nil), p.turn(nil)); most > 2*dataBytes+1000 || p.next != Again {
			t.Errorf("a turn made %d bytes, and next=%d", most, p.next)
		}
	}
}

func TestInputStopsWhileWritesWait(t *testing.T) {
	write := writeRequest(1, proto.OpSetData, "/", 1000)
	for congested, most := range map[bool]int{false: maxWriteBytes / len(write), true: 1} {
		r := newRig(t)
		p, sent := r.connect(), 0
		for r.congested = congested; p.next == Read && sent < 10_000; sent++ {
			p.turn(write)
		}
		held := (sent - len(r.inFlight)) * len(write)
		if p.next != Wait || len(r.inFlight) > most || held > maxWaitingInputBytes+len(write) {
			t.Errorf("congested=%v: next=%d with %d writes in flight and %d bytes held",
				congested, p.next, len(r.inFlight), held)
		}
		if p.exchange(nil); len(p.replies()) != sent {
			t.Errorf("congested=%v: not all of %d writes were answered", congested, sent)
		}
	}
}

func TestOwnWritesNeverPassTheHardCap(t *testing.T) {
	var growListing [][]byte
	growData := slices.Repeat([][]byte{pathRequest(2, proto.OpGetData, "/")}, 400)
	growData[0] = writeRequest(1, proto.OpSetData, "/", 100_000)
	for i := range 1800 {
		growListing = append(growListing, writeRequest(1, proto.OpCreate, fmt.Sprintf("/lock-%020d", i), 0),
			pathRequest(2, proto.OpGetChildren, "/"))
	}
	for _, requests := range [][][]byte{growData, growListing} {
		r := newRig(t)
		p := r.connect()
		p.exchange(bytes.Join(requests, nil))
		if got := len(p.replies()); got != len(requests) || p.next != Read {
			t.Errorf("%d replies to %d requests, and the log %q", got, len(requests), &r.log)
		}
	}
}

func TestReadsThatOutgrowTheHardCapCloseTheirConnection(t *testing.T) {
	r := newRig(t)
	p, other := r.connect(writeRequest(0, proto.OpCreate, "/a", 0)), r.connect()
	other.turn(writeRequest(1, proto.OpSetData, "/a", 1_000_000))
	p.turn(slices.Concat(pathRequest(1, proto.OpSync, "/"), bytes.Repeat(pathRequest(2, proto.OpGetData, "/a"), 2000)))
	r.commitAll()
	if sent := p.turn(nil); sent > maxRunBytes+maxRequestBytes {
		t.Errorf("%d bytes of replies", sent)
	}
	p.wantClosed("outgrew the room")
}

func TestLongListingTakesADetour(t *testing.T) {
	name := strings.Repeat("n", replyRoomBytes/2)
	p := newRig(t).connect(writeRequest(0, proto.OpCreate, "/a"+name, 0), writeRequest(0, proto.OpCreate, "/b"+name, 0))
	if sent := p.turn(pathRequest(1, proto.OpGetChildren2, "/")); sent != 0 || p.next != Detour {
		t.Errorf("a shared turn made %d bytes, and next=%d", sent, p.next)
	}
	if sent := p.turn(nil); sent < replyRoomBytes || p.next != Read {
		t.Errorf("the detour made %d bytes, and next=%d", sent, p.next)
	}
}

func TestNoReplyFollowsADroppedEvent(t *testing.T) {
	r, path := newRig(t), "/"+strings.Repeat("n", 1_000_000)
	writer, p := r.connect(writeRequest(0, proto.OpCreate, path, 0)), r.connect(addWatch(0, path))
	change := writeRequest(1, proto.OpSetData, path, 0)
	for range engine.MaxUnreadEventBytes/len(path) + 2 {
		writer.exchange(change)
	}
	if sent := p.turn(ping); sent != 0 {
		t.Errorf("%d bytes were sent", sent)
	}
	p.wantClosed("does not read its watch events")
}

func TestStatsCountEveryPacket(t *testing.T) {
	r := newRig(t)
	r.connect(addWatch(1, "/"), writeRequest(2, proto.OpSetData, "/", 0), ping)
	if got, want := r.Stats(), (Stats{Received: 4, Sent: 5, Answered: 3}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestPipelinedRequestsDoNotAllocate(t *testing.T) {
	const window = 100
	most := 0.0
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		most = window / 2 // the race detector makes pools drop buffers at random
	}
	get, set := pathRequest(1, proto.OpGetData, "/"), writeRequest(2, proto.OpSetData, "/", 100)
	for name, requests := range map[string][]byte{"reads": get, "writes": set, "both": slices.Concat(set, get)} {
		p, input := newRig(t).connect(), bytes.Repeat(requests, window)
		run := func() {
			p.received = p.received[:0]
			p.exchange(input)
		}
		for range 10 {
			run()
		}
		if got := testing.AllocsPerRun(100, run); got > most || len(p.replies()) < window {
			t.Errorf("%s: %v allocations for a window of %d", name, got, window)
		}
	}
}

func TestDeliverKeepsWhatTheSocketDoesNotTake(t *testing.T) {
	r := newRig(t)
	p := r.connect(addWatch(1, "/"))
	taking := func(most int) func([]byte) int {
		return func(data []byte) int {
			p.received = append(p.received, data[:min(most, len(data))]...)
			return min(most, len(data))
		}
	}
	for _, most := range []int{0, 7, 1 << 20} {
		p.turn(writeRequest(2, proto.OpSetData, "/", 1))
		if !p.Deferred() || p.Deferred() {
			t.Error("the write was not reported exactly once")
		}
		r.commitAll()
		if done := p.Deliver(taking(most)); done != (most > 7) {
			t.Errorf("with room for %d bytes, done=%t", most, done)
		}
		p.turn(ping)
		if got := p.replies(); len(got) != 3 || got[0].Xid != proto.XidEvent || got[1].Xid != 2 || got[2].Xid != proto.XidPing {
			t.Errorf("with room for %d bytes, got %v", most, got)
		}
	}
}

func TestDeliverLeavesAllElseToATurn(t *testing.T) {
	for name, change := range map[string]func(*peer){
		"input is waiting": func(p *peer) { p.turn(ping[:5]) },
		"disconnected":     func(p *peer) { p.Disconnect() },
		"closed":           func(p *peer) { p.turn(request(2, proto.OpCloseSession, nil)) },
		"held":             func(p *peer) { p.rig.Now = func() time.Duration { return time.Hour } },
	} {
		r := newRig(t)
		r.Lease = new(Lease)
		p := r.connect()
		p.turn(writeRequest(1, proto.OpSetData, "/", 1))
		change(p)
		r.commitAll()
		sent := false
		if done := p.Deliver(func(data []byte) int { sent = true; return len(data) }); done || sent {
			t.Errorf("%s: done=%t, sent=%t", name, done, sent)
		}
	}
}
