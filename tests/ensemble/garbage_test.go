package ensemble

import (
	"bytes"
	"io"
	"math"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tests/rig"
)

func TestGarbageOnAPeerPortCostsOnlyItsConnection(t *testing.T) {
	t.Parallel()
	const strangerID int64 = 99
	text, ones := []byte("GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"), bytes.Repeat([]byte{0xff}, 64)
	huge := proto.AppendInt32(nil, int32(math.MaxInt32))
	packet := func(kind proto.PacketType, data []byte) []byte {
		return (&proto.Packet{Type: kind, Data: data}).Append(nil)
	}
	oversized := slices.Concat(packet(proto.PacketRequest, nil)[:12], huge)
	stranger := proto.AppendInt64(nil, strangerID) // the oldest form of an election header, which names no address
	learner := proto.AppendInt64(proto.AppendInt32(stranger[:8:8], int32(0x10000)), int64(0))
	toElection := map[string][]byte{
		"text":                  text,
		"ones":                  ones,
		"an oversized address":  slices.Concat(proto.AppendInt64(nil, int64(-65536)), stranger, huge),
		"an oversized vote":     slices.Concat(stranger, huge),
		"a vote of no length":   slices.Concat(stranger, make([]byte, 4)),
		"a short vote and ones": slices.Concat(stranger, proto.AppendBytes(nil, []byte{1, 2, 3}), ones),
	}
	toQuorum := map[string][]byte{
		"text":                      text,
		"ones":                      ones,
		"zeros":                     make([]byte, 64),
		"an oversized packet":       oversized,
		"a packet out of turn":      packet(proto.PacketAck, nil),
		"a short greeting":          packet(proto.PacketFollowerInfo, []byte{1}),
		"an unlisted voter":         packet(proto.PacketFollowerInfo, learner),
		"a greeting, then too much": slices.Concat(packet(proto.PacketObserverInfo, learner), oversized),
		"a greeting, then ones":     slices.Concat(packet(proto.PacketObserverInfo, learner), ones),
	}

	e := rig.StartEnsemble(t, 3)
	conns := dialAll(t, e.Members) // a server that lost its role would close its one
	for _, m := range e.Members {
		for port, inputs := range map[string]map[string][]byte{m.Ports.Election: toElection, m.Ports.Quorum: toQuorum} {
			for name, input := range inputs {
				socket, err := net.Dial("tcp", "127.0.0.1:"+port)
				must(t, err)
				must(t, socket.SetDeadline(time.Now().Add(rig.Patience)))
				_, err = socket.Write(input)
				must(t, err)
				if _, err := io.Copy(io.Discard, socket); err != nil && !client.Closed(err) {
					t.Errorf("server %d kept a connection that sent %s to port %s: %v", m.ID, name, port, err)
				}
				must(t, socket.Close())
			}
		}
		wantServed(t, conns...)
		rig.AwaitLine(t, rig.Logs(m), "dropped a connection that did not open like a ZooKeeper peer")
		rig.AwaitLine(t, rig.Logs(m), "dropped an election connection that sent garbage")
	}
}
