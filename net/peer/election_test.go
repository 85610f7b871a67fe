package peer

import (
	"bufio"
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/proto"
)

// hello spells out the usual header.
func hello(id int64, address string) []byte {
	return proto.AppendString(proto.AppendInt64([]byte("\xff\xff\xff\xff\xff\xff\x00\x00"), id), address)
}

func helloFrom(m *proto.Membership, id int64) []byte {
	return hello(id, m.Members[id-1].Peers[0].Election().String())
}

func frame(round int64) []byte {
	return proto.AppendBytes(nil, (&proto.Notification{Round: round}).Append(nil))
}

func (n *node) wantVote(from, round int64) {
	n.t.Helper()
	if got := receive(n.t, n.votes); got.from != from || got.Round != round {
		n.t.Fatalf("got %+v, want round %d from %d", got, round, from)
	}
}

func TestHigherIDKeepsItsDialAndSendsNothingStale(t *testing.T) {
	m := members(loopback, loopback)
	accept, n := listenAt(t, peerOf(m, 1).Election()), start(t, m, 2)
	n.Notify(1, &proto.Notification{Round: 1})
	low := accept()
	low.want(helloFrom(m, 2))
	n.wantLinks("1 up")
	n.Notify(1, &proto.Notification{Round: 2})
	low.want(frame(2))
	low.send(frame(3))
	n.wantVote(1, 3)
	low.Close()
	n.wantLinks("1 down")

	n.Notify(1, &proto.Notification{Round: 4})
	low = accept()
	n.wantLinks("1 up")
	n.Notify(1, &proto.Notification{Round: 5})
	low.want(slices.Concat(helloFrom(m, 2), frame(5)))
}

func TestLowerIDKnocksAndTakesTheNewestConnection(t *testing.T) {
	m := members(loopback, loopback)
	accept, n := listenAt(t, peerOf(m, 2).Election()), start(t, m, 1)
	n.Notify(2, &proto.Notification{})
	knock := accept()
	knock.want(helloFrom(m, 1))
	knock.wantHangUp()

	slow := call(t, peerOf(m, 1).Election(), nil)
	first := call(t, peerOf(m, 1).Election(), slices.Concat(helloFrom(m, 2), frame(1)))
	n.wantVote(2, 1)
	slow.send(helloFrom(m, 2))
	slow.wantHangUp()
	call(t, peerOf(m, 1).Election(), slices.Concat(proto.AppendInt64(nil, int64(2)), frame(2))) // the oldest header
	first.wantHangUp()
	n.wantVote(2, 2)
	n.wantLinks("2 up", "2 down", "2 up")
}

func TestKnockBringsADialBack(t *testing.T) {
	m := members(loopback, loopback)
	elsewhere := proto.Endpoint{Host: loopback, Port: freePort()}
	configured, announced, n := listenAt(t, peerOf(m, 1).Election()), listenAt(t, elsewhere), start(t, m, 2)
	var previous *socket
	for address, accept := range map[string]func() *socket{
		elsewhere.String(): announced,
		// ZOOKEEPER-2164: these would lead to the port that was announced.
		fmt.Sprint("0.0.0.0:", elsewhere.Port):           configured,
		fmt.Sprint("[0:0:0:0:0:0:0:0]:", elsewhere.Port): configured,
		"unknown:1": configured,
		"hung:1":    configured,
	} {
		call(t, peerOf(m, 2).Election(), hello(1, address)).wantHangUp()
		back := accept()
		back.want(helloFrom(m, 2))
		if previous != nil {
			previous.wantHangUp()
			n.wantLinks("1 down")
		}
		n.wantLinks("1 up")
		previous = back
	}
}

func TestEveryPairConnectsWhenAllDialAtOnce(t *testing.T) {
	m := members(slices.Repeat([]string{loopback}, 5)...)
	var nodes []*node
	for _, member := range m.Members {
		nodes = append(nodes, start(t, m, member.ID))
	}
	heard := map[[2]int64]bool{}
	eventually(t, "a vote from each at each", func() bool {
		for _, n := range nodes {
			for _, member := range m.Members {
				n.Notify(member.ID, &proto.Notification{})
			}
			for len(n.votes) > 0 {
				heard[[2]int64{n.opts.ID, (<-n.votes).from}] = true
			}
		}
		return len(heard) == 5*4
	})
}

