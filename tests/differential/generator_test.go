//go:build interop

package differential

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/paddock-zk/paddock/proto"
)

// A generator draws requests from few names and values, so that they collide often.
type generator struct {
	*rand.Rand
	created []string // the latest new nodes, whose sequential names could not be guessed
}

var (
	topNames    = []string{"a", "b", "ab", "q1", "q2", "q10"}
	quotaRoots  = []string{"/q1", "/q2/a"}
	credentials = []string{"alice:a", "alice:a", "bob:b", "alice:wrong", "nocolon", superCredential}

	reservedPaths = []string{"/", "/", "/zookeeper", "/zookeeper/config", "/zookeeper/quota", "/zookeeper/x"}
	oddPaths      = []string{
		"", "a", "a/b", "/a/", "//", "//a", "/a//b", "/a/.", "/a/..", "/a/../b", "/missing/.", "/a/...", "/.a", "/a b",
		"/a\x00", "/a/\x01", "/a/\x7f", "/a/\u0085", "/a/é", "/a/\ud7ff", "/a/\ue000", "/a/\uf900", "/a/\ufff0", "/a/😀",
		"/a/\xff", "/a/\xc3",
	}

	nullACL = proto.ACL(proto.AppendInt32(nil, int32(-1)))
	grants  = []proto.Grant{
		grant("world", "anyone"), grant("world", "anyone"), grant("world", "anyone"), grant("auth", ""),
		{Scheme: []byte("auth")}, grant("digest", digest("alice:a")), grant("digest", digest("bob:b")),
		grant("ip", "127.0.0.1"), grant("ip", "127.0.0.0/8"), grant("ip", "127.9.9.9/8"), grant("ip", "0.0.0.0/0"),
		grant("ip", "127.0.0.2"), grant("ip", "127.0.0.2/31"), grant("ip", "::1"), grant("ip", "2001:db8::/32"),
	}
	oddGrants = []proto.Grant{
		grant("world", "someone"), grant("super", ""), grant("sasl", "alice"), grant("x509", "CN=a"), grant("", ""),
		grant("digest", "alice"), grant("digest", "a:b:c"), grant("digest", "alice:"), grant("digest", ":b"),
		grant("digest", "a:b:"), grant("ip", "localhost"), grant("ip", "127.0.0"), grant("ip", "127.0.0.256"),
		grant("ip", "127.0.0.1/33"), grant("ip", "127.0.0.1/"), grant("ip", "127.0.0.01"), grant("ip", "1::2::3"),
		{ID: []byte("anyone")},
	}
)

func grant(scheme, id string) proto.Grant { return proto.Grant{Scheme: []byte(scheme), ID: []byte(id)} }

func pick[T any](source interface{ IntN(int) int }, choices ...T) T {
	return choices[source.IntN(len(choices))]
}

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) learn(path string) {
	if path != "" {
		g.created = append(g.created[max(len(g.created)-15, 0):], path)
	}
}

func (g *generator) plainPath() string {
	path := "/" + pick(g, topNames...)
	for range pick(g, 0, 0, 1, 1, 1, 2, 2, 3) {
		path += pick(g, "/a", "/b")
	}
	return path
}

func (g *generator) validPath() string {
	switch n := g.IntN(20); {
	case n == 0:
		return pick(g, reservedPaths...)
	case n < 7 && len(g.created) > 0:
		return pick(g, g.created...)
	}
	return g.plainPath()
}

func (g *generator) anyPath() []byte {
	switch n := g.IntN(200); {
	case n == 0:
		return nil
	case n < 8:
		return []byte(pick(g, oddPaths...))
	}
	return []byte(g.validPath())
}

func (g *generator) data() []byte {
	if g.oneIn(8) {
		return nil
	}
	size := pick(g, 0, 1, 4, g.IntN(30), g.IntN(30))
	if g.oneIn(100) {
		size = g.IntN(5000)
	}
	return bytes.Repeat([]byte{byte(g.Uint32())}, size)
}

func (g *generator) version() int32 {
	if g.oneIn(3) {
		return pick[int32](g, 0, 0, 0, 1, 1, 2, 3, -2, math.MaxInt32)
	}
	return proto.AnyVersion
}

func (g *generator) acl() proto.ACL {
	switch n := g.IntN(100); {
	case n < 65:
		return proto.OpenACL
	case n == 65:
		return pick(g, proto.MakeACL(), nullACL)
	}
	var entries []proto.Grant
	for range 1 + g.IntN(3) {
		entry := pick(g, grants...)
		if g.oneIn(15) {
			entry = pick(g, oddGrants...)
		}
		entry.Perms = pick(g, proto.PermAll, proto.PermAll&^(1<<g.IntN(5)), proto.Perm(g.IntN(64)))
		if entry.Scheme == nil || entry.ID == nil {
			return proto.MakeACL(entry) // ZooKeeper trips over a null when it looks for duplicates
		}
		if entries = append(entries, entry); g.oneIn(10) {
			entries = append(entries, entries[0])
		}
	}
	return proto.MakeACL(entries...)
}

