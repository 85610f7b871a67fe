package sim

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"slices"
	"syscall"
	"time"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/quorum"
)

// This file behaves as package net/peer says it does.

const (
	socketBytes   = 4 << 10 // what the kernel takes before a link counts bytes as buffered
	knockPatience = 500 * ms
	probeInterval = time.Second
	deadProbes    = 3
)

// A link implements quorum.Link.
type link struct {
	p      *process
	socket *socket
	to     int64

	round      [][]byte
	roundBytes int
	received   int64
	known      bool // to the Node
	ended      bool
	position   proto.Zxid // what the next proposal follows

	source bytes.Reader
	reader *bufio.Reader
}

func (p *process) newLink(k *socket, to int64) *link {
	l := &link{p: p, socket: k, to: to}
	l.reader = bufio.NewReaderSize(&l.source, 64)
	k.onData, k.onEnd = l.receive, l.end
	p.links = append(p.links, l)
	return l
}

func (p *process) Dial(id int64) quorum.Link {
	l := p.newLink(p.w.newSocket(p.id, p), id)
	l.known = true
	l.socket.dial(p.w.server(id), func(leader *process, k *socket) { leader.newLink(k, p.id) })
	return l
}

func (l *link) Send(packet *proto.Packet) {
	switch packet.Type {
	case proto.PacketDiff, proto.PacketTrunc, proto.PacketCopy:
		l.position = packet.Zxid
	case proto.PacketProposals:
		l.p.w.ledger.sawProposals(l.p.server, l.position, packet.Data)
		l.position = packet.Zxid
	case proto.PacketCopyData:
		l.p.w.reached["a snapshot sent"]++
	}
	l.queue(packet.Append(make([]byte, 0, 20+len(packet.Data)+len(packet.Auth))))
}

func (l *link) SendRaw(b []byte) { l.queue(slices.Clone(b)) }

func (l *link) queue(b []byte) {
	if !l.socket.closed {
		l.round, l.roundBytes = append(l.round, b), l.roundBytes+len(b)
	}
}

func (l *link) Flush() {
	for _, b := range l.round {
		l.socket.send(b)
	}
	l.round, l.roundBytes = l.round[:0], 0
}

func (l *link) Buffered() int   { return l.roundBytes + max(l.socket.queuedBytes-socketBytes, 0) }
func (l *link) Received() int64 { return l.received }
func (l *link) String() string  { return fmt.Sprint("s", l.to) }

func (l *link) Close() {
	l.Flush()
	l.socket.close()
	l.p.after(l.p.w.anyScale(500*ms), func() { l.end(net.ErrClosed) })
}

func (l *link) end(cause error) {
	if l.known && !l.ended {
		l.p.post(func() { l.p.replica.Node().Closed(l, cause) })
	}
	l.ended = true
	l.p.links = slices.DeleteFunc(l.p.links, func(other *link) bool { return other == l })
}

func (l *link) receive(data []byte) {
	w, to := l.p.w, l.p.id
	l.source.Reset(data)
	packet, err := proto.ReadPacket(l.reader, 8<<20)
	if err != nil {
		if !w.unchecked {
			w.fail(serverError, "server %d sent a packet that cannot be read: %v", l.to, err)
		}
		l.socket.abort(err)
		return
	}
	if packet.Type == proto.PacketHeartbeat {
		w.record(to, data[:16]) // its sessions come in no fixed order
	} else if w.record(to, data); *story {
		fmt.Printf("%11.6f %3d     < %d %v %v (%d)\n", w.now.Seconds(), to, l.to, packet.Type, packet.Zxid, len(packet.Data))
	}
	l.received, l.known = l.received+int64(len(data)), true
	w.onPacket(l.to, to, &packet)
	l.p.post(func() { l.p.replica.Node().Packet(l, &packet) })
}

func (p *process) Notify(to int64, m *proto.Notification) {
	k := p.channels[to]
	if k == nil {
		if p.dials[to] == nil {
			p.dialElection(to)
		}
		return
	}
	if n := len(k.queue); n > 1 && !k.closed && p.w.oneIn(2) { // the later one replaces it
		k.queue = k.queue[:n-1]
	}
	k.send(m.Append(nil))
}

// dialElection makes a connection that is kept if this is the higher id, and otherwise asks for a dial back.
func (p *process) dialElection(to int64) {
	p.dropElection(to)
	k := p.w.newSocket(p.id, p)
	finish := func(error) {
		if p.dials[to] == k {
			delete(p.dials, to)
		}
	}
	p.dials[to], k.onEnd = k, finish
	k.send([]byte("header"))
	k.dial(p.w.server(to), func(other *process, accepted *socket) {
		accepted.onEnd = func(error) {}
		if p.id > to {
			finish(nil)
			p.openChannel(to, k)
			accepted.onData = func([]byte) { other.openChannel(p.id, accepted) }
			return
		}
		k.close()
		p.after(knockPatience, func() { finish(nil) })
		accepted.onData = func([]byte) {
			accepted.close()
			other.dialElection(p.id)
		}
	})
}

func (p *process) dropElection(id int64) {
	if k := p.dials[id]; k != nil {
		k.close()
		delete(p.dials, id)
	}
	if k := p.channels[id]; k != nil {
		k.close()
		delete(p.channels, id)
		p.post(func() { p.replica.Node().ElectionLink(id, false) })
	}
}

func (p *process) openChannel(id int64, k *socket) {
	w, node := p.w, p.replica.Node()
	p.dropElection(id)
	p.channels[id] = k
	p.post(func() { node.ElectionLink(id, true) })
	k.onEnd = func(error) {
		if p.channels[id] == k {
			p.dropElection(id)
		}
	}
	k.onData = func(data []byte) {
		m, err := proto.ParseNotification(data)
		if err != nil {
			w.fail(serverError, "server %d sent a notification that cannot be read: %v", id, err)
		}
		if w.record(p.id, data); *story {
			fmt.Printf("%11.6f %3d     < %d %v round %d %v\n", w.now.Seconds(), p.id, id, m.State, m.Round, m.Vote)
		}
		p.post(func() { node.Notification(id, m) })
	}
	k.probe(0)
}

// probe is the kernel's keep-alive.
func (k *socket) probe(unanswered int) {
	k.w.after(probeInterval, func() {
		switch answered := k.w.passable(k.host, k.peer.host) && k.w.passable(k.peer.host, k.host); {
		case k.closed:
		case answered && k.peer.vanished, !answered && unanswered+1 == deadProbes:
			k.abort(syscall.ETIMEDOUT)
		case answered:
			k.probe(0)
		default:
			k.probe(unanswered + 1)
		}
	})
}
