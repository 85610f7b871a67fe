package engine

import (
	"slices"
	"sync"
	"weak"

	"github.com/paddock-zk/paddock/engine/arena"
	"github.com/paddock-zk/paddock/proto"
)

const (
	// cacheAboveChildren is the size from which copying a list is much cheaper than making it.
	cacheAboveChildren = 16
	// cloneAboveChildren is the size from which a directory is cloned and listed outside its lock, so
	// that a listing holds up writers for microseconds at most.
	cloneAboveChildren = 4096
)

// A listCache lets all who list a directory between two changes share one encoding, as the watchers of a
// registry do. The first to list leaves only a mark, so a queue that changes after every list pays nothing.
// The reference is weak: the collector bounds the cache, and an idle tree holds none.
type listCache struct {
	listed bool
	shared weak.Pointer[sharedList]
}

type sharedList struct {
	once  sync.Once
	names []byte
}

// A listing is all that it takes to encode one directory's names.
type listing struct {
	names                 childIndex
	nameBytes, nameOffset int
	shared                *sharedList // nil if it is not worth keeping
}

// listingOf needs n's stripe locked. So does using the result, unless it is above cloneAboveChildren.
func (t *Tree) listingOf(n *node) listing {
	d := t.dirs.get(n.children)
	l := listing{names: d.names, nameBytes: d.nameBytes, nameOffset: n.nameOffset()}
	if d.names.Len() <= cacheAboveChildren {
		return l
	}
	mu := &t.sharedMu[stripeOf(n.path())]
	mu.Lock()
	defer mu.Unlock()
	if d.names.Len() > cloneAboveChildren {
		l.names = childIndex{d.names.Clone()}
	}
	if l.shared = d.lists.shared.Value(); l.shared == nil && d.lists.listed {
		l.shared = new(sharedList)
		d.lists.shared = weak.Make(l.shared)
	}
	d.lists.listed = true
	return l
}

// append appends the names as a vector, and leaves room for a Stat.
func (l *listing) append(dst []byte) []byte {
	dst = slices.Grow(dst, proto.LengthBytes+l.nameBytes+proto.StatBytes)
	if l.shared == nil {
		return l.encode(dst)
	}
	l.shared.once.Do(func() { l.shared.names = l.encode(make([]byte, 0, proto.LengthBytes+l.nameBytes)) })
	return append(dst, l.shared.names...)
}

func (l *listing) encode(dst []byte) []byte {
	dst = proto.AppendInt32(dst, int32(l.names.Len()))
	l.names.Ascend(func(child arena.Ref) bool {
		dst = proto.AppendBytes(dst, nodeAt(child).path()[l.nameOffset:])
		return true
	})
	return dst
}

func (t *Tree) appendChildren(dst []byte, n *node) []byte {
	if n.children == 0 {
		return proto.AppendInt32(dst, int32(0))
	}
	l := t.listingOf(n)
	return l.append(dst)
}

// listAndUnlock answers for a large directory, releasing the stripe's read lock before the long part.
func (t *Tree) listAndUnlock(dst []byte, op proto.Op, n *node, s *stripe) []byte {
	defer t.pins.unpin(t.pins.pin())
	l := t.listingOf(n)
	var stat []byte
	if op == proto.OpGetChildren2 {
		stat = t.appendStat(nil, n)
	}
	s.mu.RUnlock()
	return append(l.append(dst), stat...)
}