func (g *generator) limits() string {
	count, size := pick(g, -1, g.IntN(8)), pick(g, -1, g.IntN(100))
	if g.oneIn(3) {
		return fmt.Sprintf("count=%d,bytes=%d", count, size)
	}
	return fmt.Sprintf("count=-1,bytes=-1=;byteHardLimit=%d;countHardLimit=%d", size, count)
}

func (g *generator) create() proto.Write {
	w := proto.Write{
		Op: pick(g, proto.OpCreate, proto.OpCreate2), Path: []byte(g.plainPath()), Data: g.data(), ACL: g.acl(),
		Mode: pick[proto.CreateMode](g, 0, 0, 0, 0, 0, 0, 1, 1, 2, 3, 4, 5, 6), TTLMs: pick[int64](g, 1, 1e9, 1<<40-1),
	}
	if w.Mode == proto.ModeContainer {
		w.Op = proto.OpCreateContainer
	} else if w.Mode.HasTTL() {
		w.Op = proto.OpCreateTTL
	}
	switch g.IntN(40) {
	case 0, 1, 2:
		w.Path = g.anyPath()
	case 3:
		w.Path = append(w.Path, '/')
	case 4:
		w.Op = pick(g, proto.OpCreate, proto.OpCreate2, proto.OpCreateContainer, proto.OpCreateTTL)
	case 5:
		w.Mode = pick[proto.CreateMode](g, -1, 7, 8, 256)
	case 6:
		// A negative TTL on a node of another type passes ZooKeeper's checks and throws when it is applied.
		if w.Mode.HasTTL() {
			w.TTLMs = pick[int64](g, 0, -1, 1<<40)
		}
	}
	return w
}

func (g *generator) change(op proto.Op) proto.Write {
	w := proto.Write{Op: op, Path: g.anyPath(), Version: g.version()}
	switch op {
	case proto.OpSetData:
		w.Data = g.data()
	case proto.OpSetACL:
		w.ACL = g.acl()
	}
	return w
}

func (g *generator) multi() request {
	q := request{op: proto.OpMulti}
	for range pick(g, 0, 1, 1, 1, 2, 2, 3, 6) {
		step := g.change(pick(g, proto.OpDelete, proto.OpSetData, proto.OpSetData, proto.OpCheck))
		if g.oneIn(2) {
			step = g.create()
		}
		if len(q.steps) > 0 && g.oneIn(2) { // work on what an earlier step left
			step.Path = slices.Clone(pick(g, q.steps...).Path)
			if step.Op.IsCreate() && step.Path != nil && !g.oneIn(4) {
				step.Path = append(step.Path, "/a"...)
			}
		}
		if step.Op == proto.OpCreateContainer && step.Mode != proto.ModeContainer && step.Mode.Valid() {
			step.Mode = proto.ModePersistent // 3.8.0 has no way to say what 3.9 makes of the other modes
		}
		if bytes.Equal(step.ACL, nullACL) {
			step.ACL = proto.MakeACL() // 3.9.5 trips over a null here; Paddock treats it as empty, as 3.8.0 does
		}
		if g.oneIn(100) {
			step = g.change(pick(g, proto.OpSetACL, proto.OpExists, proto.OpGetData, proto.OpDeleteContainer))
		}
		q.steps = append(q.steps, step)
	}
	return q
}

func (g *generator) multiRead() request {
	q := request{op: proto.OpMultiRead, watch: g.oneIn(2)}
	for range g.IntN(5) {
		op := pick(g, proto.OpGetData, proto.OpGetChildren)
		if g.oneIn(50) {
			op = pick(g, proto.OpDelete, proto.OpExists)
		}
		q.steps = append(q.steps, g.change(op))
	}
	return q
}

func (g *generator) setWatches(seen proto.Zxid) request {
	q := request{op: proto.OpSetWatches, since: max(seen-pick[proto.Zxid](g, 0, 0, 1, 20, 1000), 0)}
	q.lists = make([][]string, 3)
	if g.oneIn(2) {
		q.op, q.lists = proto.OpSetWatches2, make([][]string, 5)
	}
	for i := range q.lists {
		q.lists[i] = []string{}
		for range g.IntN(4) {
			q.lists[i] = append(q.lists[i], g.validPath())
		}
	}
	if q.op == proto.OpSetWatches && g.oneIn(10) {
		q.lists[g.IntN(3)] = nil
	}
	return q
}

