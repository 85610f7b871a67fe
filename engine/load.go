package engine

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/paddock-zk/paddock/engine/arena"
	"github.com/paddock-zk/paddock/proto"
)

// A Loader rebuilds a tree from a snapshot's sections and the transactions after it.
type Loader struct {
	// Spread, if set, lets Finish use several goroutines.
	Spread Spread

	tree    *Tree
	settled bool // all sections are in

	// mu guards these, and the tree's tables other than its stripes, while sections load in parallel.
	mu          sync.Mutex
	arenas      []*arena.Arena // idle ones; each running Load holds one of its own
	sections    int
	hasSessions bool
	hasStripe   [stripeCount]bool
	stripeZxid  [stripeCount]proto.Zxid
	end         proto.Zxid
	closes      map[proto.Zxid]proto.Strings
}

// NewLoader returns an empty Loader.
func NewLoader() *Loader {
	return &Loader{tree: newBareTree(), closes: map[proto.Zxid]proto.Strings{}}
}

// Load takes in one section, which it does not keep. Sections may come concurrently and in any order.
func (l *Loader) Load(section []byte) error {
	l.mu.Lock()
	l.sections++
	memory := new(arena.Arena)
	if last := len(l.arenas) - 1; last >= 0 {
		memory, l.arenas = l.arenas[last], l.arenas[:last]
	}
	l.mu.Unlock()
	defer func() {
		l.mu.Lock()
		l.arenas = append(l.arenas, memory)
		l.mu.Unlock()
	}()

	r := proto.NewReader(section)
	switch kind := r.Take(1); {
	case kind == nil:
	case kind[0] == sectionStripes:
		for r.Len() > 0 {
			l.loadStripe(&r, memory)
		}
	case kind[0] == sectionSessions:
		l.loadSessions(&r)
	default:
		return fmt.Errorf("%w: unknown kind of section %d", proto.ErrMalformed, kind[0])
	}
	return r.Err()
}

func (l *Loader) loadStripe(r *proto.Reader, memory *arena.Arena) {
	t := l.tree
	index, zxid, count := int(r.Int32()), proto.Zxid(r.Int64()), int(r.Int32())
	if count < 0 || count > r.Len()/minStoredNodeBytes || !l.claimStripe(index, zxid) {
		r.Fail()
		return
	}
	table, size, digest := &t.stripes[index].nodes, 0, uint64(0)
	if count > 0 {
		table.resize(count)
	}
	for range count {
		path, data, acl := r.Bytes(), r.Bytes(), r.Bytes()
		k := t.key(path)
		if k.stripe != index || len(path) == 0 || path[0] != '/' || t.find(k) != nil {
			r.Fail()
			return
		}
		n := newNode(memory, path)
		n.storeData(memory, data)
		t.noteData(index, len(data))
		n.czxid, n.mzxid, n.pzxid = proto.Zxid(r.Int64()), proto.Zxid(r.Int64()), proto.Zxid(r.Int64())
		n.ctime, n.mtime, n.owner = r.Int64(), r.Int64(), r.Int64()
		n.version, n.aversion, n.creates = r.Int32(), r.Int32(), r.Int32()
		life := r.Take(1)
		if life == nil || lifetime(life[0]) > timed || n.creates < 0 || acl != nil && !wellFormedACL(acl) {
			r.Fail()
			return
		}
		n.lifetime = lifetime(life[0])
		table.add(n, k.hash)
		size += len(path) + len(data)
		if acl != nil || n.lifetime == ephemeral {
			l.mu.Lock()
			if acl != nil {
				n.acl = t.acls.acquire(acl)
			}
			t.indexEphemeral(n)
			l.mu.Unlock()
		}
		digest += t.allTerms(&k, n)
	}
	l.mu.Lock()
	t.nodeCount += int64(count)
	t.nodeBytes += int64(size)
	t.digest += digest
	l.mu.Unlock()
}

func wellFormedACL(encoded []byte) bool {
	r := proto.NewReader(encoded)
	return r.ACL() != nil && r.Len() == 0 && proto.FrameLength(encoded) >= 0 // ZooKeeper could not read a negative count
}

// claimStripe reports whether index names a stripe that no section has brought yet.
func (l *Loader) claimStripe(index int, zxid proto.Zxid) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if index < 0 || index >= stripeCount || l.hasStripe[index] {
		return false
	}
	l.hasStripe[index], l.stripeZxid[index] = true, zxid
	return true
}

func (l *Loader) loadSessions(r *proto.Reader) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.hasSessions {
		r.Fail()
	}
	l.hasSessions = true
	l.tree.zxid.Store(r.Int64())
	l.end, l.tree.migrating = proto.Zxid(r.Int64()), r.Bool()
	for n := r.Int32(); n > 0 && r.Err() == nil; n-- {
		id := proto.SessionID(r.Int64())
		l.tree.putSession(id, readSession(r))
	}
	for r.Len() > 0 {
		zxid := proto.Zxid(r.Int64())
		l.closes[zxid] = bytes.Clone(r.Strings())
	}
}

// settle ends the loading of sections, and checks that none is missing.
func (l *Loader) settle() error {
	if l.settled {
		return nil
	}
	l.mergeArenas()
	if l.sections == 0 {
		l.tree.addReservedNodes()
	} else if !l.hasSessions {
		return fmt.Errorf("%w: the snapshot lacks its sessions", ErrInconsistent)
	}
	for i, zxid := range l.stripeZxid {
		if l.sections > 0 && !l.hasStripe[i] || zxid < l.tree.Zxid() || zxid > l.end {
			return fmt.Errorf("%w: the snapshot's stripe %d is missing or outside its range", ErrInconsistent, i)
		}
	}
	l.settled = true
	return nil
}

func (l *Loader) mergeArenas() {
	for _, memory := range l.arenas {
		l.tree.memory.Absorb(memory)
	}
	l.arenas = nil
}

// Finish returns the tree. Replay must have reached the end of the snapshot's range.
func (l *Loader) Finish() (*Tree, error) {
	if err := l.settle(); err != nil {
		return nil, err
	}
	t := l.tree
	if t.Zxid() < l.end {
		return nil, fmt.Errorf("%w: the snapshot needs the log through %v, which ends at %v",
			ErrInconsistent, l.end, t.Zxid())
	}
	for _, path := range []string{rootPath, configPath} {
		if n := t.find(t.key([]byte(path))); n == nil || n.lifetime != persistent {
			return nil, fmt.Errorf("%w: there is no persistent node %s", ErrInconsistent, path)
		}
	}
	for id, owned := range t.ephemerals {
		if _, open := t.sessions[id]; len(owned) == 0 {
			delete(t.ephemerals, id)
		} else if !open {
			return nil, fmt.Errorf("%w: closed session %v owns %d nodes", ErrInconsistent, id, len(owned))
		}
	}
	if err := t.buildIndexes(l.Spread); err != nil {
		return nil, err
	}
	l.tree = nil
	return t, nil
}

// Close frees what was loaded, unless Finish has handed it over.
func (l *Loader) Close() {
	if l.tree != nil {
		l.mergeArenas()
		l.tree.Close()
		l.tree = nil
	}
}
