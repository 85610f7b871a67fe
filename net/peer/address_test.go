package peer

import (
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/proto"
)

// ZOOKEEPER-3756
func TestHungDialHoldsUpNothing(t *testing.T) {
	m := members("hung", loopback, loopback)
	accept, n := listenAt(t, peerOf(m, 1).Election()), start(t, m, 3)
	start(t, m, 2)
	n.Notify(1, &proto.Notification{})
	link := n.Dial(1)
	call(t, peerOf(m, 3).Election(), nil)
	n.Notify(2, &proto.Notification{})
	n.wantLinks("2 up")

	// A knock does not wait for the dial that hangs either.
	call(t, peerOf(m, 3).Election(), hello(1, peerOf(m, 1).Election().String()))
	accept().want(helloFrom(m, 3))
	if len(n.closures) > 0 {
		t.Error("all that took as long as a dial's timeout")
	}
	link.Close()
	n.wantClosed(link, net.ErrClosed)
}

// ZOOKEEPER-1506
func TestNamesAreResolvedAtEveryDial(t *testing.T) {
	m := members("zk1", loopback)
	votes, learners, n := listenAt(t, peerOf(m, 1).Election()), listenAt(t, peerOf(m, 1).Quorum()), start(t, m, 2)
	for range 2 {
		n.Delete("zk1")
		n.Dial(1)
		if c := receive(t, n.closures); !strings.Contains(c.cause.Error(), "dial server 1: no such host") {
			t.Fatalf("closed by %v", c.cause)
		}
		n.Notify(1, &proto.Notification{})
		n.wantLog("cannot reach")

		n.Store("zk1", loopback)
		link := n.Dial(1)
		learners().Close()
		n.wantClosed(link, nil)
		n.reach(1)
		votes().Close()
		n.wantLinks("1 up", "1 down")
	}
}

// ZOOKEEPER-3320
func TestOwnNameIsRetriedUntilItResolvesToThisHost(t *testing.T) {
	m := members("zk1", loopback)
	n, other := start(t, m, 1), start(t, m, 2)
	n.wantLog(`myid=1 address=zk1:`)
	n.Store("zk1", "192.0.2.1") // reserved for documentation; it is only bound, never dialled
	n.wantLog("assign requested address")
	n.Store("zk1", loopback)
	other.Store("zk1", loopback)
	other.reach(1)
	n.wantLog("listening on the quorum port")
}

func TestEveryAddressOfAServerIsOpenedAndTried(t *testing.T) {
	m := members(loopback, loopback)
	dead, second := proto.Peer{Host: loopback, QuorumPort: freePort(), ElectionPort: freePort()}, peerOf(members(""), 1)
	own, far := *m, *m
	own.Members, far.Members = slices.Clone(m.Members), slices.Clone(m.Members)
	own.Members[0].Peers = []proto.Peer{peerOf(m, 1), second}
	far.Members[0].Peers = []proto.Peer{{Host: "hung"}, dead, second}
	n, other := start(t, &own, 1), start(t, &far, 2)
	other.reach(1)
	send(other.Dial(1), ack(1))
	n.wantPackets(ack(1))
}

func TestSeveralAddressesChangeTheHeadersVersion(t *testing.T) {
	got := header{7, []proto.Endpoint{{Host: "a", Port: 1}, {Host: "::1", Port: 2}}}.append(nil)
	want := hello(7, "a:1|[::1]:2")
	if want[7] = 1; string(got) != string(want) {
		t.Errorf("got %q", got)
	}
}

func TestListeningOnEveryAddress(t *testing.T) {
	for host, onAll := range map[string]bool{"0.0.0.0": false, "unknown": true} {
		m, n := members(host, loopback), newNode(t)
		opts := n.options(m, 1)
		opts.ListenOnAllIPs = onAll
		n.listen(opts)
		call(t, peerOf(m, 1).Election(), helloFrom(m, 2))
		n.wantLinks("2 up")
	}
}

func TestListenErrorsNameMyID(t *testing.T) {
	m, n := members(loopback), newNode(t)
	if _, err := Listen(n.options(m, 2), n); err == nil || !strings.Contains(err.Error(), "no line server.2") {
		t.Errorf("without a line: %v", err)
	}
	listenAt(t, peerOf(m, 1).Election())
	if _, err := Listen(n.options(m, 1), n); err == nil || !strings.Contains(err.Error(), "myid may be a duplicate") {
		t.Errorf("with a port in use: %v", err)
	}
	listenAt(t, peerOf(m, 1).Quorum()) // it was given back
}

func TestSilentConnectionsCannotKeepAPeerOut(t *testing.T) {
	t.Parallel()
	m := members(loopback, loopback)
	n := start(t, m, 1)
	var oldest, newest []*socket
	for _, at := range []proto.Endpoint{peerOf(m, 1).Election(), peerOf(m, 1).Quorum()} {
		oldest = append(oldest, call(t, at, nil))
		for range maxUngreeted {
			call(t, at, nil)
		}
		newest = append(newest, call(t, at, []byte{0}))
	}
	oldest[0].wantHangUp()
	oldest[1].wantHangUp()
	n.wantLog("said nothing while")
	other := start(t, m, 2)
	other.reach(1)
	link := other.Dial(1)
	send(link, ack(1))
	n.wantPackets(ack(1))
	if testing.Short() {
		return
	}

	// The wait for a greeting ends, but only for connections that gave none.
	newest[0].wantHangUp()
	newest[1].wantHangUp()
	send(link, ack(2))
	n.wantPackets(ack(2))
	if !other.isUp(1) || len(n.closures) > 0 {
		t.Error("a real peer was dropped, or the Handler heard of a silent one")
	}
}
