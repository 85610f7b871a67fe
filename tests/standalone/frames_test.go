package standalone

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/server/config"
)

func int32s(values ...int32) (encoded []byte) {
	for _, v := range values {
		encoded = proto.AppendInt32(encoded, v)
	}
	return encoded
}

func TestABadFrameCostsOnlyItsOwnConnection(t *testing.T) {
	s := serve(t)
	bystander := dial(t, s.Addr)
	for _, c := range []struct {
		name          string
		first, cutOff bool
		bytes         []byte
		logged        []string
	}{
		{"oversized handshake", true, false, int32s(1 << 20), []string{"length=1048576", "limit=1048575"}},
		{"HTTP", true, false, []byte("GET / HTTP/1.1\r\n\r\n"), []string{"limit=1048575", `bytes="GET "`}},
		{"terminal escape", true, false, []byte("\x1b[2\n"), []string{`bytes="\x1b[2\n"`}},
		{"short handshake", true, false, int32s(8, 0, 0), []string{"malformed handshake"}},
		{"huge password", true, false, int32s(28, 0, 0, 0, 9000, 0, 0, math.MaxInt32), []string{"malformed handshake"}},
		{"truncated handshake", true, true, int32s(44, 0), []string{"cut short", "bytes=8"}},
		{"oversized", false, false, int32s(math.MaxInt32), []string{"length=2147483647", "limit=1048575"}},
		{"negative length", false, false, int32s(-2), []string{"length=-2", "limit=1048575"}},
		{"word after the handshake", false, false, []byte("ruok"), []string{"limit=1048575", "bytes=ruok"}},
		{"empty", false, false, int32s(0), []string{"without a header"}},
		{"half a header", false, false, int32s(4, 1), []string{"without a header"}},
		{"truncated", false, true, int32s(100, 1, 4), []string{"cut short", "bytes=12"}},
		{"malformed auth", false, false, int32s(16, -4, 100, 0, 99), []string{"malformed auth"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			var session *client.Conn
			socket := dialRaw(t, s.Addr)
			if !c.first {
				session = dial(t, s.Addr)
				socket = session.Socket()
			}
			send(t, socket, c.bytes)
			if c.cutOff {
				must(t, socket.CloseWrite())
			}
			wantClosed(t, socket)
			awaitLine(t, s, append(c.logged, from(socket))...)
			wantServed(t, bystander)
			if session != nil {
				wantServed(t, resume(t, session, s.Addr))
			}
		})
	}
}

func TestAnUnknownRequestIsAnsweredBeforeTheClose(t *testing.T) {
	s := serve(t)
	c := dial(t, s.Addr)
	if reply, err := c.Call(999, nil); err != nil || reply.Code != proto.Unimplemented || reply.Zxid != -1 {
		t.Fatalf("got %+v and %v", reply, err)
	}
	wantClosed(t, c.Socket())
	awaitLine(t, s, "unknown request", "999", from(c.Socket()))
}

func TestMaxBufferIsExact(t *testing.T) {
	const limit = 4096
	s := serve(t, func(cfg *config.Config) { cfg.MaxBuffer = limit })
	c := dial(t, s.Addr)
	create(t, c, "/n", nil, proto.ModePersistent)
	const room = limit - proto.RequestHeaderBytes - len("/n") - 3*4
	_, err := c.Set("/n", make([]byte, room), proto.AnyVersion)
	must(t, err)
	if _, err := c.Set("/n", make([]byte, room+1), proto.AnyVersion); !client.Closed(err) {
		t.Fatalf("one byte more gave %v", err)
	}
	awaitLine(t, s, "jute.maxbuffer", "length=4097", "limit=4096", from(c.Socket()))
	if data, _, err := dial(t, s.Addr).Get("/n"); err != nil || len(data) != room {
		t.Fatalf("read %d bytes: %v", len(data), err)
	}
}

func TestAFrameMayArriveByteByByte(t *testing.T) {
	s := serve(t)
	c, other := dial(t, s.Addr), dial(t, s.Addr)
	frame, start := proto.BeginRequest(nil, 7, proto.OpGetData)
	for _, b := range proto.EndFrame(client.AppendRead(frame, "/", false), start) {
		send(t, c.Socket(), []byte{b})
		wantServed(t, other)
	}
	await(t, c, 7)
}

func TestAHugeCountAllocatesNothingAndIsLogged(t *testing.T) {
	s := serve(t)
	huge, path := int32s(math.MaxInt32), proto.AppendString(nil, "/n")
	for _, c := range []struct {
		op   proto.Op
		body []byte
	}{
		{proto.OpCreate, huge},
		{proto.OpCreate, slices.Concat(path, huge)},
		{proto.OpCreate, slices.Concat(path, int32s(0), huge)},
		{proto.OpSetACL, slices.Concat(path, huge)},
		{proto.OpSync, huge},
		{proto.OpMulti, slices.Concat(proto.AppendStepRequest(nil, proto.OpSetData), path, huge)},
		{proto.OpGetData, huge},
		{proto.OpMultiRead, slices.Concat(proto.AppendStepRequest(nil, proto.OpGetData), huge)},
		{proto.OpSetWatches, slices.Concat(int32s(0, 0), huge)},
		{proto.OpSetWatches2, slices.Concat(int32s(0, 0, 0, 0, 0), huge)},
	} {
		t.Run(c.op.String(), func(t *testing.T) {
			conn := dial(t, s.Addr)
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			reply, err := conn.Call(c.op, c.body)
			runtime.ReadMemStats(&after)
			if err != nil || reply.Code != proto.MarshallingError {
				t.Fatalf("got %v and %v", reply.Code, err)
			}
			if grown := after.TotalAlloc - before.TotalAlloc; grown > 4<<20 {
				t.Errorf("%d bytes were allocated", grown)
			}
			awaitLine(t, s, "malformed request", fmt.Sprint("op=", c.op), from(conn.Socket()))
			wantServed(t, conn)
		})
	}
}
