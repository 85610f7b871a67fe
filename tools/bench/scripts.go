package bench

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
)

// A script makes a workload's requests and checks their replies. Neither method may allocate.
type script interface {
	// next calls s.begin once and appends the request's body to s.out.
	next(s *session)
	// check reads the whole body of a successful reply. s.zxid is still that of the reply before.
	check(s *session, req *request, reply *reply) error
}

// accesses reads any node and writes the session's own.
type accesses struct {
	*model
	writePercent int
}

func readsAndWrites(writePercent int) func(*model) script {
	return func(m *model) script { return &accesses{m, writePercent} }
}

func (a *accesses) next(s *session) {
	if a.writePercent > 0 && a.below(100) < a.writePercent {
		to := a.advance(a.pickOwn(s))
		s.write(a.setData(to)).first = to
		return
	}
	n := a.pick()
	s.read(proto.OpGetData, a.path(n)).first = a.latest(n)
}

func (a *accesses) check(s *session, req *request, reply *reply) error {
	if req.op == proto.OpSetData {
		return a.checkWritten(reply, req.first)
	}
	oldest, newest := a.visible(s, req.first)
	return a.checkData(reply, req.first.node, oldest, newest)
}

// ephemerals picks one of the session's nodes, and creates it if it is absent or else deletes it.
type ephemerals struct{ *model }

func newEphemerals(m *model) script {
	for n := range m.nodes {
		m.nodes[n].absent = true
	}
	return ephemerals{m}
}

func (e ephemerals) next(s *session) {
	at := revision{node: e.pickOwn(s)}
	state := &e.nodes[at.node]
	if state.absent {
		s.write(create(e.path(at.node), e.value(at), proto.ModeEphemeral)).first = at
	} else {
		s.write(remove(e.path(at.node))).first = at
	}
	state.absent = !state.absent
}

func (e ephemerals) check(_ *session, req *request, reply *reply) error {
	if req.op == proto.OpDelete {
		return nil
	}
	return checkCreated(reply, e.path(req.first.node))
}

func checkCreated(reply *reply, want []byte) error {
	if got := reply.Bytes(); !bytes.Equal(got, want) {
		return wrong("created %q, want %q", got, want)
	}
	return nil
}

// multis checks a node's version, creates a scratch node, sets that first node and another, and deletes
// the scratch node.
type multis struct {
	*model
	scratch [][]byte // a path for each session
}

func newMultis(m *model) script {
	ms := &multis{model: m}
	for i := range m.Sessions {
		ms.scratch = append(ms.scratch, fmt.Appendf(nil, "%s/temp-%08d", m.root, i))
	}
	return ms
}

func (m *multis) next(s *session) {
	req, scratch := s.begin(proto.OpMulti), m.scratch[s.index]
	before := m.latest(m.pickOwn(s))
	req.first, req.second = m.advance(before.node), m.advance(m.pickOwn(s))
	s.out = client.AppendMulti(s.out,
		proto.Write{Op: proto.OpCheck, Path: m.path(before.node), Version: before.version},
		create(scratch, m.value(before), proto.ModePersistent),
		m.setData(req.first), m.setData(req.second), remove(scratch))
}

func (m *multis) check(s *session, req *request, reply *reply) (err error) {
	steps := [...]proto.Op{proto.OpCheck, proto.OpCreate, proto.OpSetData, proto.OpSetData, proto.OpDelete}
	for i, want := range steps {
		switch op, ok := reply.Step(); {
		case ok && op == proto.OpError:
			return failedMulti(reply, i)
		case !ok || op != want:
			return wrong("step %d has no result of type %v", i+1, want)
		case i == 1:
			err = checkCreated(reply, m.scratch[s.index])
		case i == 2:
			err = m.checkWritten(reply, req.first)
		case i == 3:
			err = m.checkWritten(reply, req.second)
		}
		if err != nil {
			return err
		}
	}
	if _, more := reply.Step(); more {
		return wrong("more than %d results", len(steps))
	}
	return nil
}

// failedMulti finds the step at fault: those before it report OK.
func failedMulti(reply *reply, step int) error {
	for ; ; step++ {
		code := proto.Code(reply.Int32())
		if _, more := reply.Step(); !more || code != proto.OK {
			return wrong("step %d failed with %v", step+1, code)
		}
	}
}

// listings lists the children of the subtree's root.
type listings struct {
	*model
	// checked holds each session's last good list. A server may use any order but seldom changes it, so
	// checking a list is nearly always one comparison.
	checked [][]byte
}

func newListings(m *model) script { return &listings{m, make([][]byte, m.Sessions)} }

func (l *listings) next(s *session) { s.read(proto.OpGetChildren, l.root) }

func (l *listings) check(s *session, _ *request, reply *reply) error {
	if known := l.checked[s.index]; known != nil && bytes.Equal(reply.Rest(), known) {
		reply.Take(len(known))
		return nil
	}
	list := reply.Strings()
	names := slices.SortedFunc(list.All, bytes.Compare)
	if len(names) != l.Nodes {
		return wrong("%s has %d children, want %d", l.root, len(names), l.Nodes)
	}
	for n, name := range names {
		if want := l.path(int32(n))[len(l.root)+1:]; !bytes.Equal(name, want) {
			return wrong("%s has the child %q where %q belongs", l.root, name, want)
		}
	}
	l.checked[s.index] = bytes.Clone(list)
	return nil
}
