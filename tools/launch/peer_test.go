//go:build interop

package launch_test

import (
	"bufio"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/net/peer"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/launch"
)

// A puppet is a member played by the test, over Paddock's codecs and peer network. With the one ZooKeeper,
// which is server 2, it makes a quorum of three.
type puppet struct {
	t       *testing.T
	java    *launch.Member
	network *peer.Network
	link    *peer.Link
	votes   chan proto.Notification
	packets chan arrival
	closed  atomic.Bool
}

type arrival struct {
	proto.Packet
	link *peer.Link
}

const javaID = 2

var epochStart, protocolVersion = proto.MakeZxid(1, 0), proto.AppendInt32(nil, int32(0x10000))

// elect returns once ZooKeeper reports the given state under the given leader.
func elect(t *testing.T, id, leader int64, state proto.PeerState, config ...string) *puppet {
	t.Helper()
	options := launch.Options{Program: launch.ZooKeeper("-Xmx128m"), Config: config}
	e := configure(t, launch.EnsembleOptions{Options: options, Voters: 3})
	p := &puppet{t: t, java: e.Members[javaID-1],
		votes: make(chan proto.Notification, 1000), packets: make(chan arrival, 1000)}
	membership := load(t, e.Members[id-1]).Membership
	// ZooKeeper's line for the puppet leads nowhere on the election port, so only the puppet's own dial, or the
	// address in its knock, can bring a connection.
	text, spare := membership.String(), configure(t, launch.EnsembleOptions{Options: neverRun, Voters: 1})
	port, err := proto.ParsePort(spare.Members[0].Ports.Election)
	must(t, err)
	membership.Members[id-1].Peers[0].ElectionPort = port
	must(t, p.java.Spawn())
	p.network, err = peer.Listen(peer.Options{
		ID: id, Membership: membership, MaxPacketBytes: 1 << 20, Logger: slog.New(slog.DiscardHandler),
	}, p)
	must(t, err)
	t.Cleanup(p.network.Close)

	vote := proto.Notification{Vote: proto.Vote{Leader: leader}, Round: 1, Config: text, Paddock: true}
	for deadline := time.After(time.Minute); ; {
		p.network.Notify(javaID, &vote)
		select {
		case <-deadline:
			t.Fatalf("ZooKeeper never said %v", state)
		case <-time.After(300 * time.Millisecond): // more than the silence that ZooKeeper waits for
		}
		for len(p.votes) > 0 {
			got := <-p.votes
			if got.Config != vote.Config || got.Paddock {
				t.Fatalf("ZooKeeper sent %+v; want the config %q", got, vote.Config)
			}
			if got.State == state && got.Vote.Leader == leader {
				return p
			}
		}
	}
}

func (p *puppet) Notification(_ int64, n proto.Notification) { p.votes <- n }
func (p *puppet) ElectionLink(int64, bool)                   {}
func (p *puppet) Drained(*peer.Link)                         {}
func (p *puppet) Closed(*peer.Link, error)                   { p.closed.Store(true) }

func (p *puppet) Snapshot(*peer.Link, proto.Zxid, *bufio.Reader) error {
	return errors.New("two empty servers need no snapshot")
}

func (p *puppet) Packets(link *peer.Link, packets []proto.Packet) {
	for _, packet := range packets {
		p.packets <- arrival{packet, link}
	}
}

func (p *puppet) send(kind proto.PacketType, zxid proto.Zxid, data []byte) {
	p.link.Send(&proto.Packet{Type: kind, Zxid: zxid, Data: data})
	p.link.Flush()
}

// want skips pings.
func (p *puppet) want(kind proto.PacketType, zxid proto.Zxid) proto.Packet {
	p.t.Helper()
	for deadline := time.After(time.Minute); ; {
		select {
		case <-deadline:
			p.t.Fatalf("no %v came", kind)
		case got := <-p.packets:
			if p.link = got.link; got.Type == kind && got.Zxid == zxid {
				return got.Packet
			} else if got.Type != proto.PacketPing {
				p.t.Fatalf("got %v %v, want %v %v", got.Type, got.Zxid, kind, zxid)
			}
		}
	}
}

