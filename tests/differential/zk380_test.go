//go:build interop

package differential

import (
	"fmt"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/proto"
)

// Paddock follows ZooKeeper 3.9.5 and Debian ships 3.8.0. This file is all that the comparison knows of the
// gap. Paddock always gets the real request and must give 3.9's answer: either 3.8.0 gets a stand-in that it
// answers as 3.9 answers the original, or its answer is amended. The exception is watchModes.
const (
	eventZxid          = "3.8.0: notifications carry no zxid"
	existsWithoutRead  = "3.8.0: exists needs no READ"
	create2InMulti     = "3.8.0: create2 in a multi answers as create"
	modeInMulti        = "3.8.0: a multi's create mode and opcode are reconciled differently"
	nullPathInMulti    = "3.8.0: a multi with a null path skips a zxid"
	loneCheck          = "3.8.0: check is accepted outside a multi"
	watchTypes         = "3.8.0: watch types do not tell one-shot from persistent"
	checkAnyonesWatch  = "3.8.0: checkWatches sees other connections' watches"
	noIPv6             = "3.8.0: ip ACLs take no IPv6"
	truncatedWrite     = "3.8.0: a truncated write takes a zxid"
	rawDeleteContainer = "3.8.0: deleteContainer cannot come from a client"
)

var allowances = []any{
	eventZxid, existsWithoutRead, create2InMulti, modeInMulti, nullPathInMulti, loneCheck, watchTypes,
	checkAnyonesWatch, noIPv6, truncatedWrite, rawDeleteContainer,
}

// ipv4StandIns match the test's address no more than the IPv6 ids do.
var ipv4StandIns = map[string]string{"::1": "192.0.2.1", "2001:db8::/32": "192.0.2.0/24"}

// needsProbe reports whether standIn looks at ZooKeeper's tree, so that nothing may be pending.
func needsProbe(c *conn, q request) bool {
	return q.op == proto.OpExists && !c.super || q.op == proto.OpDeleteContainer
}

// standIn returns the request for 3.8.0.
func (r *run) standIn(c *conn, q request) request {
	instead := func(allowance string, other request) request {
		r.reached[allowance]++
		other.ends = q.ends
		return other
	}
	switch {
	case q.op == proto.OpCheck:
		return instead(loneCheck, request{op: 999})
	case q.cut > 0 && q.steps != nil && !q.isMulti(), q.op == proto.OpDeleteContainer && q.steps[0].Path == nil:
		return instead(truncatedWrite, request{op: proto.OpGetData, cut: 1})
	case q.cut > 0:
		return q
	case q.op == proto.OpExists && !c.super:
		if r.probe(c, proto.OpGetData, q.path).code == proto.NoAuth {
			return instead(existsWithoutRead, request{op: proto.OpGetData, path: q.path})
		}
	case q.op == proto.OpDeleteContainer:
		// It comes from super users only, for whom it is a delete that refuses ephemeral nodes.
		w := proto.Write{Op: proto.OpDelete, Path: q.steps[0].Path, Version: proto.AnyVersion}
		if strings.Contains(r.probe(c, proto.OpExists, w.Path).String(), "owner=#") {
			w.Version = -2
		}
		return instead(rawDeleteContainer, write(w))
	case q.op == proto.OpRemoveWatches && q.kind >= proto.WatchTypeChildren && q.kind <= proto.WatchTypeRecursive:
		switch mode := c.modes[string(q.path)]; {
		case q.kind == proto.WatchTypeAny:
			delete(c.modes, string(q.path))
		case q.kind == mode:
			delete(c.modes, string(q.path))
			return instead(watchTypes, request{op: q.op, path: q.path, kind: proto.WatchTypeAny})
		case max(q.kind, mode) > proto.WatchTypeAny:
			return instead(watchTypes, request{op: q.op, path: []byte("/unwatched"), kind: proto.WatchTypeAny})
		}
	}
	q.steps = slices.Clone(q.steps)
	for i := range q.steps {
		w := &q.steps[i]
		r.replaceIPv6(w)
		switch {
		case q.op != proto.OpMulti:
		case w.Path == nil:
			return instead(nullPathInMulti, request{op: proto.OpMulti, cut: 1})
		case !w.Op.IsCreate() || w.Op == proto.OpCreateTTL:
		case !w.Mode.Valid() || w.Mode.HasTTL():
			return instead(modeInMulti, request{op: proto.OpMulti, cut: 1})
		case w.Op == proto.OpCreateContainer:
			w.Mode = proto.ModeContainer
		}
	}
	return q
}

func (r *run) probe(c *conn, op proto.Op, path []byte) message {
	got := r.servers[zooKeeper].post(c.ends[zooKeeper], []request{{op: op, path: path}})()
	c.early = append(c.early, got[:len(got)-1]...)
	return got[len(got)-1]
}

