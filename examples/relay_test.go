package examples

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tests/rig"
)

// A relay is the network between one program and the server.
type relay struct {
	addr   string
	events atomic.Int32 // watch events delivered
	reads  atomic.Int32 // getData requests
	silent atomic.Bool  // frames vanish, and nobody is told

	mu    sync.Mutex
	conns []net.Conn
	down  bool
	trap  func(request []byte) bool
}

func (s stage) newRelay() *relay {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(s.t, err)
	r := &relay{addr: listener.Addr().String()}
	s.t.Cleanup(func() {
		listener.Close()
		r.cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.carry(client, s.server)
		}
	}()
	return r
}

// cut closes the connections, and each new one until heal.
func (r *relay) cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.conns {
		conn.Close()
	}
	r.conns, r.down = nil, true
}

func (r *relay) heal() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.down = false
	r.silent.Store(false)
}

// loseReply lets the next request of that kind that contains text reach the server, and cuts in place of the reply.
func (r *relay) loseReply(op proto.Op, text string) *relay {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.trap = func(request []byte) bool {
		return opOf(request) == op && bytes.Contains(request, []byte(text))
	}
	return r
}

func opOf(request []byte) proto.Op { return proto.Op(binary.BigEndian.Uint32(request[4:])) }

func (r *relay) awaitCut(t *testing.T) {
	t.Helper()
	rig.Eventually(t, "the loss of a reply", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return r.down
	})
}

func (r *relay) carry(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	r.mu.Lock()
	down := r.down
	r.conns = append(r.conns, client)
	r.mu.Unlock()
	if down {
		return
	}
	xid := func(frame []byte) int32 { return int32(binary.BigEndian.Uint32(frame)) }
	var doomed atomic.Int32 // a client's xids start at 1
	go r.pump(server, client, func(request []byte) {
		if opOf(request) == proto.OpGetData {
			r.reads.Add(1)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.trap != nil && r.trap(request) {
			r.trap = nil
			doomed.Store(xid(request))
		}
	})
	r.pump(client, server, func(reply []byte) {
		switch xid(reply) {
		case -1:
			r.events.Add(1)
		case doomed.Load():
			r.cut()
		}
	})
}

// pump copies frames, and first shows each after the handshake to inspect.
func (r *relay) pump(to, from net.Conn, inspect func([]byte)) {
	in := bufio.NewReader(from)
	for handshake := true; ; handshake = false {
		frame, err := proto.ReadBuffer(in, 1<<20)
		if r.silent.Load() && err == nil {
			continue
		}
		if err != nil {
			if !r.silent.Load() {
				to.Close()
			}
			return
		}
		if !handshake {
			inspect(frame)
		}
		_, _ = to.Write(proto.AppendBytes(nil, frame)) // the other pump sees the failure
	}
}
