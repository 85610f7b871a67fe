package sim

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

// FuzzNode has an ensemble run for a number of events, which leaves each server in some role and stage,
// and then tells one of them anything at all. It may hang up or stop, but must not panic.
//
// The input is a run of messages:
//
//	kind byte | sender byte | type byte | epoch byte | counter byte | length byte | data
func FuzzNode(f *testing.F) {
	for events := uint16(0); events < 700; events += 35 {
		for id := range byte(4) {
			f.Add(events, id, []byte{0, 0, 3, 1, 1, 0, 1, 1, 1, 1, 1, 0, 2, 2, 11, 0, 0, 20, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0})
			for kind := range byte(packetTypes) {
				f.Add(events, id, []byte{0, id, kind, 1, 2, 0})
			}
		}
	}
	f.Fuzz(func(t *testing.T, events uint16, id byte, input []byte) {
		w := newWorld(rand.New(rand.NewPCG(1, 0)), defaults(3, 1))
		w.unchecked = true
		failed := w.run(func() {
			for _, s := range w.servers {
				s.start()
			}
			c := w.newClient(longTimeout, w.server(1))
			c.work = func() { c.create(key) }
			left := int(events % 1024)
			w.runUntil(time.Second, func() bool { left--; return left < 0 })
			victim := w.servers[int(id)%len(w.servers)]
			for r := proto.NewReader(input); r.Len() >= 6 && victim.process != nil; {
				head := r.Take(6)
				victim.process.inject(head, r.Take(min(int(head[5]), r.Len())))
				w.runFor(time.Duration(head[0]/4) * 100 * us)
			}
			w.runFor(2 * tickInterval)
		})
		if failed != nil && failed.check == panicked {
			t.Fatal(failed)
		}
	})
}

const (
	zooKeeperTypes = int(proto.PacketInformAndActivate) + 1
	packetTypes    = zooKeeperTypes + int(proto.PacketMoved-proto.PacketProposals) + 1
)

func (p *process) inject(head, data []byte) {
	node, from := p.replica.Node(), int64(head[1]%6)
	packet := proto.Packet{Type: proto.PacketType(int(head[2]) % packetTypes), Data: data}
	if int(packet.Type) >= zooKeeperTypes {
		packet.Type += proto.PacketProposals - proto.PacketType(zooKeeperTypes)
	}
	packet.Zxid = proto.MakeZxid(proto.Epoch(int8(head[3])), uint32(int8(head[4])))
	switch kind := head[0] % 4; {
	case kind == 0 && len(p.links) > 0: // on a connection that is in use
		l := p.links[int(head[1])%len(p.links)]
		l.known = true
		p.post(func() { node.Packet(l, &packet) })
	case kind <= 1: // on a new one, which later messages may continue
		l := p.newLink(p.w.newSocket(p.id, p), from)
		l.known = true
		p.post(func() { node.Packet(l, &packet) })
	case from == p.id: // the network refuses those
	case kind == 2:
		m := proto.Notification{
			State: proto.PeerState(head[2] % 4), Round: int64(head[2] / 4 % 4), Paddock: head[2] < 128,
			Vote: proto.Vote{Leader: int64(head[1]/6%8) - 1, Zxid: packet.Zxid, Epoch: int64(packet.Zxid.Epoch())},
		}
		p.post(func() { node.Notification(from, m) })
	default:
		if m, err := proto.ParseNotification(data); err == nil {
			p.post(func() { node.Notification(from, m) })
		}
	}
}
