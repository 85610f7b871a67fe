package quorum

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

// A leader must steer clear of the bugs of older ZooKeeper followers. Real ones show them only by chance of timing,
// so these tests play the followers. The bugs that Paddock could have itself are in tests/sim.

func (*stubs) Apply(proto.Batch) error            { return nil }
func (*stubs) Start(proto.PeerState, proto.Epoch) {}
func (*stubs) Contact(time.Duration)              {}
func (*stubs) Migrate()                           {}

// A javaFollower is the test's end of a link to the leader.
type javaFollower struct {
	stubLink
	t        *testing.T
	leader   *Node
	ports    *stubs
	received []string
}

func (*javaFollower) Buffered() int { return 0 }

func (f *javaFollower) Send(p *proto.Packet) {
	if p.Type == proto.PacketUpToDate {
		f.received = append(f.received, p.Type.String())
	} else {
		f.received = append(f.received, fmt.Sprintf("%v %d:%d", p.Type, p.Zxid.Epoch(), p.Zxid.Counter()))
	}
}

// join brings a follower whose log ends at 1:5 as far as NEWLEADER.
func join(t *testing.T, n *Node, s *stubs, id int64) *javaFollower {
	f, h := &javaFollower{t: t, leader: n, ports: s}, hello{id: id}
	f.say(proto.PacketFollowerInfo, proto.MakeZxid(1, 0), h.encode()[:20])
	f.wantReceived("LEADERINFO 2:0")
	f.say(proto.PacketAckEpoch, proto.MakeZxid(1, 5), proto.AppendInt32(nil, int32(1)))
	return f
}

func (f *javaFollower) say(kind proto.PacketType, zxid proto.Zxid, data []byte) {
	f.leader.Packet(f, &proto.Packet{Type: kind, Zxid: zxid, Data: data})
	f.ports.settle(f.t, f.leader)
}

// acknowledge takes a counter in epoch 2. That of NEWLEADER is 0.
func (f *javaFollower) acknowledge(counter uint32) {
	f.say(proto.PacketAck, proto.MakeZxid(2, counter), nil)
}

func (f *javaFollower) wantReceived(want ...string) {
	f.t.Helper()
	if !slices.Equal(f.received, want) || f.closed {
		f.t.Fatalf("received %q, want %q; closed: %t", f.received, want, f.closed)
	}
	f.received = nil
}

// establish returns a leader of epoch 2 that has logged 2:1, and its one follower, which has not.
func establish(t *testing.T) (*Node, *javaFollower) {
	n, s := lead(t)
	f := join(t, n, s, 1)
	f.wantReceived("DIFF 1:5", "NEWLEADER 2:0")
	f.acknowledge(0)
	f.wantReceived("UPTODATE", "PROPOSAL 2:1")
	n.Synced(proto.MakeZxid(2, 1))
	s.settle(t, n)
	return n, f
}

// ZOOKEEPER-3911, 4646: the ACK of NEWLEADER may come before the history is on disk, but that of a proposal cannot.
func TestALeaderServesOnlyOnceItsEpochHasACommit(t *testing.T) {
	n, f := establish(t)
	if f.acknowledge(0); n.serving { // ZooKeeper repeats it
		t.Fatal("it serves on the ACK of NEWLEADER")
	}
	if f.acknowledge(1); !n.serving {
		t.Fatal("it does not serve")
	}
	f.wantReceived("COMMIT 2:1")
}

// ZOOKEEPER-4394: a proposal that is committed across NEWLEADER sends the follower back to the election.
// 4685: a transaction's ACK may overtake that of NEWLEADER.
func TestAnOpenProposalWaitsUntilZooKeeperIsUpToDate(t *testing.T) {
	n, first := establish(t)
	first.acknowledge(1)
	batch, zxid := n.Next()
	header := proto.TxnHeader{Zxid: zxid, Op: proto.OpError}
	batch.Add(proto.AppendInt32(header.Append(nil), proto.NoNode))

	late := join(t, n, first.ports, 2)
	late.wantReceived("DIFF 1:5", "PROPOSAL 2:1", "COMMIT 2:1", "NEWLEADER 2:0")
	n.Synced(zxid)
	first.acknowledge(2)
	first.wantReceived("COMMIT 2:1", "PROPOSAL 2:2", "COMMIT 2:2")
	late.acknowledge(1)
	late.wantReceived()
	late.acknowledge(0)
	late.wantReceived("UPTODATE", "PROPOSAL 2:2", "COMMIT 2:2")
}

// ZOOKEEPER-2418, 4925: a leader's DIFF has a hole. Another DIFF would have it too.
func TestAHoleInADiffIsAnsweredByAskingForACopy(t *testing.T) {
	n, _ := lead(t)
	link := new(stubLink)
	n.role = &follower{Node: n, link: link, stage: awaitingSync, epoch: 2}
	n.Packet(link, &proto.Packet{Type: proto.PacketDiff})
	for _, counter := range []uint32{6, 8} {
		header := proto.TxnHeader{Zxid: proto.MakeZxid(1, counter), Op: proto.OpError}
		n.Packet(link, &proto.Packet{
			Type: proto.PacketProposal, Zxid: header.Zxid, Data: proto.AppendInt32(header.Append(nil), proto.NoNode),
		})
		if hole := counter == 8; link.closed != hole || n.wantsCopy() != hole {
			t.Errorf("after 1:%d, closed: %t, wants a copy: %t", counter, link.closed, n.wantsCopy())
		}
	}
}
