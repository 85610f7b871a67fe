package sim

import (
	"errors"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/quorum"
)

func TestVotesGoByEpochThenZxidThenID(t *testing.T) {
	t.Run("id", func(t *testing.T) {
		play(t, defaults(3, 1), func(w *world) {
			w.boot()
			w.requireLeader(3)
			w.server(3).kill()
			w.requireLeader(2)
		})
	})
	t.Run("zxid", func(t *testing.T) {
		play(t, defaults(3, 0), func(w *world) {
			c := w.boot()
			w.server(2).kill()
			c.commit(1, 0)
			w.server(3).kill()
			w.server(2).start()
			w.requireLeader(1)
		})
	})
	t.Run("epoch", func(t *testing.T) {
		play(t, defaults(3, 0), func(w *world) {
			w.strand(w.boot())
			w.awaitPacket(1, 2, acknowledgesNewLeader)
			w.server(2).kill()
			w.server(1).kill()
			later, short := w.server(1).stored()
			earlier, long := w.server(3).stored()
			w.require(later.Current > earlier.Current && short < long, "the script missed its moment")
			w.start(1, 3)
			w.requireLeader(1)
		})
	})
}

func TestHierarchicalQuorums(t *testing.T) {
	s := defaults(9, 0)
	s.membership.Groups = map[int64][]int64{1: {1, 2, 3}, 2: {4, 5, 6}, 3: {7, 8, 9}}
	s.membership.Weights = map[int64]int64{4: 3, 9: 0}
	for _, c := range []struct {
		up     []int64
		leader int64 // 0 for none
	}{
		{[]int64{1, 2, 4}, 4},
		{[]int64{4, 7, 8, 9}, 8}, // 9 has no weight
		{[]int64{1, 2, 3, 5, 6, 7, 9}, 0},
	} {
		play(t, s, func(w *world) {
			client := w.boot()
			for _, v := range w.servers {
				v.stop()
			}
			for _, id := range c.up {
				w.server(id).start()
			}
			if c.leader == 0 {
				w.requireNoLeader()
			} else {
				w.requireLeader(c.leader)
				client.moveTo(c.leader).commit(1, 0)
			}
		})
	}
}

// loseACopy leaves three servers down: 1 wiped, 2 without the write returned, and 3 with it.
func (w *world) loseACopy() *request {
	c := w.boot()
	w.server(2).kill()
	last := c.commit(1, 0)
	w.server(3).kill()
	w.server(1).wipe()
	return last
}

func TestABlankServerWaitsForEveryVoter(t *testing.T) { // Q5
	play(t, defaults(3, 0), func(w *world) {
		last := w.loseACopy()
		w.server(1).start()
		w.server(2).start()
		w.requireNoLeader()
		w.requireLogged(1, "to accept losing what only they hold waitingFor=[3]")
		w.start(3)
		w.requireLatest(last)
	})
}

func TestInitializeLetsABlankServerVote(t *testing.T) { // Q5
	play(t, defaults(3, 0), func(w *world) {
		w.loseACopy()
		w.unchecked = true // the operator accepts the loss
		fs := w.server(1).fs
		err := errors.Join(fs.Mkdir(dataDir), disk.Touch(fs, dataDir+"/initialize"))
		w.require(err == nil, "%v", err)
		w.start(1, 2)
		w.requireLeader(2)
	})
}

func TestABlankServerJoinsALeaderThatHasAQuorum(t *testing.T) { // Q5
	play(t, defaults(5, 0), func(w *world) {
		w.boot()
		w.server(2).kill()
		w.server(1).wipe()
		w.start(1)
	})
}

func TestAServerKeepsItsDataFromAHistoryBegunByBlankServers(t *testing.T) { // Q5
	play(t, defaults(3, 0), func(w *world) {
		last := w.loseACopy()
		w.server(2).wipe()
		w.unchecked = true // there are two histories now
		w.start(1, 2)
		c := w.connect(2, longTimeout)
		c.finish(c.create(key))
		c.commit(10, 0) // so that its zxids cover the old ones

		keeper := w.server(3)
		keeper.start()
		w.await("the server to stop", patience, func() bool { return keeper.exit != nil })
		w.require(errors.Is(keeper.exit, quorum.ErrForeignHistory), "it stopped with: %v", keeper.exit)
		_, end := keeper.stored()
		w.require(end == last.reply.Zxid, "its log ends at %v, and not at %v", end, last.reply.Zxid)
	})
}

func TestOneBadLinkCannotUnseatTheLeader(t *testing.T) {
	for name, routes := range map[string][]route{
		"deaf": {{3, 1}}, "mute": {{1, 3}}, "both": {{1, 3}, {3, 1}}, "hears nobody": {{3, 1}, {2, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, defaults(3, 0), func(w *world) {
				c := w.boot()
				before := w.elections(2, 3)
				for range 10 {
					for _, r := range routes {
						w.harm(r, condition{cuts: 1})
					}
					w.runFor(w.upTo(6 * time.Second))
					c.commit(1, 0)
					clear(w.routes)
					w.runFor(w.anyScale(2 * time.Second))
				}
				w.require(w.elections(1) > 2, "the link was not bad enough to matter")
				w.require(w.elections(2, 3) == before, "the others held an election")
				w.requireEqualTrees()
			})
		})
	}
}

func TestStallsWithinSyncLimitCauseNoElection(t *testing.T) {
	play(t, defaults(3, 1), func(w *world) {
		c := w.boot()
		before := w.elections(1, 2, 3, 4)
		for range 5 {
			for _, s := range w.servers {
				s.stalledUntil = w.now + 3*time.Second
			}
			w.require(c.finish(c.set(key, 0)) >= 3*time.Second, "the write did not wait for the disks")
		}
		w.require(w.elections(1, 2, 3, 4) == before, "there was an election")
	})
}

func TestAStallBeyondSyncLimitUnseatsTheLeader(t *testing.T) {
	play(t, defaults(3, 0), func(w *world) {
		c := w.boot()
		w.server(3).stalledUntil = w.now + time.Minute
		c.set(key, 0)
		took := w.await("another leader", time.Minute, func() bool { return w.server(2).mode() == "leader" })
		w.require(took > w.syncLimit-2*tickInterval && took < w.syncLimit+time.Second, "it took %v", took)
	})
}

func TestALostLeaderIsReplacedQuickly(t *testing.T) {
	for _, c := range []struct {
		name        string
		harm        func(*server)
		least, most time.Duration
	}{
		{"killed", (*server).kill, 0, 50 * ms}, // well within the 200 ms that a vote could wait
		{"frozen", func(s *server) { s.pausedUntil = time.Hour }, 1400 * ms, 2 * time.Second},
		{"without power", (*server).crash, 1400 * ms, 2 * time.Second},
	} {
		t.Run(c.name, func(t *testing.T) {
			for seed := range uint64(20) {
				playFrom(t, seed, defaults(3+2*int(seed%2), 1), func(w *world) {
					w.boot()
					w.runFor(w.upTo(tickInterval))
					old := w.ledger.last
					c.harm(w.leader())
					took := w.await("a commit", patience, func() bool { return w.ledger.last.Epoch() > old.Epoch() })
					w.require(took >= c.least && took <= c.most, "it took %v", took)
				})
			}
		})
	}
}
