package sim

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

func TestAStuckFollowerCostsOneWindowAndDelaysNobody(t *testing.T) {
	s := defaults(3, 0)
	s.limits.CacheBytes, s.limits.WindowBytes, s.limits.BatchBytes = 10_000, 20_000, 2000
	for name, stick := range map[string]func(*server){
		"disk":    func(s *server) { s.stalledUntil = s.w.now + time.Second },
		"process": func(s *server) { s.pausedUntil = s.w.now + time.Second },
	} {
		t.Run(name, func(t *testing.T) {
			play(t, s, func(w *world) {
				c, stuck := w.boot(), w.server(1)
				before := w.elections(1, 2, 3)
				stick(stuck)
				var last *request
				for range 200 { // ten windows
					last = c.set(key, 1000)
					took, held := c.finish(last), stuck.process.status.UnloggedBytes
					for _, l := range w.server(3).process.links {
						held += l.socket.queuedBytes
					}
					w.require(took < 5*w.latency+2*w.diskTime, "a write took %v", took)
					w.require(held < s.limits.WindowBytes+2*s.limits.BatchBytes, "%d bytes are waiting", held)
				}
				w.require(stuck.zxid()+150 < last.reply.Zxid, "the follower was not stuck")
				w.requireLatest(last)
				w.require(w.elections(1, 2, 3) == before, "the follower had to start over")
			})
		})
	}
}

func TestAServerOutOfTouchHoldsAndThenCloses(t *testing.T) { // Q6
	const timeout = 3 * time.Second
	s := defaults(3, 0)
	s.failover = 2 * timeout
	for name, id := range map[string]int64{"follower": 1, "leader": 3} {
		t.Run(name, func(t *testing.T) {
			play(t, s, func(w *world) {
				w.boot()
				c := w.connect(id, timeout)
				heal := w.cutOff(id, 1, 2, 3)
				w.runFor(timeout/3 - 3*tickInterval)
				w.require(c.finish(c.get(key)) < tickInterval, "a read within the lease was held")
				w.runFor(3*tickInterval + ms)
				held := c.get(key)
				w.runFor(tickInterval)
				w.require(!held.answered, "a read beyond the lease was answered")
				heal()
				c.finish(held)

				w.runFor(timeout)
				w.cutOff(id, 1, 2, 3)
				took := w.await("the connection to close", timeout, func() bool { return !c.connected })
				w.require(took > timeout*2/3-3*tickInterval && took < timeout*2/3+2*tickInterval, "it took %v", took)
				w.requireLogged(id, "no leader has confirmed its session")
			})
		})
	}
}

func TestAMovedSessionsDelayedWriteIsRefused(t *testing.T) {
	play(t, defaults(3, 0), func(w *world) {
		c := w.boot().moveTo(1)
		w.harm(route{1, 3}, condition{delay: time.Second})
		c.set(key, 0)
		c.sync() // its answer must not be taken for the write's
		w.runFor(10 * ms)
		w.harm(route{c.host, 1}, condition{cuts: 1}) // so server 1 does not learn that the client has gone
		last := c.moveTo(2).commit(1, 0)
		w.await("the refusal", patience, func() bool { return w.reached["a moved session's write"] > 0 })
		w.requireLatest(last)
	})
}

// corrupt has one write reach some servers with its data changed, each by its own amount.
func (w *world) corrupt(by map[int64]byte) {
	c := w.boot()
	w.unchecked = true
	w.onPacket = func(_, to int64, p *proto.Packet) {
		if p.Type == proto.PacketProposals {
			p.Data[len(p.Data)-5] += by[to] // the last of the data, before the version
		}
	}
	c.commit(1, 1)
	w.runFor(10 * ms)
	w.onPacket = func(int64, int64, *proto.Packet) {}
}

func TestAServerThatDiffersFromAMajorityTakesAFreshCopy(t *testing.T) {
	for _, c := range []struct {
		name  string
		by    map[int64]byte
		wrong int64
	}{{"follower", map[int64]byte{1: 1}, 1}, {"leader", map[int64]byte{1: 1, 2: 1}, 3}} {
		t.Run(c.name, func(t *testing.T) {
			play(t, defaults(3, 0), func(w *world) {
				w.corrupt(c.by)
				wrong := w.server(c.wrong)
				w.await("the server to stop serving", 3*time.Second, func() bool { return !wrong.serving() })
				w.requireEqualTrees()
				for _, s := range w.servers {
					names, err := s.fs.List(dataDir + "/paddock")
					keepsOld := slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, "aside") })
					w.require(err == nil && keepsOld == (s == wrong), "server %d holds %q: %v", s.id, names, err)
					w.require((s.logged("this server's tree differs") > 0) == (s == wrong), "server %d logged %q", s.id, s.log)
				}
			})
		})
	}
}

func TestWithoutAnAgreeingMajorityThereIsOnlyAnAlarm(t *testing.T) {
	play(t, defaults(3, 0), func(w *world) {
		w.corrupt(map[int64]byte{1: 1, 2: 2})
		w.require(!w.runUntil(patience, func() bool { return !w.allServing() }), "a server stopped serving")
		w.requireLogged(3, "no majority agrees")
	})
}
