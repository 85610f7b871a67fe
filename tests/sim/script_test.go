package sim

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/store"
)

// Scripted cases run in the same world as the seeds, under the same checks.

const (
	patience    = 10 * time.Second
	longTimeout = 30 * time.Second // of a session that is not what a script is about
	key         = "/a"
)

func play(t *testing.T, s settings, script func(*world)) {
	t.Helper()
	playFrom(t, 1, s, script)
}

func playFrom(t *testing.T, seed uint64, s settings, script func(*world)) {
	t.Helper()
	w := newWorld(rand.New(rand.NewPCG(seed, 0)), s)
	if failed := w.run(func() { script(w) }); failed != nil {
		t.Fatalf("seed %d: %v", seed, failed)
	}
}

func (w *world) require(ok bool, format string, args ...any) {
	if !ok {
		w.fail(script, format, args...)
	}
}

// start starts servers, and waits until they serve.
func (w *world) start(ids ...int64) {
	for _, id := range ids {
		w.server(id).start()
	}
	w.awaitServing(ids...)
}

func (w *world) awaitServing(ids ...int64) {
	w.await("servers to serve", patience, func() bool {
		return !slices.ContainsFunc(ids, func(id int64) bool { return !w.server(id).serving() })
	})
}

// boot starts every server, so that the highest voter leads, and returns a client of that one. All
// servers then hold key.
func (w *world) boot() *client {
	for _, s := range w.servers {
		s.start()
	}
	w.await("every server to serve", patience, w.allServing)
	c := w.connect(w.leader().id, longTimeout)
	c.finish(c.create(key))
	w.runFor(3 * tickInterval)
	return c
}

func (w *world) connect(id int64, timeout time.Duration) *client {
	return w.newClient(timeout, w.server(id)).ready()
}

func (c *client) ready() *client {
	c.w.await("a client to connect", patience, func() bool { return c.connected })
	return c
}

func (c *client) moveTo(id int64) *client {
	c.disconnect()
	c.prefers = c.w.server(id)
	return c.ready()
}

// finish waits for a request to succeed, and returns how long that took.
func (c *client) finish(r *request) time.Duration {
	took := c.w.await("an answer", patience, func() bool { return r.answered })
	c.w.require(r.reply.Code == proto.OK, "%v failed with %v", r.op, r.reply.Code)
	return took
}

// commit makes some writes one after the other, and returns the last.
func (c *client) commit(count, padBytes int) (last *request) {
	for range count {
		last = c.ready().set(key, padBytes)
		c.finish(last)
	}
	return last
}

// requireLatest requires that every server ends up with this write's data.
func (w *world) requireLatest(r *request) {
	w.requireEqualTrees()
	w.require(bytes.Equal(w.ledger.dataAt(r.path, w.ledger.last), r.data), "%s does not hold the expected write", r.path)
}

func (w *world) requireLeader(id int64) {
	w.await("a leader", patience, func() bool { return w.leader() != nil })
	w.require(w.leader().id == id, "server %d leads, and not %d", w.leader().id, id)
}

func (w *world) requireNoLeader() {
	w.require(!w.runUntil(patience, func() bool { return w.leader() != nil }), "there is a leader")
}

func (w *world) requireLogged(id int64, text string) {
	w.require(w.server(id).logged(text) > 0, "server %d has not logged %q", id, text)
}

// elections counts how often some servers have looked for a leader.
func (w *world) elections(ids ...int64) (count int) {
	for _, id := range ids {
		count += w.server(id).logged("looking for a leader")
	}
	return count
}

// cutOff blocks both directions between a server and some others.
func (w *world) cutOff(id int64, others ...int64) (heal func()) {
	for _, other := range others {
		w.harm(route{id, other}, condition{cuts: 1})
		w.harm(route{other, id}, condition{cuts: 1})
	}
	return func() { clear(w.routes) }
}

// strand leaves leader 3 of three dead, with writes in its log that no other server has seen.
func (w *world) strand(c *client) {
	heal := w.cutOff(3, 1, 2)
	for range 5 {
		c.set(key, 600)
	}
	w.runFor(tickInterval)
	w.server(3).crash()
	w.runFor(2 * retransmitTime) // until what it sent is lost
	heal()
}

// stored returns what a server that is down would recover: its epochs and the end of its log.
func (s *server) stored() (proto.Epochs, proto.Zxid) {
	data, recovered, err := store.Open(s.fs, store.Options{DataDir: dataDir, Member: true, Random: s.w})
	s.w.require(err == nil, "server %d cannot recover: %v", s.id, err)
	defer data.Close()
	defer recovered.Tree.Close()
	last := recovered.Tree.Zxid()
	for _, batch := range recovered.Uncommitted {
		last = batch.Last
	}
	return recovered.Epochs, last
}

func acknowledgesNewLeader(p *proto.Packet) bool {
	return p.Type == proto.PacketAck && p.Zxid.Counter() == 0
}

// awaitPacket runs until a packet has arrived at its server, which has not yet handled it.
func (w *world) awaitPacket(from, to int64, matches func(*proto.Packet) bool) {
	arrived, before := false, w.onPacket
	w.onPacket = func(a, b int64, p *proto.Packet) { arrived = arrived || a == from && b == to && matches(p) }
	w.await("a packet", patience, func() bool { return arrived })
	w.onPacket = before
}
