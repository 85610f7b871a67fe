package sim

import (
	"flag"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
)

const quickSeeds = 200

var (
	seeds       = flag.Uint64("seeds", quickSeeds, "how many seeds TestSeeds runs")
	firstSeed   = flag.Uint64("first", 1, "the first of them")
	maxFailures = flag.Int("failures", 1, "how many failed seeds end TestSeeds")
)

const (
	stormTime = 8 * time.Second
	// recoveryTime covers a dial that times out and then an election that waits for initLimit.
	recoveryTime = 15 * time.Second
)

// playSeed runs an ensemble through a storm, and requires it to recover.
func playSeed(seed uint64) (*world, *failure) {
	random := rand.New(rand.NewPCG(seed, 0))
	w := newWorld(random, randomSettings(random))
	return w, w.run(func() {
		for range 2 + random.IntN(3) {
			c := w.newClient(pick(random, minSessionTimeout, 1800*ms, 3*time.Second), nil)
			c.work = c.workAtRandom
		}
		s := newStorm(w)
		for _, v := range w.servers {
			w.after(w.anyScale(time.Second), func() {
				if v != s.wiped {
					v.start()
				}
			})
		}
		w.runFor(stormTime)
		s.calm()
		w.requireRecovery()
	})
}

// requireRecovery waits for every server to serve and every client to write. Then the clients fall
// silent, their sessions must expire, and the trees must end up equal.
func (w *world) requireRecovery() {
	for _, c := range w.clients {
		c.work = func() {} // a tiny epoch could otherwise be used up before a sync through a tiny window is done
	}
	w.await("every server to serve", recoveryTime, w.allServing)
	w.ledger.calmSince = w.now
	for _, c := range w.clients {
		c.work = func() { c.set(paths[0], 0) }
	}
	w.await("every client to write", recoveryTime, func() bool {
		return !slices.ContainsFunc(w.clients, func(c *client) bool { return c.ackedAt < w.ledger.calmSince })
	})
	for _, c := range w.clients {
		c.asleepUntil = math.MaxInt64
	}
	w.await("every session to expire", recoveryTime, func() bool { return len(w.ledger.sessions) == 0 })
	w.requireEqualTrees()
}

func (w *world) requireEqualTrees() {
	w.await("every server to catch up", recoveryTime, func() bool {
		return w.allServing() && !slices.ContainsFunc(w.servers, func(s *server) bool {
			return s.zxid() < w.ledger.last || s.zxid() != w.servers[0].zxid()
		})
	})
	want := w.servers[0].dump()
	for _, s := range w.servers[1:] {
		if got := s.dump(); got != want {
			w.fail(agreement, "server %d ends with\n%s\nand server 1 with\n%s", s.id, got, want)
		}
	}
}

func (w *world) allServing() bool {
	return !slices.ContainsFunc(w.servers, func(s *server) bool { return !s.serving() })
}

// leader returns a server that is serving as leader, or nil.
func (w *world) leader() *server {
	if i := slices.IndexFunc(w.servers, func(s *server) bool { return s.mode() == "leader" }); i >= 0 {
		return w.servers[i]
	}
	return nil
}

func (s *server) zxid() (zxid proto.Zxid) {
	s.process.withTree(func(tree *engine.Tree) { zxid = tree.Zxid() })
	return zxid
}

func (s *server) dump() (dump string) {
	s.process.withTree(func(tree *engine.Tree) { dump = tree.Dump() })
	return dump
}

// A batch of seeds proves little unless it gets to these, which servers log or the world counts.
var (
	mustBeLogged = []string{
		"by=DIFF", "by=TRUNC", "by=COPY", "dropping transactions", "installed a copy", "cutting an unfinished write",
		"session expired", "zxids are nearly used up", "mode=observer", "silent for paddock.failoverTimeout",
		"finished nothing for syncLimit", "no leader has confirmed its session", "has seen a later zxid",
	}
	mustBeCounted = []string{
		"resume", "sync", "lock", "wipe", "death inside a job", "a client told of expiry",
		"a snapshot sent", "a write during a snapshot", "a moved session's write",
	}
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(1000) // a world is small, and mostly garbage
	runtime.MemProfileRate = 0
	m.Run()
}

func TestSeeds(t *testing.T) {
	reached, failures, start := map[string]int{}, 0, time.Now()
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		w, failed := playSeed(seed)
		if failed != nil {
			t.Errorf("seed %d fails %v\nreplay it with: go test ./tests/sim -run TestSeeds -first %[1]d -seeds 1 -story", seed, failed)
			if failures++; failures == *maxFailures {
				return
			}
		}
		for what, count := range w.reached {
			reached[what] += count
		}
		for _, s := range w.servers {
			for _, text := range mustBeLogged {
				reached[text] += s.logged(text)
			}
		}
	}
	t.Logf("%d seeds took %v each", *seeds, time.Since(start)/time.Duration(*seeds))
	for _, what := range slices.Sorted(maps.Keys(reached)) {
		t.Logf("%9d %s", reached[what], what)
	}
	for _, what := range slices.Concat(mustBeLogged, mustBeCounted) {
		if reached[what] == 0 && *seeds >= quickSeeds {
			t.Errorf("no seed got to %q", what)
		}
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	traces := map[uint64]bool{}
	for seed := range uint64(20) {
		first, _ := playSeed(seed)
		second, _ := playSeed(seed)
		if first.trace.Sum64() != second.trace.Sum64() || traces[first.trace.Sum64()] {
			t.Errorf("seed %d has the traces %x and %x, which must equal each other and no other seed's",
				seed, first.trace.Sum64(), second.trace.Sum64())
		}
		traces[first.trace.Sum64()] = true
	}
}
