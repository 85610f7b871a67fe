package quorum

import (
	"log/slog"
	"testing"

	"github.com/paddock-zk/paddock/proto"
)

// Whole ensembles are tested in tests/sim and tests/mixed. These cases need learners that no real server would be.

// stubs are ports that finish each ordered job at once, and leave exports to the test.
type stubs struct {
	Storage
	Machine
	jobs    []func()
	exports []func(Copy, error)
}

func (s *stubs) Drain(done func())                      { s.jobs = append(s.jobs, done) }
func (s *stubs) SaveEpochs(_ proto.Epochs, done func()) { s.jobs = append(s.jobs, done) }
func (s *stubs) Append(proto.Batch, proto.Zxid)         {}
func (s *stubs) Hold(proto.Zxid)                        {}
func (s *stubs) Notify(int64, *proto.Notification)      {}
func (s *stubs) Dial(int64) Link                        { return nil }
func (s *stubs) Export(_ proto.Zxid, done func(Copy, error)) {
	s.exports = append(s.exports, done)
}

type stubLink struct {
	Link
	closed bool
}

func (*stubLink) Send(*proto.Packet) {}
func (*stubLink) Flush()             {}
func (*stubLink) String() string     { return "stub" }
func (l *stubLink) Close()           { l.closed = true }

type stubCopy struct{ Copy }

func (stubCopy) Close() {}

// lead returns server 3 of three, elected with a log that ends at 1:5.
func lead(t *testing.T) (*Node, *stubs) {
	s, last := new(stubs), proto.MakeZxid(1, 5)
	members := &proto.Membership{Members: []proto.Member{{ID: 1}, {ID: 2}, {ID: 3}}}
	for i := range members.Members {
		members.Members[i].Peers = []proto.Peer{{Host: "host"}}
	}
	cfg := Config{ID: 3, Membership: members, Limits: DefaultLimits, Logger: slog.New(slog.DiscardHandler)}
	n := NewNode(cfg, State{Applied: last, Committed: last}, s, s, s, 0)
	n.Start()
	for id := range int64(2) {
		n.Notification(id+1, proto.Notification{Round: 1, Vote: proto.Vote{Leader: 3, Zxid: last, Epoch: 1}})
	}
	s.settle(t, n)
	if _, leading := n.role.(*leader); !leading {
		t.Fatalf("the role is %T", n.role)
	}
	return n, s
}

func (s *stubs) settle(t *testing.T, n *Node) {
	for more := true; more; more = len(s.jobs) > 0 {
		for ; len(s.jobs) > 0; s.jobs = s.jobs[1:] {
			s.jobs[0]()
		}
		if err := n.Flush(); err != nil {
			t.Fatal(err)
		}
	}
}

func greetAsZooKeeper(n *Node, id int64, accepted proto.Epoch) *stubLink {
	link, h := new(stubLink), hello{id: id}
	n.Packet(link, &proto.Packet{Type: proto.PacketFollowerInfo, Zxid: proto.MakeZxid(accepted, 0), Data: h.encode()[:20]})
	return link
}

func TestAnImplausibleEpochIsRefused(t *testing.T) {
	n, s := lead(t)
	link := greetAsZooKeeper(n, 1, maxEpoch-1)
	greetAsZooKeeper(n, 2, 1)
	s.settle(t, n)
	if !link.closed || n.epochs.Accepted != 2 {
		t.Errorf("closed: %v, accepted epoch: %d", link.closed, n.epochs.Accepted)
	}
}

func TestOneTreeIsExportedAtATime(t *testing.T) {
	n, s := lead(t)
	links := []*stubLink{greetAsZooKeeper(n, 1, 0), greetAsZooKeeper(n, 2, 0)}
	s.settle(t, n)
	for _, link := range links {
		n.Packet(link, &proto.Packet{Type: proto.PacketAckEpoch, Data: make([]byte, 4)})
	}
	s.settle(t, n)
	n.Closed(links[1], nil) // the first to be served
	if s.settle(t, n); len(s.exports) != 1 {
		t.Fatalf("%d exports are running", len(s.exports))
	}
	s.exports[0](stubCopy{}, nil)
	if s.settle(t, n); len(s.exports) != 2 {
		t.Errorf("%d exports were begun, and the second learner still waits", len(s.exports))
	}
}
