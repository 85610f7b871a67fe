package engine

import (
	"bytes"
	"slices"

	"github.com/paddock-zk/paddock/proto"
)

// pendingSessions holds what the transactions in flight will do to sessions.
type pendingSessions struct {
	latest map[proto.SessionID]sessionChange
	queue  []sessionChange // in zxid order
	// ephemerals lists positions in pendingNodes where a session may have created an ephemeral node.
	// They are hints: a record may have been retired or undone since.
	ephemerals map[proto.SessionID]*[]uint64
}

type sessionChange struct {
	id   proto.SessionID
	zxid proto.Zxid
	open bool
}

func newPendingSessions() pendingSessions {
	return pendingSessions{latest: map[proto.SessionID]sessionChange{}, ephemerals: map[proto.SessionID]*[]uint64{}}
}

func (ps *pendingSessions) record(change sessionChange) {
	ps.latest[change.id] = change
	ps.queue = append(ps.queue, change)
}

func (ps *pendingSessions) retire(applied proto.Zxid) {
	for ; len(ps.queue) > 0 && ps.queue[0].zxid <= applied; ps.queue = ps.queue[1:] {
		if change := ps.queue[0]; ps.latest[change.id] == change {
			delete(ps.latest, change.id)
		}
	}
}

func (ps *pendingSessions) noteEphemeral(id proto.SessionID, position, front uint64) {
	positions := ps.ephemerals[id]
	if positions == nil {
		positions = new([]uint64)
		ps.ephemerals[id] = positions
	}
	// Those from this position on were undone. The front never passes them while every multi fails.
	for last := len(*positions) - 1; last >= 0 && (*positions)[last] >= position; last-- {
		*positions = (*positions)[:last]
	}
	if len(*positions) == cap(*positions) {
		// Leave as much room as is in use, so that the sweep costs a constant per create.
		live := slices.DeleteFunc(*positions, func(p uint64) bool { return p < front })
		*positions = slices.Grow(live, len(live))
	}
	*positions = append(*positions, position)
}

// SessionOpen reports whether a session will be open once the transactions in flight are applied.
func (p *Preparer) SessionOpen(id proto.SessionID) bool {
	if change, ok := p.sessions.latest[id]; ok {
		return change.open
	}
	return p.tree.sessionOpen(id)
}

// OpenSession adds to batch the transaction that opens a session. While the migration flag is set it
// leaves out the password, so the one to tell the client is that of the applied session.
func (p *Preparer) OpenSession(batch *proto.Batch, zxid proto.Zxid, nowMs int64, id proto.SessionID, s Session) {
	p.begin(proto.TxnHeader{Session: id, Zxid: zxid, TimeMs: nowMs})
	p.sessions.record(sessionChange{id, zxid, true})
	if p.migrating() {
		p.emit(batch, proto.OpCreateSession, func(dst []byte) []byte { return proto.AppendInt32(dst, s.TimeoutMs) })
	} else {
		p.emit(batch, proto.OpCreateSession, s.append)
	}
}

// closeSession emits one transaction that ends the session and deletes all that it owns. From here on
// the session's writes fail, so no ephemeral can be created behind its close.
func (p *Preparer) closeSession(batch *proto.Batch) {
	id := p.header.Session
	candidates := p.tree.OwnedPaths(id)
	if positions := p.sessions.ephemerals[id]; positions != nil {
		for _, position := range *positions {
			if position >= p.pending.front && position < p.pending.back {
				candidates = append(candidates, bytes.Clone(p.pending.at(position).path))
			}
		}
		delete(p.sessions.ephemerals, id)
	}
	paths, size := candidates[:0], proto.TxnHeaderBytes+proto.LengthBytes
	for _, path := range candidates {
		if k := p.tree.key(path); p.state(k).session == id {
			p.recordDelete(k)
			paths, size = append(paths, path), size+proto.LengthBytes+len(path)
		}
	}
	slices.SortFunc(paths, bytes.Compare) // the order in which Apply deletes them, whatever was in flight
	if size > p.rules.MaxTxnBytes {
		paths = nil // Apply needs no list (D3)
	}
	p.sessions.record(sessionChange{id, p.header.Zxid, false})
	p.emit(batch, proto.OpCloseSession, func(dst []byte) []byte { return appendPaths(dst, paths) })
}

func appendPaths(dst []byte, paths [][]byte) []byte {
	dst = proto.AppendInt32(dst, int32(len(paths)))
	for _, path := range paths {
		dst = proto.AppendBytes(dst, path)
	}
	return dst
}
