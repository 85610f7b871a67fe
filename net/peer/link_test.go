package peer

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"reflect"
	"slices"
	"syscall"
	"testing"

	"github.com/paddock-zk/paddock/proto"
)

func ack(zxid proto.Zxid) proto.Packet { return proto.Packet{Type: proto.PacketAck, Zxid: zxid} }

func sized(n int) proto.Packet {
	return proto.Packet{Type: proto.PacketProposal, Data: make([]byte, n)}
}

func encode(packets ...proto.Packet) (wire []byte) {
	for _, p := range packets {
		wire = p.Append(wire)
	}
	return wire
}

func send(l *Link, packets ...proto.Packet) {
	for _, p := range packets {
		l.Send(&p)
	}
	l.Flush()
}

// wantPackets demands one call with exactly these.
func (n *node) wantPackets(want ...proto.Packet) *Link {
	n.t.Helper()
	got := receive(n.t, n.arrivals)
	if !reflect.DeepEqual(got.packets, want) {
		n.t.Fatalf("got %.200v, want %.200v", got.packets, want)
	}
	return got.link
}

// wantClosed takes any cause for nil.
func (n *node) wantClosed(link *Link, cause error) {
	n.t.Helper()
	if got := receive(n.t, n.closures); got.link != link || got.cause == nil || cause != nil && !errors.Is(got.cause, cause) {
		n.t.Fatalf("%v was closed by %v; want %v, by %v", got.link, got.cause, link, cause)
	}
}

// accepted returns a link that a learner, played by the test, has opened.
func accepted(t testing.TB) (*node, *Link, *socket) {
	m := members(loopback)
	n := start(t, m, 1)
	learner := call(t, peerOf(m, 1).Quorum(), encode(ack(0)))
	return n, n.wantPackets(ack(0)), learner
}

// dialled returns a link to a leader that the test plays.
func dialled(t *testing.T) (*node, *Link, *socket) {
	m := members(loopback, loopback)
	accept, n := listenAt(t, peerOf(m, 2).Quorum()), start(t, m, 1)
	link := n.Dial(2)
	send(link, ack(0))
	leader := accept()
	leader.want(encode(ack(0)))
	return n, link, leader
}

func TestPacketsComeTogetherAndDoNotWaitForAPartialOne(t *testing.T) {
	n, link, learner := accepted(t)
	wire := encode(ack(1), ack(2), sized(100))
	learner.send(wire[:70])
	n.wantPackets(ack(1), ack(2))
	learner.send(wire[70:])
	n.wantPackets(sized(100))
	if link.Received() != int64(20+len(wire)) || link.String() != learner.LocalAddr().String() {
		t.Errorf("%v received %d bytes", link, link.Received())
	}
	learner.Close()
	n.wantClosed(link, io.EOF)
}

func TestBytesKeepTheirOrderAcrossDirectWritesAndBacklog(t *testing.T) {
	_, link, learner := accepted(t)
	random, want := rand.NewChaCha8([32]byte{1}), make([]byte, 32<<20)
	_, _ = random.Read(want)
	go func() {
		sizes := rand.New(random)
		for rest := want; len(rest) > 0; {
			size := min(len(rest), 1+sizes.IntN(1<<sizes.IntN(21)))
			link.SendRaw(rest[:size])
			if rest = rest[size:]; sizes.IntN(2) == 0 || len(rest) == 0 {
				link.Flush()
			}
		}
	}()
	learner.want(want)
	eventually(t, "an empty buffer", func() bool { return link.Buffered() == 0 })
}

func TestDrainedFollowsEveryHighWater(t *testing.T) {
	n, link, learner := accepted(t)
	// The first size may leave in one write. The second cannot leave until the learner reads.
	for _, size := range []int{HighWaterBytes + 1, 32 << 20, HighWaterBytes + 1} {
		link.SendRaw(make([]byte, size))
		if link.Buffered() != size {
			t.Fatalf("%d of %d bytes are buffered", link.Buffered(), size)
		}
		if link.Flush(); size > 16<<20 && (link.Buffered() == 0 || len(n.drained) > 0) {
			t.Fatal("drained into a socket that nobody reads")
		}
		learner.want(make([]byte, size))
		receive(t, n.drained)
	}
	link.SendRaw(make([]byte, HighWaterBytes))
	link.Flush()
	learner.want(make([]byte, HighWaterBytes))
	if n.Close(); len(n.drained) > 0 {
		t.Error("Drained without a high water")
	}
}

func TestSmallRoundLeavesInFlushWithoutAllocating(t *testing.T) {
	_, link, learner := accepted(t)
	p := ack(1)
	send(link, p)
	learner.want(encode(p))
	eventually(t, "an idle writer", func() bool { return link.Buffered() == 0 })
	allocs := testing.AllocsPerRun(100, func() {
		link.Send(&p)
		if link.Flush(); link.Buffered() != 0 {
			t.Fatal("left to the writer")
		}
	})
	if allocs != 0 {
		t.Errorf("%v allocations a round", allocs)
	}
}