// watchRequests sets a watch, or looks for one and removes it, or both.
func (g *generator) watchRequests() []request {
	path := []byte(g.validPath())
	set := request{op: proto.OpAddWatch, path: path, kind: pick[int32](g, 0, 0, 0, 0, 1, 1, 1, 1, 2, -1)}
	if g.oneIn(2) {
		set = request{op: pick(g, proto.OpExists, proto.OpGetData, proto.OpGetChildren), path: path, watch: true}
	}
	kind := pick[int32](g, 1, 1, 2, 2, 3, 3, 3, 4, 4, 5, 5, 0, 6)
	all := []request{
		set, {op: proto.OpCheckWatches, path: path, kind: kind}, {op: proto.OpRemoveWatches, path: path, kind: kind},
	}
	return pick(g, all, all[:1], all[1:])
}

func (g *generator) request(c *conn) request {
	switch n := g.IntN(100); {
	case n < 22:
		return write(g.create())
	case n < 47:
		return write(g.change(pick(g, proto.OpDelete, proto.OpDelete, proto.OpSetData, proto.OpSetData, proto.OpSetACL)))
	case n < 57:
		return g.multi()
	case n < 61:
		return g.multiRead()
	case n < 85:
		op := pick(g, proto.OpExists, proto.OpGetData, proto.OpGetChildren, proto.OpGetChildren2)
		return request{op: op, path: g.anyPath(), watch: g.oneIn(2)}
	case n < 92:
		if path := g.anyPath(); g.oneIn(3) && len(path) > 0 { // under "", ZooKeeper counts the root as its own child
			return request{op: proto.OpGetAllChildrenNumber, path: path}
		}
		return request{op: proto.OpGetACL, path: g.anyPath()}
	case n < 94:
		return read(proto.OpGetData, "/zookeeper/quota"+pick(g, quotaRoots...)+"/zookeeper_stats")
	case n < 95 && c.super:
		return write(g.change(proto.OpDeleteContainer))
	}
	prefix := pick(g, nil, []byte{}, []byte(" "), []byte(" / "), []byte("/a"), []byte("/q"), []byte(g.validPath()))
	members := proto.AppendBytes(proto.AppendString(proto.AppendBytes(nil, nil), "2"), nil)
	return pick(g,
		request{op: proto.OpGetEphemerals, path: prefix}, request{op: proto.OpSync, path: prefix},
		ping, request{op: proto.OpWhoAmI}, g.setWatches(c.seen), auth("ip", prefix),
		request{op: proto.OpReconfig, other: proto.AppendInt64(members, int64(-1))},
		request{op: proto.OpSASL, other: proto.AppendString(nil, "token"), alone: true})
}

// burst returns requests for one session to pipeline, some of them damaged.
func (g *generator) burst(c *conn) (requests []request) {
	for range pick(g, 1, 1, 2, 4, 8, 16) {
		if g.oneIn(15) {
			requests = append(requests, g.watchRequests()...)
			continue
		}
		q := g.request(c)
		size := len(q.body(0))
		switch n := g.IntN(5000); {
		case n == 0:
			q.padding, q.alone = maxFrameBytes-proto.RequestHeaderBytes-size, true
		case n < 100:
			q.padding = 1 + g.IntN(20)
		case n < 200 && size > 0 && q.op != proto.OpAuth && q.op != proto.OpSASL:
			q.cut = 1 + g.IntN(size)
		}
		q.alone = q.alone || q.op != proto.OpMultiRead && slices.ContainsFunc(q.steps, racesInZooKeeper)
		requests = append(requests, q)
	}
	return requests
}

// racesInZooKeeper reports whether the answer to w, or to the writes behind it, depends on how far ZooKeeper
// has got with the pipeline.
func racesInZooKeeper(w proto.Write) bool {
	// Quotas are checked against committed usage.
	return slices.ContainsFunc(quotaRoots, func(root string) bool { return bytes.HasPrefix(w.Path, []byte(root)) }) ||
		// The root has two records of pending changes, "/" and "", and a failed multi restores them wrongly.
		len(w.Path) <= 1 || w.Path[1] == '/' ||
		// Writes are checked against the old ACL until the new one is committed.
		w.Op == proto.OpSetACL ||
		// Such a node is ephemeral while it is pending, and a container afterwards.
		w.Op == proto.OpCreateContainer && w.Mode.Ephemeral()
}

// fatalRequest returns something that costs the connection but not the session.
func (g *generator) fatalRequest() request {
	cutAuth := auth("digest", []byte("alice:a"))
	cutAuth.cut = 1 + g.IntN(len(cutAuth.other))
	q := pick(g,
		request{op: pick[proto.Op](g, 0, 10, 23, 99, 108, -1, -12, math.MaxInt32), other: g.data()},
		write(g.change(proto.OpCheck)),
		auth(pick(g, "world", "auth", "super", "unknown", ""), []byte("anyone")), auth("digest", nil), cutAuth,
		request{frame: proto.AppendInt32(nil, pick[int32](g, maxFrameBytes+1, math.MaxInt32, -1, math.MinInt32))},
		request{frame: proto.AppendBytes(nil, make([]byte, 1+g.IntN(proto.RequestHeaderBytes-1)))})
	q.alone, q.ends = true, true
	return q
}
