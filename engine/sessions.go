package engine

import (
	"bytes"
	"iter"
	"maps"
	"slices"

	"github.com/paddock-zk/paddock/proto"
)

// A Session is what the history records of a client session.
type Session struct {
	TimeoutMs int32
	Password  proto.Password
}

const sessionBytes = 4 + len(proto.Password{})

func (s *Session) append(dst []byte) []byte {
	return append(proto.AppendInt32(dst, s.TimeoutMs), s.Password[:]...)
}

func readSession(r *proto.Reader) Session {
	s := Session{TimeoutMs: r.Int32()}
	copy(s.Password[:], r.Take(len(s.Password)))
	return s
}

// Session looks up an open session. Only the writer may call it.
func (t *Tree) Session(id proto.SessionID) (Session, bool) {
	s, ok := t.sessions[id]
	return s, ok
}

func (t *Tree) sessionOpen(id proto.SessionID) bool {
	_, open := t.sessions[id]
	return open
}

const manyEphemerals = 512

// CloseMayBeLong reports whether some session owns so many nodes that its close is long work, however short
// the request. Only the writer may call it.
func (t *Tree) CloseMayBeLong() bool { return t.hoarders > 0 }

// Sessions yields the open sessions in order of id. Only the writer may call it.
func (t *Tree) Sessions() iter.Seq2[proto.SessionID, Session] {
	return func(yield func(proto.SessionID, Session) bool) {
		for _, id := range slices.Sorted(maps.Keys(t.sessions)) {
			if !yield(id, t.sessions[id]) {
				return
			}
		}
	}
}

// applySession is the effect of a transaction on the session table.
func (t *Tree) applySession(txn proto.Txn) error {
	switch h := &t.txn.header; h.Op {
	case proto.OpCreateSession:
		r := proto.NewReader(txn.Body())
		if r.Len() == sessionBytes {
			t.putSession(h.Session, readSession(&r))
		} else {
			t.putSession(h.Session, Session{r.Int32(), derivedPassword(h.Session)})
			t.migrating = true
		}
		return r.Err()
	case proto.OpCloseSession:
		t.dropSession(h.Session)
		delete(t.ephemerals, h.Session)
	}
	return nil
}

func (t *Tree) putSession(id proto.SessionID, s Session) {
	t.dropSession(id)
	if t.sessions[id] = s; !s.FitsZooKeeper(id) {
		t.randomPasswords++
	}
}

func (t *Tree) dropSession(id proto.SessionID) {
	if s, open := t.sessions[id]; open && !s.FitsZooKeeper(id) {
		t.randomPasswords--
	}
	delete(t.sessions, id)
}

// OwnedPaths returns copies of the paths of a session's ephemeral nodes, sorted so that every server
// deletes them in the same order. Only the writer may call it.
func (t *Tree) OwnedPaths(id proto.SessionID) [][]byte {
	paths := make([][]byte, 0, len(t.ephemerals[id]))
	for ref := range t.ephemerals[id] {
		paths = append(paths, bytes.Clone(nodeAt(ref).path()))
	}
	slices.SortFunc(paths, bytes.Compare)
	return paths
}

func listedPaths(closeSession proto.Txn) proto.Strings {
	r := proto.NewReader(closeSession.Body())
	return r.Strings()
}

// expandClose turns the closeSession being applied into the deletion of all that the session owns.
// The list in the transaction serves only replay over a fuzzy snapshot, which cannot know what the
// session owned; if the list was left out for its size, a snapshot in progress gets the paths instead.
func (t *Tree) expandClose(txn proto.Txn) {
	paths := t.OwnedPaths(t.txn.header.Session)
	t.txn.addDeletes(slices.Values(paths))
	if t.capture != nil && listedPaths(txn).Len() < len(paths) {
		t.capture.recordClose(t.txn.header.Zxid, paths)
	}
}

func (s *txnScratch) addDeletes(paths iter.Seq[[]byte]) {
	for path := range paths {
		s.changes = append(s.changes, proto.Change{Op: proto.OpDelete, Path: path})
	}
}