func TestOnlyTheNewestNotificationWaitsForAStuckPeer(t *testing.T) {
	m := members(loopback, loopback)
	n := start(t, m, 1)
	stuck := call(t, peerOf(m, 1).Election(), helloFrom(m, 2))
	n.wantLinks("2 up")
	const sent = 200
	config := strings.Repeat("x", 400<<10)
	for round := range int64(sent) {
		n.Notify(2, &proto.Notification{Round: round + 1, Config: config})
	}
	count := 0
	for last := int64(0); last < sent; count++ {
		body, err := proto.ReadBuffer(stuck.r, maxNotificationBytes)
		must(t, err)
		got, err := proto.ParseNotification(body)
		if err != nil || got.Round <= last {
			t.Fatalf("round %d after %d: %v", got.Round, last, err)
		}
		last = got.Round
	}
	if count > sent/2 {
		t.Errorf("%d of %d were kept", count, sent)
	}
}

// ZOOKEEPER-3769
func TestTruncatedNotificationCostsOnlyItself(t *testing.T) {
	m := members(loopback, loopback)
	n := start(t, m, 1)
	short := proto.AppendBytes(nil, frame(1)[proto.LengthBytes:][:36])
	call(t, peerOf(m, 1).Election(), slices.Concat(helloFrom(m, 2), short, frame(2)))
	n.wantVote(2, 2)
	n.wantLog("malformed notification")
}

func TestElectionGarbageCostsOnlyItsConnection(t *testing.T) {
	m := members(loopback, loopback, loopback)
	n, at := start(t, m, 1), peerOf(m, 1).Election()
	good := call(t, at, helloFrom(m, 2))
	for _, garbage := range [][]byte{
		[]byte("GET / HTTP/1.1\r\nHost: x\r\n\r\n"), bytes.Repeat([]byte{0x80}, 30),
		hello(-5, "a:1"), hello(3, ""), hello(3, "a"), hello(3, "a\n:1"), hello(3, strings.Repeat("a", 2047)+":1"),
		proto.AppendInt32(helloFrom(m, 3), int32(0)), proto.AppendInt32(helloFrom(m, 3), int32(-1)),
		proto.AppendInt32(helloFrom(m, 3), int32(maxNotificationBytes+1)),
	} {
		call(t, at, garbage).wantHangUp()
	}
	n.wantLog("did not open like a ZooKeeper peer")
	n.wantLog("sent garbage")
	good.send(frame(1))
	n.wantVote(2, 1)
}

func TestOwnIDIsADuplicatedMyID(t *testing.T) {
	m := members(loopback)
	n := start(t, m, 1)
	call(t, peerOf(m, 1).Election(), helloFrom(m, 1)).wantHangUp()
	n.wantLog("myid is duplicated")
}

func TestStrangersAreAnsweredAndBounded(t *testing.T) {
	m := members(loopback, loopback)
	n, at := start(t, m, 1), peerOf(m, 1).Election()
	anonymous := call(t, at, slices.Concat(hello(anonymousID, "a:1"), frame(1)))
	n.wantLinks("-1 up")
	n.wantVote(-1, 1)
	n.Notify(-1, &proto.Notification{Round: 2})
	anonymous.want(frame(2))
	for id := range int64(maxStrangers - 1) {
		call(t, at, hello(100+id, "a:1"))
		n.wantLinks(fmt.Sprint(100+id, " up"))
	}
	call(t, at, hello(99, "a:1")).wantHangUp()
	n.wantLog("too many")
	call(t, at, helloFrom(m, 2))
	n.wantLinks("2 up")

	anonymous.Close()
	n.wantLinks("-1 down")
	eventually(t, "room for another", func() bool {
		call(t, at, hello(99, "a:1"))
		return n.isUp(99)
	})
}

func FuzzHeader(f *testing.F) {
	f.Add(hello(1, "zk-1.example:3888|[::1]:1|0.0.0.0:2"))
	f.Add(make([]byte, 8))
	f.Fuzz(func(t *testing.T, wire []byte) {
		h, err := readHeader(bufio.NewReader(bytes.NewReader(wire)))
		if err != nil || len(h.addresses) == 0 {
			return
		}
		again, err := readHeader(bufio.NewReader(bytes.NewReader(h.append(nil))))
		if err != nil || h.id < 0 || again.id != h.id || !slices.Equal(again.addresses, h.addresses) {
			t.Errorf("%+v came back as %+v, %v", h, again, err)
		}
	})
}
