//go:build interop

package differential

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/proto"
)

// begin opens the sessions, and learns from the first one where each server's zxids start.
func (r *run) begin() {
	r.admin = r.open("admin")
	for side, s := range r.servers {
		reply, err := r.admin.ends[side].Call(proto.OpPing, nil)
		if err != nil {
			r.fail("the first ping to %s: %v", s.addr, err)
		}
		s.base = reply.Zxid - 1
	}
	r.logIn(r.admin, superCredential)
	for i := range r.clients {
		r.clients[i] = r.open(fmt.Sprint("client ", i))
	}
	r.compareTrees()
}

func (r *run) scene() {
	c := pick(r, r.clients[:]...)
	switch n := r.IntN(1000); {
	case n < 5:
		r.prune()
	case n < 20:
		r.changeQuota(pick(r, quotaRoots...))
	case n < 30:
		r.send(c, append(r.burst(c), request{op: proto.OpCloseSession, ends: true})...)
		if r.drop(c); r.oneIn(2) {
			r.handshake(c, "resume a closed session", func(*proto.ConnectRequest) {})
		}
		*c = *r.open(c.name)
	case n < 40:
		r.drain(c)
		r.send(c, r.fatalRequest())
		r.resume(c)
	case n < 55:
		r.reconnect(c)
	case n < 70:
		r.logIn(c, pick(r, credentials...))
	default:
		for _, reply := range r.send(c, r.burst(c)...) {
			r.learn(reply.path)
		}
	}
}

// handshake connects to both servers as c's session, after edit has had its say. It leaves c as it was.
func (r *run) handshake(c *conn, what string, edit func(*proto.ConnectRequest)) *conn {
	r.step++
	r.operations++
	hello := proto.ConnectRequest{
		TimeoutMs: pick[int32](r, -1, 0, 1, minTimeoutMs+r.Int32N(1000), maxTimeoutMs+1),
		Password:  pick(r, nil, []byte{}, make([]byte, 16)), HasReadOnly: r.oneIn(2), ReadOnly: r.oneIn(2),
	}
	r.remember(c.name, fmt.Sprintf("%s, timeout=%d", what, hello.TimeoutMs))
	next := &conn{name: c.name, seen: c.seen, modes: watchModes{}}
	var got [2][]message
	for side, s := range r.servers {
		hello := hello
		if old := c.ends[side]; old != nil {
			hello.Session, hello.Password = old.Granted.Session, slices.Clone(old.Granted.Password[:])
			hello.LastZxidSeen = old.LastZxid
		}
		edit(&hello)
		end, answer := s.connect(hello)
		next.ends[side], got[side] = end, []message{answer}
	}
	r.compare(got)
	r.reached[what+": "+strings.Fields(got[paddock][0].fate)[0]]++
	return next
}

func (r *run) open(name string) *conn {
	return r.handshake(&conn{name: name}, "open", func(*proto.ConnectRequest) {})
}

// reconnect leaves c's connection in one of the ways that keep the session, and resumes it.
func (r *run) reconnect(c *conn) {
	r.drain(c)
	awaitClose := request{frame: []byte{}, ends: true}
	switch r.IntN(4) {
	case 0:
		r.handshake(c, "resume with a wrong password", func(h *proto.ConnectRequest) { h.Password[0]++ })
		r.send(c, awaitClose)
	case 1:
		r.handshake(c, "resume from the future", func(h *proto.ConnectRequest) { h.LastZxidSeen += 1 << 40 })
		r.handshake(c, "resume an unknown session", func(h *proto.ConnectRequest) { h.Session += 1 << 30 })
		return
	case 2:
		next := r.handshake(c, "take over", func(*proto.ConnectRequest) {})
		r.send(c, awaitClose)
		r.drop(c)
		*c = *next
		return
	default:
		for _, end := range c.ends {
			if err := end.Socket().CloseWrite(); err != nil {
				r.fail("hang up: %v", err)
			}
		}
		r.send(c, awaitClose)
	}
	r.resume(c)
}

// resume does what a client does after losing its connection, while another one writes.
func (r *run) resume(c *conn) {
	r.drop(c)
	if other := pick(r, r.clients[:]...); other != c {
		r.send(other, r.burst(other)...)
	}
	*c = *r.handshake(c, "resume", func(*proto.ConnectRequest) {})
	if r.oneIn(2) {
		r.logIn(c, pick(r, credentials...))
	}
	r.send(c, r.setWatches(c.seen))
}

func (r *run) drop(c *conn) {
	for _, end := range c.ends {
		end.Drop()
	}
}

func (r *run) logIn(c *conn, credential string) {
	r.send(c, auth("digest", []byte(credential)))
	c.super = c.super || credential == superCredential
}

// changeQuota sets, changes or removes a quota as zkCli does. The limits and the statistics come and go
// together and no client writes the latter, or ZooKeeper's running count would drift from the truth.
func (r *run) changeQuota(root string) {
	dir := "/zookeeper/quota" + root
	node := func(op proto.Op, name, data string) request {
		return write(proto.Write{
			Op: op, Path: []byte(dir + name), Data: []byte(data), ACL: proto.OpenACL, Version: proto.AnyVersion,
		})
	}
	const limits, stats = "/zookeeper_limits", "/zookeeper_stats"
	switch {
	case !r.quotas[root]:
		r.send(r.admin, node(proto.OpCreate, "", ""), node(proto.OpCreate, limits, r.limits()),
			node(proto.OpCreate, stats, "count=0,bytes=0"))
		r.quotas[root] = true
	case r.oneIn(4):
		r.send(r.admin, node(proto.OpDelete, limits, ""), node(proto.OpDelete, stats, ""), node(proto.OpDelete, "", ""))
		r.quotas[root] = false
	default:
		r.send(r.admin, node(proto.OpSetData, limits, r.limits()))
	}
	r.send(r.admin, read(proto.OpGetData, dir+stats))
}

// compareTrees reads every node of both servers, and returns the paths, parents first.
func (r *run) compareTrees() []string {
	before := r.operations
	paths := []string{"/"}
	for done := 0; done < len(paths); {
		level := paths[done:]
		done = len(paths)
		var requests []request
		for _, p := range level {
			requests = append(requests, read(proto.OpGetChildren2, p), read(proto.OpGetData, p), read(proto.OpGetACL, p))
		}
		for i, reply := range r.send(r.admin, requests...) {
			for _, name := range reply.names {
				paths = append(paths, path.Join(level[i/3], name))
			}
		}
	}
	r.audits += r.operations - before
	r.operations = before
	return paths
}

// prune keeps the tree small and open enough for random paths to hit: it deletes the sequential nodes at the
// top and one subtree, and lifts the root's ACL.
func (r *run) prune() {
	doomed := pick(r, topNames...)
	var deletes []request
	for _, p := range slices.Backward(r.compareTrees()) {
		if top := strings.Split(p, "/")[1]; top == doomed || strings.Contains(top, "000") {
			deletes = append(deletes, write(proto.Write{Op: proto.OpDelete, Path: []byte(p), Version: proto.AnyVersion}))
		}
	}
	r.send(r.admin, deletes...)
	r.send(r.admin, write(proto.Write{
		Op: proto.OpSetACL, Path: []byte("/"), ACL: proto.OpenACL, Version: proto.AnyVersion,
	}))
}
