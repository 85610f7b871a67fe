package quorum

import (
	"fmt"
	"slices"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

// A caller is a learner that chose this server as its leader before this server had decided.
type caller struct {
	link  Link
	hello proto.Packet
	since time.Duration
}

// Packet takes in a packet from a leader or a learner. The Node keeps its bytes.
func (n *Node) Packet(link Link, p *proto.Packet) {
	if f, ok := n.role.(*follower); ok && f.link == link {
		if err := f.receive(p); err != nil {
			f.leave(err)
		}
		return
	}
	l, leading := n.role.(*leader)
	if leading {
		if from := l.learnerOn(link); from != nil {
			if err := l.receive(from, p); err != nil {
				l.drop(from, err.Error())
			}
			return
		}
	}
	_, looking := n.role.(*election)
	switch {
	case n.hungUp[link]:
	case p.Type != proto.PacketFollowerInfo && p.Type != proto.PacketObserverInfo || n.forgetCaller(link):
		n.refuse(link, unexpected(p))
	case leading:
		l.introduce(link, p)
	case looking:
		n.callers = append(n.callers, caller{link, *p, n.awake})
	default:
		n.hangUp(link)
	}
}

// Image takes in the snapshot that follows a ZooKeeper leader's SNAP.
func (n *Node) Image(link Link, zxid proto.Zxid, image Image) {
	if f, ok := n.role.(*follower); ok && f.link == link {
		if err := f.beginImage(zxid, image); err != nil {
			f.leave(err)
		}
	}
}

// Closed reports the end of a link, after which nothing more comes from it.
func (n *Node) Closed(link Link, cause error) {
	switch r := n.role.(type) {
	case *follower:
		if r.link == link {
			r.linkClosed(cause)
		}
	case *leader:
		if p := r.learnerOn(link); p != nil {
			r.drop(p, fmt.Sprint("its connection closed: ", cause))
		}
	}
	n.forgetCaller(link)
	delete(n.hungUp, link)
}

func (n *Node) hangUp(link Link) {
	n.hungUp[link] = true
	link.Close()
}

func (n *Node) refuse(link Link, cause error) {
	n.cfg.Logger.Warn("closing a connection to the quorum port", "peer", link.String(), "cause", cause)
	n.hangUp(link)
}

func (n *Node) forgetCaller(link Link) (found bool) {
	before := len(n.callers)
	n.callers = slices.DeleteFunc(n.callers, func(c caller) bool { return c.link == link })
	return len(n.callers) < before
}

func (n *Node) expireCallers() {
	for len(n.callers) > 0 && n.awake-n.callers[0].since > n.cfg.InitLimit {
		n.hangUp(n.callers[0].link)
		n.callers = n.callers[1:]
	}
}

func unexpected(p *proto.Packet) error {
	return fmt.Errorf("unexpected %v packet at zxid %v", p.Type, p.Zxid)
}

// A pulse tells how long a link has been silent. It counts bytes, not packets, so a long transfer or a
// backlog of inputs on this side is not taken for silence.
type pulse struct {
	received int64
	at       time.Duration
}

func (p *pulse) silence(link Link, awake time.Duration) time.Duration {
	if received := link.Received(); received != p.received {
		p.received, p.at = received, awake
	}
	return awake - p.at
}
