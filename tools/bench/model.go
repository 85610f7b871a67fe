package bench

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
)

// valueShifts is how many versions pass before a node's value repeats.
const valueShifts = 256

// A model is what the server must hold. Two choices make it cheap to keep and to check against:
//
//   - Only session n % Sessions writes node n. A session's requests run in order, so the version that a
//     write will produce is known when it is sent.
//   - A value follows from its node and version. Each node has a stretch of random bytes, which no server
//     can compress, and the version shifts a window over it.
type model struct {
	Shape
	root      []byte
	nodes     []node
	paths     []byte // all of one length, back to back
	pathBytes int
	noise     []byte
	random    rand.PCG
}

type node struct {
	sent, acked int32      // versions of the last write sent and answered: acked <= sent, until they wrap
	ackedZxid   proto.Zxid // of the write that made version acked
	absent      bool
}

// A revision is one version of one node.
type revision struct{ node, version int32 }

func newModel(root string, shape Shape) *model {
	source := rand.NewChaCha8([32]byte{})
	m := &model{
		Shape: shape, root: []byte(root), nodes: make([]node, shape.Nodes),
		noise: make([]byte, shape.Nodes*shape.ValueBytes+valueShifts),
	}
	_, _ = source.Read(m.noise) // never fails
	for n := range shape.Nodes {
		m.paths = fmt.Appendf(m.paths, "%s/node-%08d", root, n)
	}
	m.pathBytes = len(m.paths) / shape.Nodes
	return m
}

func (m *model) path(n int32) []byte { return m.paths[int(n)*m.pathBytes:][:m.pathBytes] }

func (m *model) value(at revision) []byte {
	return m.noise[int(at.node)*m.ValueBytes+int(uint32(at.version)%valueShifts):][:m.ValueBytes]
}

func (m *model) owns(s *session, n int32) bool {
	return uint32(n)%uint32(m.Sessions) == uint32(s.index)
}

// below returns a random number under n. Unlike rand.Rand, it makes no indirect call.
func (m *model) below(n int) int { return int(m.random.Uint64() >> 32 * uint64(n) >> 32) }

// pickOwn returns one of the nodes that s writes.
func (m *model) pickOwn(s *session) int32 {
	owned := (m.Nodes - s.index + m.Sessions - 1) / m.Sessions
	return int32(s.index + m.below(owned)*m.Sessions)
}

// latest returns what node n holds once all the writes sent so far are done.
func (m *model) latest(n int32) revision { return revision{n, m.nodes[n].sent} }

// advance notes that a write to node n is being sent, and returns what it will produce.
func (m *model) advance(n int32) revision {
	m.nodes[n].sent++
	return m.latest(n)
}

func (m *model) setData(to revision) proto.Write {
	return proto.Write{Op: proto.OpSetData, Path: m.path(to.node), Data: m.value(to), Version: proto.AnyVersion}
}

// checkWritten checks the Stat that answers a setData, and notes the write as done.
func (m *model) checkWritten(reply *reply, want revision) error {
	stat, n := reply.StatView(), &m.nodes[want.node]
	if stat.Version() != want.version {
		return wrong("%s has version %d, want %d", m.path(want.node), stat.Version(), want.version)
	}
	if stat.Mzxid() < n.ackedZxid {
		return wrong("%s has mzxid %v, before its last write at %v", m.path(want.node), stat.Mzxid(), n.ackedZxid)
	}
	n.acked, n.ackedZxid = stat.Version(), stat.Mzxid()
	return m.checkStat(want.node, stat, reply.Zxid)
}

// checkData checks the body of a getData reply, which may show any version from oldest to newest.
func (m *model) checkData(reply *reply, n, oldest, newest int32) error {
	data, stat := reply.Bytes(), reply.StatView()
	if uint32(stat.Version()-oldest) > uint32(newest-oldest) {
		return wrong("%s has version %d, want %d to %d", m.path(n), stat.Version(), oldest, newest)
	}
	if !bytes.Equal(data, m.value(revision{n, stat.Version()})) {
		return wrong("the %d bytes in %s are not those written as version %d", len(data), m.path(n), stat.Version())
	}
	return m.checkStat(n, stat, reply.Zxid)
}

func (m *model) checkStat(n int32, stat *proto.StatView, replyZxid proto.Zxid) error {
	if int(stat.DataLength()) != m.ValueBytes || stat.NumChildren() != 0 {
		return wrong("%s has dataLength %d and numChildren %d, want %d and 0",
			m.path(n), stat.DataLength(), stat.NumChildren(), m.ValueBytes)
	}
	if stat.Mzxid() > replyZxid {
		return wrong("%s has mzxid %v, after the reply's zxid %v", m.path(n), stat.Mzxid(), replyZxid)
	}
	return nil
}

// populate creates the nodes that exist at the start.
func (m *model) populate(ctx context.Context, c *client.Conn) error {
	return CreateAll(ctx, c, func(yield func(path, data []byte) bool) {
		for n := range int32(m.Nodes) {
			if !m.nodes[n].absent && !yield(m.path(n), m.value(m.latest(n))) {
				return
			}
		}
	})
}

// audit reads the subtree back once the load has drained, which finds a write that was answered and not kept.
func (m *model) audit(ctx context.Context, c *client.Conn) error {
	if err := c.Sync(); err != nil {
		return err
	}
	p := pipeline{ctx: ctx, conn: c}
	present := int32(0)
	for n := range int32(m.Nodes) {
		want := proto.NoNode
		if !m.nodes[n].absent {
			want = proto.OK
			present++
		}
		p.send(proto.OpGetData, client.AppendRead(nil, string(m.path(n)), false), func(r client.Reply) error {
			if r.Code != want {
				return wrong("%s gives %v, want %v", m.path(n), r.Code, want)
			}
			if r.Code != proto.OK {
				return nil
			}
			return m.checkData(&reply{r.ReplyHeader, proto.NewReader(r.Body)}, n, m.nodes[n].sent, m.nodes[n].sent)
		})
	}
	if err := p.wait(); err != nil {
		return fmt.Errorf("reading back after the run: %w", err)
	}
	_, stat, err := c.Get(string(m.root))
	if err == nil && stat.NumChildren != present {
		return wrong("%s has %d children after the run, want %d", m.root, stat.NumChildren, present)
	}
	return err
}
