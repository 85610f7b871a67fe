package quorum

import (
	"errors"
	"log/slog"
	"testing"

	"github.com/paddock-zk/paddock/proto"
)

// offerSnapshot has a ZooKeeper leader send a snapshot at 1:5 to a server that has committed more.
func offerSnapshot(committed proto.Zxid) *Node {
	s, link := new(stubs), new(stubLink)
	cfg := Config{ID: 1, Membership: new(proto.Membership), Logger: slog.New(slog.DiscardHandler)}
	n := NewNode(cfg, State{Applied: committed, Committed: committed}, s, s, s, 0)
	n.role = &follower{Node: n, link: link, stage: awaitingSync, epoch: 3}
	n.Image(link, proto.MakeZxid(1, 5), struct{ Image }{})
	n.Packet(link, &proto.Packet{Type: proto.PacketNewLeader, Zxid: proto.MakeZxid(3, 0)})
	return n
}

func TestTheStartOfAnEpochIsNoProofOfAForeignHistory(t *testing.T) {
	n := offerSnapshot(proto.MakeZxid(2, 0))
	if _, looking := n.role.(*election); !looking || n.err != nil {
		t.Errorf("at 2:0 the role is %T, and the error %v", n.role, n.err)
	}
	if n = offerSnapshot(proto.MakeZxid(2, 1)); !errors.Is(n.err, ErrForeignHistory) {
		t.Errorf("at 2:1 the error is %v", n.err)
	}
}
