//go:build interop

package mixed

import (
	"maps"
	"path"
	"slices"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tests/rig"
)

// A tree is all that clients can see of a server's nodes, by path.
type tree map[string]node

type node struct {
	Data, ACL string // encoded, so that null differs from empty
	Stat      proto.Stat
}

// readTree leaves out /zookeeper/config, which each server fills from its own file.
func (e *ensemble) readTree(id int) tree {
	e.t.Helper()
	c, nodes := e.dial(id), tree{}
	e.send(c, authenticate(superCredential))
	e.send(c, onPath(proto.OpSync, "/"))
	for level := []string{"/"}; len(level) > 0; {
		var reads, listings []request
		for _, p := range level {
			reads = append(reads, read(proto.OpGetData, p, false), onPath(proto.OpGetACL, p))
		}
		replies := e.send(c, reads...)
		for i, p := range level {
			data, r := replies[2*i].Body, proto.NewReader(replies[2*i+1].Body)
			nodes[p] = node{Data: string(data[:len(data)-proto.StatBytes]), ACL: string(r.ACL()), Stat: r.Stat()}
			if nodes[p].Stat.NumChildren > 0 {
				listings = append(listings, read(proto.OpGetChildren, p, false))
			}
		}
		level = nil
		for i, reply := range e.send(c, listings...) {
			r := proto.NewReader(reply.Body)
			for name := range r.Strings().All {
				if child := path.Join(listings[i].path, string(name)); child != "/zookeeper/config" {
					level = append(level, child)
				}
			}
		}
	}
	rig.Must(e.t, c.Close())
	return nodes
}

func (e *ensemble) wantTree(want tree, ids ...int) {
	e.t.Helper()
	for _, id := range ids {
		got := e.readTree(id)
		both := maps.Clone(got)
		maps.Copy(both, want)
		for _, p := range slices.Sorted(maps.Keys(both)) {
			if g, w := got[p], want[p]; g != w {
				e.t.Fatalf("server %d differs at %.100q:\n got %.60q %q %+v\nwant %.60q %q %+v",
					id, p, g.Data, g.ACL, g.Stat, w.Data, w.ACL, w.Stat)
			}
		}
	}
}

// wantEqualTrees returns the tree that every server has.
func (e *ensemble) wantEqualTrees() tree {
	e.t.Helper()
	ids := e.running()
	first := e.readTree(ids[0])
	e.wantTree(first, ids[1:]...)
	return first
}

// wantDurableTrees demands equal trees, and the same again once all servers were killed and have read their files.
func (e *ensemble) wantDurableTrees() {
	e.t.Helper()
	before, ids := e.wantEqualTrees(), e.running()
	e.kill(ids...)
	e.start(ids...)
	e.wantTree(before, ids...)
}
