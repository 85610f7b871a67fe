package sim

import (
	"bytes"
	"slices"
	"sort"
	"time"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
)

// A ledger is the one true history, pieced together from the proposals on the wire and from what each
// server calls committed. Every tree and every reply is held against it.
type ledger struct {
	w       *world
	entries map[proto.Zxid]*entry
	last    proto.Zxid // committed
	seen    proto.Zxid // the highest that any client was shown

	versions map[string][]version // of each path, oldest first
	sessions map[proto.SessionID]*sessionRecord
	// From calmSince on, if it is set, nothing is wrong with any server or route.
	calmSince time.Duration
}

// An entry is a transaction that some leader proposed.
type entry struct {
	txn               proto.Txn
	prev              proto.Zxid
	committed, summed bool
	digest            uint64
}

// A version is what a path held from a zxid on. Its data is nil if there was no node.
type version struct {
	zxid proto.Zxid
	data []byte
}

// A sessionRecord is what is known of an open or ended session.
type sessionRecord struct {
	id      proto.SessionID
	timeout time.Duration
	// No write with a serial up to decided may still commit: it or a later one has, or its client has resumed.
	decided int32
	// aliveAt is when its client sent the last request that was answered.
	aliveAt, expiredAt time.Duration
	closing            bool // by its client's wish
}

func newLedger(w *world) ledger {
	return ledger{
		w: w, entries: map[proto.Zxid]*entry{0: {committed: true}},
		versions: map[string][]version{}, sessions: map[proto.SessionID]*sessionRecord{},
	}
}

// sawProposals requires that a zxid always means one transaction behind one predecessor.
func (l *ledger) sawProposals(s *server, prev proto.Zxid, data []byte) {
	if l.w.unchecked {
		return
	}
	batch := proto.Batch{Bytes: data}
	for txn := range batch.All {
		switch e := l.entries[txn.Zxid()]; {
		case e == nil:
			l.entries[txn.Zxid()] = &entry{txn: slices.Clone(txn), prev: prev}
		case !bytes.Equal(e.txn, txn):
			l.w.fail(agreement, "server %d proposed a second transaction with zxid %v", s.id, txn.Zxid())
		case e.prev != prev:
			l.w.fail(agreement, "server %d has zxid %v after %v, but it came after %v", s.id, txn.Zxid(), prev, e.prev)
		}
		prev = txn.Zxid()
	}
}

// sawCommit requires that whatever is committed anywhere lies on one line.
func (l *ledger) sawCommit(s *server, zxid proto.Zxid) {
	if l.w.unchecked {
		return
	}
	var fresh []*entry
	at := zxid
	for e := l.entries[at]; e == nil || !e.committed; e = l.entries[at] {
		if e == nil {
			l.w.fail(durability, "server %d committed zxid %v, which it has sent to nobody", s.id, at)
		}
		fresh, at = append(fresh, e), e.prev
	}
	switch {
	case len(fresh) == 0 || at == l.last:
	case at < l.seen:
		l.w.fail(durability, "server %d committed %v on top of %v, but a client has seen %v", s.id, zxid, at, l.seen)
	default:
		l.w.fail(agreement, "server %d committed %v on top of %v, but %v was committed", s.id, zxid, at, l.last)
	}
	for _, e := range slices.Backward(fresh) {
		e.committed, l.last = true, e.txn.Zxid()
		l.apply(e.txn)
	}
}

// sawTree requires that a tree holds only what is committed, and equals every other at its zxid.
func (l *ledger) sawTree(s *server, tree *engine.Tree) {
	if l.w.unchecked {
		return
	}
	l.sawCommit(s, tree.Zxid())
	e := l.entries[tree.Zxid()]
	if e.summed && e.digest != tree.Digest() {
		l.w.fail(agreement, "server %d has another tree at zxid %v:\n%s", s.id, tree.Zxid(), tree.Dump())
	}
	e.summed, e.digest = true, tree.Digest()
}

func (l *ledger) apply(txn proto.Txn) {
	h, body := txn.Header(), proto.NewReader(txn.Body())
	s := l.sessions[h.Session]
	switch h.Op {
	case proto.OpCreateSession:
		l.sessions[h.Session] = &sessionRecord{id: h.Session, timeout: time.Duration(body.Int32()) * ms}
	case proto.OpCloseSession:
		for path := range body.Strings().All {
			l.put(path, h.Zxid, nil)
		}
		if delete(l.sessions, h.Session); s != nil && !s.closing {
			s.expiredAt = l.w.now
			l.checkExpiry(s)
		}
	}
	var serial int32
	for _, c := range changesOf(txn) {
		if c.Op == proto.OpDelete {
			l.put(c.Path, h.Zxid, nil)
		} else if c.Op == proto.OpSetData || c.Op.IsCreate() {
			l.put(c.Path, h.Zxid, c.Data)
			serial = serialOf(c.Data)
		} else if c.Code == proto.SessionMoved {
			l.w.reached["a moved session's write"]++
		}
	}
	switch {
	case serial == 0:
	case s == nil:
		l.w.fail(sessionOrder, "zxid %v is a write of session %v, which is not open", h.Zxid, h.Session)
	case serial <= s.decided:
		l.w.fail(sessionOrder, "write %d of session %v committed at %v, when all through %d were decided",
			serial, h.Session, h.Zxid, s.decided)
	default:
		s.decided = serial
	}
}

// changesOf returns what a transaction does, which for a multi that failed is only its error.
func changesOf(txn proto.Txn) []proto.Change {
	changes, _ := txn.AppendChanges(nil) // what cannot be decoded stops every server anyway
	if i := slices.IndexFunc(changes, func(c proto.Change) bool { return c.Op == proto.OpError }); i >= 0 {
		return changes[i : i+1]
	}
	return changes
}

// checkExpiry gives a session its whole timeout after a request that was answered. When something is
// wrong, the answer may have come a third of that after the leader last knew of it (Q4, Q6).
func (l *ledger) checkExpiry(s *sessionRecord) {
	least := s.timeout * 2 / 3
	if l.calmSince > 0 && s.aliveAt >= l.calmSince {
		least = s.timeout
	}
	if s.expiredAt > 0 && s.aliveAt > 0 && s.expiredAt < s.aliveAt+least {
		l.w.fail(earlyExpiry, "session %v, with a timeout of %v, expired at %v; a request sent at %v was answered",
			s.id, s.timeout, s.expiredAt, s.aliveAt)
	}
}

func (l *ledger) put(path []byte, zxid proto.Zxid, data []byte) {
	l.versions[string(path)] = append(l.versions[string(path)], version{zxid, data})
}

func (l *ledger) dataAt(path string, zxid proto.Zxid) []byte {
	versions := l.versions[path]
	if i := sort.Search(len(versions), func(i int) bool { return versions[i].zxid > zxid }); i > 0 {
		return versions[i-1].data
	}
	return nil
}
