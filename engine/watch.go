package engine

import "github.com/paddock-zk/paddock/proto"

// watchKinds is a set of the ways in which one client watches one path.
type watchKinds uint8

const (
	watchData watchKinds = 1 << iota
	watchChildren
	watchPersistent
	watchRecursive

	watchOneShot = watchData | watchChildren
)

// triggers lists, for each event, the watches on its own path that it fires.
var triggers = [...]watchKinds{
	proto.EventCreated:         watchData | watchPersistent,
	proto.EventDeleted:         watchData | watchChildren | watchPersistent,
	proto.EventDataChanged:     watchData | watchPersistent,
	proto.EventChildrenChanged: watchChildren | watchPersistent,
}

// A watchTable maps paths to their watchers. Each stripe has one for its paths. Recursive watches
// concern every stripe, so they have one of their own, which changes only between transactions.
type watchTable struct{ points map[string]*watchPoint }

// A watchPoint is a watched path.
type watchPoint struct {
	table   *watchTable
	path    string
	watches []*watch
}

// A watch is listed by its point, for firing, and by its client, for removal. Both take constant time.
type watch struct {
	client *Client
	index  int32 // in its point's list
	kinds  watchKinds
}

func (wt *watchTable) add(path []byte, c *Client, kind watchKinds) {
	point := wt.points[string(path)]
	if point == nil {
		if wt.points == nil {
			wt.points = map[string]*watchPoint{}
		}
		point = &watchPoint{table: wt, path: string(path)}
		wt.points[point.path] = point
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	w := c.watches[point]
	if w == nil {
		if c.watches == nil {
			c.watches = map[*watchPoint]*watch{}
		}
		w = &watch{client: c, index: int32(len(point.watches))}
		c.watches[point] = w
		point.watches = append(point.watches, w)
	}
	w.kinds |= kind
}

// lookup returns c's watch on path if it has any of kinds.
func (wt *watchTable) lookup(path string, c *Client, kinds watchKinds) (*watchPoint, *watch) {
	point := wt.points[path]
	c.mu.Lock()
	defer c.mu.Unlock()
	if w := c.watches[point]; w != nil && w.kinds&kinds != 0 {
		return point, w
	}
	return nil, nil
}

// clear takes kinds from w. If none is left, the point's last watch takes w's place.
func (p *watchPoint) clear(w *watch, kinds watchKinds) {
	if w.kinds &^= kinds; w.kinds != 0 {
		return
	}
	w.client.mu.Lock()
	delete(w.client.watches, p)
	w.client.mu.Unlock()
	last := len(p.watches) - 1
	p.watches[w.index] = p.watches[last]
	p.watches[w.index].index = w.index
	p.watches[last] = nil
	if p.watches = p.watches[:last]; last == 0 {
		delete(p.table.points, p.path)
	}
}

// withWatchTables calls do with each table that can hold such watches on path, under its lock.
func (c *Client) withWatchTables(path []byte, kinds watchKinds, do func(*watchTable)) {
	if kinds&watchRecursive != 0 {
		c.tree.txnMu.Lock()
		do(&c.tree.recursive)
		c.tree.txnMu.Unlock()
	}
	if kinds != watchRecursive {
		i := stripeOf(orRoot(path))
		s := &c.tree.stripes[i]
		s.mu.RLock()
		c.tree.sharedMu[i].Lock()
		do(&s.watches)
		c.tree.sharedMu[i].Unlock()
		s.mu.RUnlock()
	}
}

// notify posts an event on n, whose key is k, to its watchers.
func (t *Tree) notify(k key, n *node, event proto.EventType, zxid proto.Zxid) {
	point := t.stripes[k.stripe].watches.points[string(k.path)]
	recursive := len(t.recursive.points) > 0 && event != proto.EventChildrenChanged
	if point == nil && !recursive {
		return
	}
	t.eventSerial++
	t.txn.event = proto.AppendEvent(t.txn.event[:0], zxid, event, k.path)
	t.fire(point, triggers[event], n.acl)
	for path := k.path; recursive; path = proto.Parent(path) {
		t.fire(t.recursive.points[string(path)], watchRecursive, n.acl)
		recursive = len(path) > 1
	}
}

// fire posts the current event to those at point who may read the node. A one-shot watch is used up
// even if its owner may not.
func (t *Tree) fire(point *watchPoint, kinds watchKinds, acl handle) {
	if point == nil {
		return
	}
	for i := len(point.watches) - 1; i >= 0; i-- { // backwards, because clear moves the last one
		w := point.watches[i]
		if w.kinds&kinds == 0 {
			continue
		}
		if c := w.client; c.lastSerial != t.eventSerial {
			c.lastSerial = t.eventSerial
			if t.allows(c, proto.PermRead, acl) {
				c.post(t.txn.event)
			}
		}
		point.clear(w, kinds&watchOneShot)
	}
}

func (t *Tree) allows(c *Client, perms proto.Perm, acl handle) bool {
	return acl == 0 || c.Credentials().may(perms, t.acls.get(acl))
}
