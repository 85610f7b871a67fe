// Package quorum decides which transactions are committed. It is a state machine: it has no socket,
// file, clock or goroutine, and its caller carries out what Ready lists.
//
// The quorum is this server alone, so a transaction commits when its own log has synced it (Q1).
// A finished sync is an input like any other, which lets preparing, writing and applying overlap.
package quorum

import (
	"fmt"

	"github.com/paddock-zk/paddock/proto"
)

// A Node is one server's part in the broadcast.
type Node struct {
	committed, proposed proto.Zxid    // committed <= proposed
	open                []proto.Batch // proposed and not yet handed out to apply, in order
	unlogged            int           // how many at the end of open have not been handed out to persist
}

// Ready is the work that a Node has for its caller.
type Ready struct {
	// Persist is to be logged in order, synced, and then reported with Synced.
	Persist []proto.Batch
	// Apply is committed, in zxid order.
	Apply []proto.Batch
}

// NewNode returns the Node of a server that has applied through one zxid and holds the rest of its
// log in tail. A leader's whole log is history (Q2), so the tail is the first thing to apply.
func NewNode(applied proto.Zxid, tail []proto.Batch) *Node {
	if len(tail) > 0 {
		applied = tail[len(tail)-1].Last
	}
	return &Node{committed: applied, proposed: applied, open: tail}
}

// Successor returns the zxid to give the transaction after prev. When an epoch's counter is used up
// the next epoch begins, which a quorum of one can agree on by itself.
func Successor(prev proto.Zxid) proto.Zxid {
	if prev.Counter() >= proto.MaxCounter {
		return proto.MakeZxid(prev.Epoch()+1, 1)
	}
	return prev + 1
}

// Proposed returns the last zxid proposed.
func (n *Node) Proposed() proto.Zxid { return n.proposed }

// Committed returns the last zxid committed.
func (n *Node) Committed() proto.Zxid { return n.committed }

// Propose continues the history with batch, whose bytes must stay unchanged until it is applied.
func (n *Node) Propose(batch proto.Batch) {
	if batch.First != Successor(n.proposed) {
		panic(fmt.Sprintf("quorum: proposing %v after %v", batch.First, n.proposed))
	}
	n.proposed = batch.Last
	n.open = append(n.open, batch)
	n.unlogged++
}

// Synced reports that this server's log is durable through zxid.
func (n *Node) Synced(zxid proto.Zxid) {
	if zxid > n.proposed {
		panic(fmt.Sprintf("quorum: %v is synced but only %v was proposed", zxid, n.proposed))
	}
	n.committed = max(n.committed, zxid)
}

// Ready refills rd, reusing its slices.
func (n *Node) Ready(rd *Ready) {
	rd.Persist = append(rd.Persist[:0], n.open[len(n.open)-n.unlogged:]...)
	n.unlogged = 0
	done := 0
	for done < len(n.open) && n.open[done].Last <= n.committed {
		done++
	}
	rd.Apply = append(rd.Apply[:0], n.open[:done]...)
	kept := copy(n.open, n.open[done:])
	clear(n.open[kept:])
	n.open = n.open[:kept]
}
