package bench

import (
	"bufio"
	"io"
	"net"
	"sync"
	"testing"

	"github.com/paddock-zk/paddock/proto"
)

// An exchange is a frame on its way from the server, with what a liar may want to know about it.
type exchange struct {
	conn    int      // 0 for the first connection accepted
	op      proto.Op // of the request; opEvent and OpCreateSession stand for the frames without one
	request []byte   // the request's body
	frame   []byte   // without its length
}

const opEvent proto.Op = 0

// A lie returns the frames to deliver in place of one. Calls do not overlap.
type lie func(exchange) [][]byte

// startLiar stands a proxy in front of an honest server, and returns its address.
func startLiar(t *testing.T, server string, tell lie) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var relays sync.WaitGroup
	t.Cleanup(func() {
		_ = listener.Close()
		relays.Wait()
	})
	var mu sync.Mutex
	relays.Go(func() {
		for conn := 0; ; conn++ {
			front, err := listener.Accept()
			if err != nil {
				return
			}
			relays.Go(func() {
				relay(t, front, server, func(e exchange) [][]byte {
					mu.Lock()
					defer mu.Unlock()
					e.conn = conn
					return tell(e)
				})
			})
		}
	})
	return listener.Addr().String()
}

func relay(t *testing.T, front net.Conn, server string, tell lie) {
	defer front.Close()
	back, err := net.Dial("tcp", server)
	if err != nil {
		t.Error(err)
		return
	}
	defer back.Close()
	asked := make(chan exchange, 2*windowRequests)
	go func() {
		defer back.Close()
		eachFrame(front, func(first bool, frame []byte) {
			if first {
				asked <- exchange{op: proto.OpCreateSession}
			} else {
				r := proto.NewReader(frame[4:])
				asked <- exchange{op: proto.Op(r.Int32()), request: frame[proto.RequestHeaderBytes:]}
			}
			_, _ = back.Write(proto.AppendBytes(nil, frame))
		})
	}()
	eachFrame(back, func(first bool, frame []byte) {
		var e exchange
		if r := proto.NewReader(frame); first || r.Int32() != proto.XidEvent {
			e = <-asked
		}
		e.frame = frame
		for _, told := range tell(e) {
			_, _ = front.Write(proto.AppendBytes(nil, told))
		}
	})
}

func eachFrame(conn net.Conn, visit func(first bool, frame []byte)) {
	in := bufio.NewReader(conn)
	for first := true; ; first = false {
		length, err := in.Peek(proto.LengthBytes)
		if err != nil {
			return
		}
		frame := make([]byte, proto.LengthBytes+proto.FrameLength(length))
		if _, err := io.ReadFull(in, frame); err != nil {
			return
		}
		visit(first, frame[proto.LengthBytes:])
	}
}