func (r *run) replaceIPv6(w *proto.Write) {
	entries, replaced := slices.Collect(w.ACL.All), false
	for i, g := range entries {
		if id, ok := ipv4StandIns[string(g.ID)]; ok {
			entries[i].ID, replaced = []byte(id), true
		}
	}
	if replaced {
		w.ACL = proto.MakeACL(entries...)
		r.reached[noIPv6]++
	}
}

// amend turns 3.8.0's answers into 3.9's.
func (r *run) amend(c *conn, burst []call, got [2][]message) {
	theirs, floor := got[zooKeeper], c.seen+1
	for i := range theirs {
		m := &theirs[i]
		if len(burst) == 0 {
			return
		}
		q := burst[0][paddock]
		next := slices.IndexFunc(theirs[i+1:], message.isReply) + i + 1
		switch {
		case m.event != 0 && next > i && i < len(got[paddock]):
			// Adopt Paddock's zxid if it is in order and names a write to this node or a child.
			zxid := got[paddock][i].zxid
			if zxid >= floor && zxid <= theirs[next].zxid && touches(r.changes[zxid], m.path) {
				m.zxid, floor = zxid, zxid
				r.reached[eventZxid]++
			} else if !q.isSetWatches() {
				m.parts = []string{"with the zxid of the change"}
			}
			continue
		case !m.isReply():
			continue
		case q.op == proto.OpCheckWatches:
			m.code = theirs[next].code // the same removeWatches always follows
			r.reached[checkAnyonesWatch]++
		case q.op == proto.OpGetACL && m.code == proto.OK:
			for ipv6, ipv4 := range ipv4StandIns {
				m.parts[0] = strings.ReplaceAll(m.parts[0], ipv4, ipv6)
			}
		case q.op == proto.OpMulti && m.code == proto.OK:
			r.addStats(c, q, m)
		}
		burst, floor = burst[1:], max(floor, m.zxid+1)
	}
}

func touches(q request, path string) bool {
	return q.op == proto.OpCloseSession || slices.ContainsFunc(q.steps, func(w proto.Write) bool {
		return path == string(w.Path) || w.Mode.Sequential() && strings.HasPrefix(path, string(w.Path)) ||
			w.Op != proto.OpSetData && path == string(proto.Parent(w.Path))
	})
}

// addStats gives each create2 in a multi the Stat of a new node.
func (r *run) addStats(c *conn, q request, m *message) {
	s := r.servers[zooKeeper]
	for i, w := range q.steps {
		path, ok := strings.CutPrefix(m.parts[i], "create 0 [")
		if !ok || w.Op != proto.OpCreate2 {
			continue
		}
		zxid := s.base + m.zxid
		stat := proto.Stat{
			Czxid: zxid, Mzxid: zxid, Pzxid: zxid, Ctime: s.startedMs, Mtime: s.startedMs, DataLength: int32(len(w.Data)),
		}
		if w.Mode.Ephemeral() {
			stat.EphemeralOwner = c.ends[zooKeeper].Granted.Session
		}
		m.parts[i] = fmt.Sprintf("create2 0 [%s %s]", strings.TrimSuffix(path, "]"), s.showStat(stat))
		r.reached[create2InMulti]++
	}
}

// watchModes keeps a connection to one mode of watch for each path, because in 3.8.0 a second replaces the
// first. TestWatchModesCoexist checks what this leaves out. It maps a path to WatchTypePersistent, to
// WatchTypeRecursive, or to WatchTypeAny where there may be one-shot watches.
type watchModes map[string]int32

// keepApart takes from q the watches that would meet one of another mode.
func (m watchModes) keepApart(q request) request {
	claim := func(path string, mode int32) bool {
		if m[path] == 0 {
			m[path] = mode
		}
		return m[path] == mode
	}
	switch {
	case q.cut > 0 || q.isMulti():
	case q.watch:
		q.watch = claim(string(q.path), proto.WatchTypeAny)
	case q.op == proto.OpAddWatch && (q.kind == proto.AddWatchPersistent || q.kind == proto.AddWatchRecursive):
		if !claim(string(q.path), proto.WatchTypePersistent+q.kind) {
			return request{op: proto.OpRemoveWatches, path: q.path, kind: proto.WatchTypeAny}
		}
	case q.isSetWatches():
		for i := range q.lists { // three lists of one-shot watches, then persistent, then recursive
			mode := max(int32(i)+1, proto.WatchTypeAny)
			q.lists[i] = slices.DeleteFunc(q.lists[i], func(path string) bool { return !claim(path, mode) })
		}
	}
	return q
}
