package session

import (
	"bytes"
	"math"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

func TestHandshakeIsAnswered(t *testing.T) {
	password := proto.Password{7}
	for request, want := range map[*proto.ConnectRequest]proto.ConnectResponse{
		{TimeoutMs: -1}:                                {TimeoutMs: 4000, Session: 2, Password: password},
		{TimeoutMs: math.MaxInt32}:                     {TimeoutMs: 40_000, Session: 2, Password: password},
		{HasReadOnly: true, ReadOnly: true}:            {TimeoutMs: 4000, Session: 2, Password: password, HasReadOnly: true},
		{TimeoutMs: 5000, Session: 1, LastZxidSeen: 1}: {TimeoutMs: 5000, Session: 1, Password: password},
	} {
		r := newRig(t)
		r.connect()
		p := r.dial()
		if p.turn(append(hello(*request), ping...)) != 0 {
			t.Errorf("%+v: answered before the pipeline decided", request)
		}
		p.exchange(nil)
		if !bytes.Equal(p.received, proto.AppendReply(want.Append(nil), proto.XidPing, r.state.Zxid(), proto.OK, nil)) ||
			p.Timeout() != time.Duration(want.TimeoutMs)*time.Millisecond {
			t.Errorf("%+v: got %x and timeout %v", request, p.received, p.Timeout())
		}
	}
}

func TestHandshakeIsRefused(t *testing.T) {
	expired := (&proto.ConnectResponse{HasReadOnly: true}).Append(nil)
	for reason, c := range map[string]struct{ input, want []byte }{
		"malformed handshake":           {input: ping},
		"clientZxid=0x5 serverZxid=0x0": {input: hello(proto.ConnectRequest{LastZxidSeen: 5})},
		"jute.maxbuffer":                {input: []byte("GET / HTTP/1.1")},
		"refusing to resume":            {hello(proto.ConnectRequest{Session: 9, HasReadOnly: true}), expired},
	} {
		p := newRig(t).dial()
		p.exchange(append(c.input, ping...))
		if p.wantClosed(reason); !bytes.Equal(p.received, c.want) {
			t.Errorf("%s: got %x", reason, p.received)
		}
	}
	r := newRig(t)
	r.Serve(nil, 0)
	p := r.dial()
	p.exchange(hello(proto.ConnectRequest{}))
	p.wantClosed("not serving yet")
}

func TestWordIsAnsweredWhateverTheFrameLimit(t *testing.T) {
	for _, limit := range []int{maxRequestBytes, math.MaxInt32} { // "ruok" is a length below the second
		r := newRig(t)
		r.MaxRequestBytes = limit
		r.Serve(nil, 0)
		p := r.dial()
		p.turn([]byte("ru"))
		if p.turn([]byte("ok\n")); string(p.received) != "imok" || p.next != Close || r.log.Len() > 0 {
			t.Errorf("limit %d: got %q, next=%d and the log %q", limit, p.received, p.next, &r.log)
		}
	}
}
