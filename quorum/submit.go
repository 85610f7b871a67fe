package quorum

import (
	"slices"

	"github.com/paddock-zk/paddock/proto"
)

// These are for the Machine, between its Start and its Stop.

// Submit sends a session's requests to the leader: whole frames, each a write or a sync. Each write
// gives one transaction and each sync one Machine.Synced, in order. Submit does not keep the bytes.
func (n *Node) Submit(session proto.SessionID, auth, frames []byte) {
	if f, ok := n.role.(*follower); ok {
		f.forward(session, auth, frames)
	} else {
		n.machine.Prepare(n.cfg.ID, session, auth, frames)
	}
}

// Renew asks the leader to move a session here. Machine.Renewed answers before any later sync is.
func (n *Node) Renew(session proto.SessionID, timeoutMs int32) {
	if f, ok := n.role.(*follower); ok {
		f.send(proto.PacketRevalidate, noZxid, proto.AppendInt32(proto.AppendInt64(nil, session), timeoutMs))
	} else {
		n.machine.Renewed(n.machine.Renew(n.cfg.ID, session, timeoutMs))
	}
}

// Next returns the batch that a leader's next transaction is to be added to, and that transaction's zxid.
func (n *Node) Next() (*proto.Batch, proto.Zxid) {
	if len(n.log.open.Bytes) >= n.cfg.Limits.BatchBytes {
		n.seal()
	}
	return &n.log.open, n.role.(*leader).successor(n.log.end())
}

// Sync has a leader answer a sync, in its place among the transactions of the same server.
func (n *Node) Sync(from int64) {
	l := n.role.(*leader)
	if b := l.newBarrier(proto.Packet{Type: proto.PacketSync}); from == n.cfg.ID {
		l.ownSyncs = append(l.ownSyncs, b)
	} else if p := l.learnerWithID(from); p != nil {
		p.replies = append(p.replies, b)
	}
}

// Evict has a leader tell a server that a session has left it. That arrives before any transaction
// from the session's new connection, which the old one could otherwise take for its own.
func (n *Node) Evict(server int64, session proto.SessionID) {
	if server == n.cfg.ID {
		n.machine.Moved(session)
	} else if p := n.role.(*leader).learnerWithID(server); p != nil && p.paddock && p.stage == upToDate {
		p.link.Send(&proto.Packet{Type: proto.PacketMoved, Data: proto.AppendInt64(nil, session)})
	}
}

// WithZooKeeper reports whether this server follows or leads a ZooKeeper server.
func (n *Node) WithZooKeeper() bool {
	if f, ok := n.role.(*follower); ok {
		return !f.paddock
	}
	return slices.ContainsFunc(n.role.(*leader).learners, func(p *learner) bool { return !p.paddock })
}

// HeldBytes returns the size of the packets that are waiting for a copy to be installed.
func (n *Node) HeldBytes() int {
	if f, ok := n.role.(*follower); ok {
		return f.heldBytes
	}
	return 0
}
