// Package crash checks that a server which loses power, a disk operation or its life keeps its promises.
//
// Each writer has a directory to itself and one session at a time. A session's requests take effect in
// order, so after any crash the directory must be exactly as some prefix of them left it, and that prefix
// must include every request that was answered. This one rule catches a lost write, a partial multi, a
// reordering, a lost session and an ephemeral node that outlives its owner.
package crash

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// The versions count every change, so a later write cannot hide the loss of an earlier one.
type node struct {
	data              string
	version, cversion int32
	owner             proto.SessionID
}

// A state is a writer's directory, and its session if that is open.
type state struct {
	nodes   map[string]node
	session proto.SessionID
}

func (s state) clone() state { return state{maps.Clone(s.nodes), s.session} }

func (s state) equal(other state) bool {
	return s.session == other.session && maps.Equal(s.nodes, other.nodes)
}

func (s state) childChanged(child string) {
	if parent, ok := s.nodes[path.Dir(child)]; ok {
		parent.cversion++
		s.nodes[path.Dir(child)] = parent
	}
}

// A step is a request and the state that it leaves.
type step struct {
	op    proto.Op
	body  []byte
	mark  string // unique, and in the data if the request has any
	after state
}

// nextStep makes up a request that succeeds in the given state.
func nextStep(r *rand.Rand, root string, before state, mark string) step {
	st := step{after: before.clone()}
	s := &st.after
	write := func(name string) proto.Write {
		w := proto.Write{Path: []byte(name), Data: []byte(mark + strings.Repeat(".", r.IntN(400))), ACL: proto.OpenACL}
		n, exists := s.nodes[name]
		w.Version, n.data = n.version, string(w.Data)
		switch {
		case !exists:
			if w.Op = proto.OpCreate; name != root && r.IntN(2) == 0 {
				w.Mode, n.owner = proto.ModeEphemeral, s.session
			}
			s.childChanged(name)
		case r.IntN(3) > 0:
			w.Op = proto.OpSetData
			n.version++
		default:
			w.Op = proto.OpDelete
			delete(s.nodes, name)
			s.childChanged(name)
			return w
		}
		s.nodes[name], st.mark = n, mark
		return w
	}
	child := func() string { return fmt.Sprintf("%s/n%d", root, r.IntN(12)) }

	switch dice := r.IntN(16); {
	case len(s.nodes) == 0:
		w := write(root)
		st.op, st.body = w.Op, w.Append(nil)
	case dice == 0:
		for name, n := range s.nodes {
			if n.owner != 0 {
				delete(s.nodes, name)
				s.childChanged(name)
			}
		}
		st.op, s.session = proto.OpCloseSession, 0
	case dice < 7:
		st.op, st.body = proto.OpMulti, client.AppendMulti(nil, write(child()), write(child()), write(child()))
	default:
		w := write(child())
		st.op, st.body = w.Op, w.Append(nil)
	}
	return st
}

// readNodes returns a directory and its children as the server has them.
func readNodes(c *client.Conn, root string) (map[string]node, error) {
	nodes := map[string]node{}
	names, err := c.Children(root)
	if errors.Is(err, proto.NoNode) {
		return nodes, nil
	} else if err != nil {
		return nil, err
	}
	for _, name := range append(names, "") {
		data, stat, err := c.Get(path.Join(root, name))
		if err != nil {
			return nil, err
		}
		nodes[path.Join(root, name)] = node{string(data), stat.Version, stat.Cversion, stat.EphemeralOwner}
	}
	return nodes, nil
}
