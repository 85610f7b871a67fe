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
	stride    int    // of the nodes' stretches of noise: the largest value
	random    uint64 // the state of draw

	variety        Variety
	popularity     []float64 // from zipf, or nil if all nodes are alike
	subdirectories []*model
}

type node struct {
	sent, acked int32      // versions of the last write sent and answered: acked <= sent, until they wrap
	ackedZxid   proto.Zxid // of the write that made version acked
	absent      bool
}

// A revision is one version of one node.
type revision struct{ node, version int32 }

func newModel(root string, w Workload) *model {
	m := &model{Shape: w.Shape, variety: w.Variety, root: []byte(root), nodes: make([]node, w.Nodes), stride: w.largestValue()}
	m.noise = make([]byte, w.Nodes*m.stride+valueShifts)
	_, _ = rand.NewChaCha8([32]byte{}).Read(m.noise) // never fails
	for n := range w.Nodes {
		m.paths = fmt.Appendf(m.paths, "%s/node-%08d", root, n)
	}
	m.pathBytes = len(m.paths) / w.Nodes
	if w.Skew > 0 {
		m.popularity = zipf(w.Nodes, w.Skew)
	}
	return m
}

// subdirectory adds a child of the root, with nodes of its own.
func (m *model) subdirectory(name string, nodes int) *model {
	w := Workload{Shape: m.Shape, Variety: m.variety}
	w.Nodes = nodes
	sub := newModel(string(m.root)+"/"+name, w)
	sub.random = m.draw() / 2 // or it would repeat its parent's choices
	m.subdirectories = append(m.subdirectories, sub)
	return sub
}

func (m *model) path(n int32) []byte { return m.paths[int(n)*m.pathBytes:][:m.pathBytes] }

func (m *model) value(at revision) []byte {
	return m.noise[int(at.node)*m.stride+int(uint32(at.version)%valueShifts):][:m.valueBytes(at)]
}

// valueBytes spreads sizes evenly over their range, by a multiplicative hash.
func (m *model) valueBytes(at revision) int {
	if m.stride == m.ValueBytes {
		return m.stride
	}
	hash := uint32(at.node)*0x9e3779b1 + uint32(at.version)*0x6a09e667
	return m.ValueBytes + int(uint64(hash)*uint64(m.stride-m.ValueBytes+1)>>32)
}

func (m *model) owns(s *session, n int32) bool {
	return uint32(n)%uint32(m.Sessions) == uint32(s.index)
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

// visible returns the versions that may answer a read by s. When it was sent, asked was the node's latest.
func (m *model) visible(s *session, asked revision) (oldest, newest int32) {
	switch state := &m.nodes[asked.node]; {
	case m.owns(s, asked.node): // a session sees its earlier writes and none of its later ones
		return asked.version, asked.version
	case state.ackedZxid <= s.zxid: // and everything up to the last zxid that it was shown
		return state.acked, state.sent
	default: // but may lag behind other sessions
		return 0, state.sent
	}
}

// checkData checks the body of a getData reply, which may show any version from oldest to newest.
func (m *model) checkData(reply *reply, n, oldest, newest int32) error {
	data, stat := reply.Bytes(), reply.StatView()
	if !within(stat.Version(), oldest, newest) {
		return m.wrongVersion(n, stat, oldest, newest)
	}
	if !bytes.Equal(data, m.value(revision{n, stat.Version()})) {
		return wrong("the %d bytes in %s are not those written as version %d", len(data), m.path(n), stat.Version())
	}
	return m.checkStat(n, stat, reply.Zxid)
}

// within allows for versions that wrap.
func within(version, oldest, newest int32) bool {
	return uint32(version-oldest) <= uint32(newest-oldest)
}

func (m *model) wrongVersion(n int32, stat *proto.StatView, oldest, newest int32) error {
	return wrong("%s has version %d, want %d to %d", m.path(n), stat.Version(), oldest, newest)
}

func (m *model) checkStat(n int32, stat *proto.StatView, replyZxid proto.Zxid) error {
	if size := m.valueBytes(revision{n, stat.Version()}); int(stat.DataLength()) != size || stat.NumChildren() != 0 {
		return wrong("%s has dataLength %d and numChildren %d, want %d and 0",
			m.path(n), stat.DataLength(), stat.NumChildren(), size)
	}
	if stat.Mzxid() > replyZxid {
		return wrong("%s has mzxid %v, after the reply's zxid %v", m.path(n), stat.Mzxid(), replyZxid)
	}
	return nil
}

// populate creates the nodes that exist at the start.
func (m *model) populate(ctx context.Context, c *client.Conn) error {
	for _, sub := range m.subdirectories {
		if _, err := c.Create(string(sub.root), nil, proto.ModePersistent); err != nil {
			return fmt.Errorf("create %s: %w", sub.root, err)
		}
		if err := sub.populate(ctx, c); err != nil {
			return err
		}
	}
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
	for _, sub := range m.subdirectories {
		if err := sub.audit(ctx, c); err != nil {
			return err
		}
	}
	p := pipeline{ctx: ctx, conn: c}
	present := int32(len(m.subdirectories))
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