func TestFollowingZooKeeper(t *testing.T) {
	p := elect(t, 1, javaID, proto.Leading, "group.1=1:2:3", "weight.3=0")
	info := slices.Concat(proto.AppendInt64(nil, int64(1)), protocolVersion, make([]byte, 8))
	// ZooKeeper says that it leads before it opens its quorum port.
	for deadline := time.Now().Add(time.Minute); len(p.packets) == 0 && time.Now().Before(deadline); {
		if p.link == nil || p.closed.Swap(false) {
			p.link = p.network.Dial(javaID)
			p.send(proto.PacketFollowerInfo, 0, info)
		}
		time.Sleep(10 * time.Millisecond)
	}
	p.want(proto.PacketLeaderInfo, epochStart)
	p.send(proto.PacketAckEpoch, 0, make([]byte, 4))
	p.want(proto.PacketDiff, 0)
	p.want(proto.PacketNewLeader, epochStart)
	p.send(proto.PacketAck, epochStart, nil)
	p.want(proto.PacketUpToDate, -1)

	create := (&proto.Write{Op: proto.OpCreate, Path: []byte("/a"), ACL: proto.OpenACL}).Append(nil)
	identities := proto.AppendString(proto.AppendString(proto.AppendInt32(nil, int32(1)), "ip"), "127.0.0.1")
	const session = proto.SessionID(1<<56 | 7)
	for i, step := range []struct {
		op, want  proto.Op
		body      []byte
		wantBytes int
	}{
		{proto.OpCreateSession, proto.OpCreateSession, proto.AppendInt32(nil, int32(30000)), 4},
		{proto.OpCreate, proto.OpCreate, create, len(create) + 1},
		{proto.OpCreate, proto.OpError, create, 4},
		{proto.OpCloseSession, proto.OpCloseSession, nil, 4},
	} {
		zxid := epochStart + proto.Zxid(i+1)
		request := proto.AppendInt32(proto.AppendInt32(proto.AppendInt64(nil, session), int32(i)), step.op)
		request = append(request, step.body...)
		p.link.Send(&proto.Packet{Type: proto.PacketRequest, Zxid: -1, Data: request, Auth: identities})
		p.link.Flush()
		txn, err := proto.TxnFromZooKeeper(p.want(proto.PacketProposal, zxid).Data)
		must(t, err)
		if h := txn.Header(); h.Op != step.want || h.Session != session || len(txn.Body()) != step.wantBytes {
			t.Fatalf("%v became %+v with the body %x", step.op, h, txn.Body())
		}
		p.send(proto.PacketAck, zxid, nil)
		p.want(proto.PacketCommit, zxid)
	}
}

func TestLeadingZooKeeper(t *testing.T) {
	p := elect(t, 3, 3, proto.Following)
	p.want(proto.PacketFollowerInfo, 0)
	p.send(proto.PacketLeaderInfo, epochStart, protocolVersion)
	p.want(proto.PacketAckEpoch, 0)
	p.send(proto.PacketDiff, 0, nil)
	p.send(proto.PacketNewLeader, epochStart, []byte(load(t, p.java).Membership.String()))
	p.want(proto.PacketAck, epochStart)
	p.send(proto.PacketUpToDate, -1, nil)
	p.want(proto.PacketAck, epochStart)
	must(t, p.java.WaitServing())

	zxid := epochStart
	commit := func(header proto.TxnHeader, body []byte) {
		zxid++
		header.Zxid = zxid
		p.send(proto.PacketProposal, zxid, proto.Txn(append(header.Append(nil), body...)).AppendForZooKeeper(nil))
		p.want(proto.PacketAck, zxid)
		p.send(proto.PacketCommit, zxid, nil)
	}
	step := proto.Change{Op: proto.OpCreate2, Path: []byte("/a"), Data: []byte("value"), ACL: proto.OpenACL, Version: 1}
	commit(proto.TxnHeader{Session: 9, Op: proto.OpMulti}, step.AppendStep(proto.AppendInt32(nil, int32(1))))

	read := make(chan string, 1)
	go func() {
		defer close(read)
		if reader, err := client.Dial(p.java.Addr); err == nil {
			defer reader.Drop()
			data, _, _ := reader.Get("/a")
			read <- string(data)
		}
	}()
	request := proto.NewReader(p.want(proto.PacketRequest, -1).Data)
	header := proto.TxnHeader{Session: proto.SessionID(request.Int64()), Cxid: request.Int32(), Op: proto.Op(request.Int32())}
	commit(header, append(request.Rest(), "sixteen byte key"...))
	if got := <-read; got != "value" || header.Op != proto.OpCreateSession {
		t.Errorf("after %v, a client of ZooKeeper read %q", header.Op, got)
	}
}