func TestCloseDeliversFirstThoughThePeerIsStillSending(t *testing.T) {
	n, link, learner := accepted(t)
	last := sized(200 << 10)
	link.Send(&last)
	link.Close()
	link.Close()
	send(link, ack(2))
	learner.send(encode(ack(1)))
	learner.want(encode(last))
	learner.wantHangUp()
	learner.Close()
	n.wantClosed(link, net.ErrClosed)
	if n.Close(); len(n.arrivals)+len(n.closures) > 0 {
		t.Error("the Handler heard more")
	}
}

func TestCloseGivesUpOnAStuckPeer(t *testing.T) {
	n, link, _ := accepted(t)
	link.SendRaw(make([]byte, 32<<20))
	link.Flush()
	link.Close()
	n.wantClosed(link, net.ErrClosed)
	if link.Buffered() != 0 {
		t.Errorf("%d bytes are still held", link.Buffered())
	}
}

func TestNetworkCloseEndsEverything(t *testing.T) {
	n, link, leader := dialled(t)
	silent := call(t, peerOf(n.opts.Membership, 1).Quorum(), nil)
	voter := call(t, peerOf(n.opts.Membership, 1).Election(), helloFrom(n.opts.Membership, 2))
	n.wantLinks("2 up")
	if n.Close(); len(n.closures) != 1 || n.isUp(2) {
		t.Fatal("Close returned before the Handler was told")
	}
	n.wantClosed(link, net.ErrClosed)
	for _, s := range []*socket{leader, silent, voter} {
		s.wantHangUp()
	}
	send(n.Dial(2), ack(1))
	n.Notify(2, &proto.Notification{})
	start(t, n.opts.Membership, 1) // the ports are free
}

func TestFailedDialIsClosed(t *testing.T) {
	n := start(t, members(loopback, loopback), 1)
	n.wantClosed(n.Dial(2), syscall.ECONNREFUSED)
	n.wantClosed(n.Dial(3), errNoAddress)
}

func TestSnapshotIsReadInPlace(t *testing.T) {
	n, link, leader := dialled(t)
	body, errBad := bytes.Repeat([]byte("tree"), 100_000), errors.New("bad snapshot")
	read := func(zxid proto.Zxid, r *bufio.Reader) error {
		got := make([]byte, len(body))
		if _, err := io.ReadFull(r, got); err != nil || zxid != 7 || !bytes.Equal(got, body) {
			return errBad
		}
		n.arrivals <- arrival{}
		return nil
	}
	n.snapshot <- read
	n.snapshot <- read
	leader.send(slices.Concat(encode(ack(1), proto.Packet{Type: proto.PacketSnap, Zxid: 7}), body, encode(ack(2))))
	n.wantPackets(ack(1))
	n.wantPackets()
	n.wantPackets(ack(2))
	leader.send(slices.Concat(encode(proto.Packet{Type: proto.PacketSnap, Zxid: 8}), body))
	n.wantClosed(link, errBad)
}

func TestQuorumGarbageCostsOnlyItsConnection(t *testing.T) {
	n, _, good := accepted(t)
	at, snap := peerOf(n.opts.Membership, 1).Quorum(), encode(proto.Packet{Type: proto.PacketSnap})
	for _, first := range [][]byte{[]byte("GET / HTTP/1.1\r\n\r\n"), encode(sized(maxFirstPacketBytes + 1))[:16], snap} {
		call(t, at, first).wantHangUp()
	}
	n.wantLog("did not open like a ZooKeeper peer")
	for _, later := range [][]byte{encode(sized(maxPacketBytes + 1))[:16], snap} {
		call(t, at, slices.Concat(encode(ack(1)), later)).wantHangUp()
		n.wantClosed(n.wantPackets(ack(1)), proto.ErrMalformed)
	}
	n.wantLog("oversized packet")
	good.send(encode(sized(maxPacketBytes)))
	n.wantPackets(sized(maxPacketBytes))
}

func TestLearnersAreBounded(t *testing.T) {
	n, _, first := accepted(t)
	at := peerOf(n.opts.Membership, 1).Quorum()
	for range maxExtraLearners {
		call(t, at, encode(ack(1)))
		n.wantPackets(ack(1))
	}
	call(t, at, encode(ack(2))).wantHangUp()
	n.wantLog("too many")
	first.Close()
	eventually(t, "room for another", func() bool {
		call(t, at, encode(ack(3)))
		return len(n.arrivals) > 0
	})
	n.wantPackets(ack(3))
}

// BenchmarkRoundTrip is a proposal and its acknowledgement, each through a channel as in a server.
func BenchmarkRoundTrip(b *testing.B) {
	m := members(loopback, loopback)
	leader, follower := start(b, m, 1), start(b, m, 2)
	up, proposal := follower.Dial(1), sized(100)
	send(up, ack(0))
	down := leader.wantPackets(ack(0))
	b.ReportAllocs()
	for b.Loop() {
		send(down, proposal)
		<-follower.arrivals
		send(up, ack(1))
		<-leader.arrivals
	}
}
