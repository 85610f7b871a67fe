package sim

import (
	"errors"
	"syscall"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

// Each test here is a way in which ZooKeeper has gone wrong, named for its issues.

// Whatever operation of a sync the power fails at, the follower keeps all that it had, and has the new
// epoch only together with that epoch's history. Once it has acknowledged NEWLEADER it has both.
//
// ZOOKEEPER-3911, 3023, 4646: the ACK came before the sync of the log. 4643, 4785: the epoch came before the
// history. 3104, 3642, 2872: half a snapshot was used. 2307, 4269: half an epoch file stopped the start.
func TestPowerCutsAllThroughASync(t *testing.T) {
	for _, kind := range []string{"DIFF", "TRUNC", "COPY"} {
		t.Run(kind, func(t *testing.T) {
			s := defaults(3, 0)
			if kind == "COPY" {
				s.limits.DiffBytes, s.snapshotBytes = 0, 5000
			}
			for ops, acknowledged := 0, false; !acknowledged; ops++ {
				playFrom(t, uint64(ops), s, func(w *world) { acknowledged = cutPowerInSync(w, kind, ops) })
			}
		})
	}
}

func cutPowerInSync(w *world, kind string, ops int) (acknowledged bool) {
	c, victim := w.boot(), w.server(3)
	had := w.ledger.last
	if kind == "TRUNC" {
		w.strand(c)
	}
	victim.kill()
	last := c.moveTo(2).commit(10, 600)
	victim.start()
	victim.doomAfter(ops, victim.crash)
	w.onPacket = func(from, _ int64, p *proto.Packet) {
		acknowledged = acknowledged || from == victim.id && acknowledgesNewLeader(p)
	}
	w.await("the end of the sync", patience, func() bool { return acknowledged || victim.off })
	victim.crash()

	epochs, end := victim.stored()
	w.require(end >= had, "the log has gone back from %v to %v", had, end)
	if current := epochs.Current == last.reply.Zxid.Epoch(); current || acknowledged {
		w.require(current && end >= last.reply.Zxid, "it has epoch %d with a log that ends at %v", epochs.Current, end)
		w.requireLogged(victim.id, "by="+kind)
	}
	victim.start()
	w.requireLatest(last)
	return acknowledged
}

// ZOOKEEPER-4685: a transaction's ACK overtook that of NEWLEADER. 4394: a COMMIT came before UPTODATE.
func TestAFollowerJoinsInTheMidstOfWrites(t *testing.T) {
	s := defaults(3, 0)
	s.limits.WindowBytes, s.limits.BatchBytes, s.diskTime = 1000, 200, 20*ms
	play(t, s, func(w *world) {
		c := w.boot()
		w.server(1).kill()
		c.commit(50, 0)
		var writeOn func(*request)
		writeOn = func(*request) { c.set(key, 0).then = writeOn }
		writeOn(nil)

		var synced, upToDate, earlyAck, earlyCommit bool
		w.onPacket = func(from, to int64, p *proto.Packet) {
			synced = synced || from == 1 && acknowledgesNewLeader(p)
			upToDate = upToDate || to == 1 && p.Type == proto.PacketUpToDate
			earlyAck = earlyAck || from == 1 && !synced && p.Type == proto.PacketAck
			earlyCommit = earlyCommit || to == 1 && synced && !upToDate && p.Type == proto.PacketCommit
		}
		before := w.elections(1, 2, 3)
		w.start(1)
		w.require(earlyAck && earlyCommit, "the script missed its moment: %t, %t", earlyAck, earlyCommit)
		w.require(w.elections(1, 2, 3) == before+1, "somebody went back to the election")
	})
}

// ZOOKEEPER-4925: what a sync brought was missing from the DIFFs that the server later sent as leader.
func TestAFollowerPassesOnWhatASyncBrought(t *testing.T) {
	play(t, defaults(3, 0), func(w *world) {
		c := w.boot()
		w.server(1).kill()
		c.commit(3, 0)
		w.start(1)
		w.server(2).kill()
		c.commit(3, 0)
		w.server(1).kill()
		w.start(1)
		last := c.commit(3, 0)
		w.server(3).kill()
		w.start(1, 2)
		w.requireLogged(1, "server=2 by=DIFF")
		w.start(3)
		w.requireLatest(last)
	})
}

// ZOOKEEPER-2418: a DIFF skipped what had been purged.
func TestAFollowerBehindThePurgedLogGetsACopy(t *testing.T) {
	s := defaults(3, 0)
	s.limits.CacheBytes, s.segmentBytes, s.snapshotBytes = 0, 500, 2000
	play(t, s, func(w *world) {
		c := w.boot()
		w.server(1).kill()
		var last *request
		for range 10 {
			last = c.commit(4, 600)
			w.runFor(tickInterval) // at which the leader lets go of what the other follower has
		}
		w.server(1).log = nil
		w.start(1)
		w.requireLogged(1, "by=COPY")
		w.requireLatest(last)
	})
}

// ZOOKEEPER-2845, 4712: a server voted with less than its log held, or was about to.
func TestAVoteCoversWhatIsStillOnItsWayToTheDisk(t *testing.T) {
	play(t, defaults(3, 0), func(w *world) {
		c := w.boot()
		w.harm(route{3, 2}, condition{cuts: 1})
		w.server(1).stalledUntil = w.now + 3*time.Second
		last := c.set(key, 0)
		w.runFor(tickInterval)
		w.server(3).crash()
		w.await("the loss of the leader", patience, func() bool { return !w.server(1).serving() })
		clear(w.routes)
		w.requireLeader(1)
		w.start(3)
		w.requireLatest(last)
	})
}

// ZOOKEEPER-4882: a server went on after a failed write, with a hole in its log.
func TestAFailedWriteEndsTheServerUnacknowledged(t *testing.T) {
	for op := 1; op <= 2; op++ { // the write, and its sync
		play(t, defaults(3, 0), func(w *world) {
			c, victim := w.boot(), w.server(1)
			w.server(2).kill()
			victim.mayFail = true
			victim.fs.FailAt(victim.fs.Ops()+op, syscall.EIO)
			r := c.set(key, 0)
			w.runFor(time.Second)
			w.require(errors.Is(victim.exit, syscall.EIO) && !r.answered, "exit: %v; answered: %t", victim.exit, r.answered)
			w.start(1, 2)
			last := c.commit(1, 0)
			victim.crash()
			w.start(1)
			w.requireLatest(last)
		})
	}
}

// ZOOKEEPER-2355: a follower took a DIFF's zxid, lost the link, and kept an ephemeral node for ever.
func TestAnInterruptedDiffIsSentAgain(t *testing.T) {
	play(t, defaults(3, 0), func(w *world) {
		w.boot()
		c := w.connect(3, minSessionTimeout)
		c.finish(c.lock())
		w.server(1).stop()
		c.abandon()
		w.await("the lock to go", patience, func() bool { return w.ledger.dataAt(lockPath, w.ledger.last) == nil })
		w.onPacket = func(_, to int64, p *proto.Packet) {
			if to == 1 && p.Type == proto.PacketDiff && w.server(1).logged("by=DIFF") == 0 {
				w.server(1).process.links[0].socket.abort(syscall.ECONNRESET)
			}
		}
		w.start(1)
		w.require(w.server(1).logged("by=DIFF") == 2, "the DIFF was not interrupted once")
		w.requireEqualTrees()
	})
}

// ZOOKEEPER-4837: what a TRUNC dropped came back from a snapshot.
func TestTruncatedWritesStayGone(t *testing.T) {
	s := defaults(3, 0)
	s.snapshotBytes = 500 // less than the stranded writes
	play(t, s, func(w *world) {
		c := w.boot()
		kept := c.commit(1, 0)
		w.strand(c)
		w.requireLeader(2)
		w.start(3)
		w.requireLogged(3, "by=TRUNC")
		w.server(3).crash()
		w.start(3)
		w.requireLatest(kept)
	})
}

// No issue reports this one: a follower that comes back may be truncated, so its ACKs must end with its link.
func TestAnAckEndsWithItsConnection(t *testing.T) {
	play(t, defaults(5, 0), func(w *world) {
		c := w.boot()
		for id, stall := range []time.Duration{0, time.Second, 5 * time.Second, 5 * time.Second} {
			w.servers[id].stalledUntil = w.now + stall
		}
		r := c.set(key, 0)
		w.awaitPacket(1, 5, func(p *proto.Packet) bool { return p.Type == proto.PacketAck })
		w.runFor(tickInterval)
		w.server(1).kill()
		w.runFor(3 * time.Second)
		w.require(!r.answered, "the write committed with the ACK of a follower that had left")
		c.finish(r)
	})
}

// ZOOKEEPER-1208: an ephemeral node that was created behind its session's close stayed for ever.
func TestNoEphemeralFollowsItsSessionsClose(t *testing.T) {
	play(t, defaults(3, 0), func(w *world) {
		w.boot()
		c := w.connect(1, minSessionTimeout)
		c.asleepUntil = w.now + time.Hour
		for _, s := range w.servers {
			s.stalledUntil = w.now + 3*time.Second
		}
		w.await("the expiry to be proposed", patience, func() bool { return w.server(3).logged("session expired") > 0 })
		c.lock()
		w.awaitPacket(1, 3, func(p *proto.Packet) bool { return p.Type == proto.PacketRequests })
		w.runFor(4 * time.Second)
		w.require(c.session.expiredAt > 0 && len(w.ledger.versions[lockPath]) == 0, "the node was created")
	})
}

// ZOOKEEPER-2959: observers counted toward a new leader's quorums.
func TestObserversMakeNoQuorum(t *testing.T) {
	play(t, defaults(3, 2), func(w *world) {
		w.boot()
		w.server(1).kill()
		w.server(3).kill()
		w.server(3).start()
		w.await("an election", patience, func() bool { return w.server(3).logged("state=LEADING") == 2 })
		w.server(2).stalledUntil = time.Hour // so it never promises
		w.awaitPacket(4, 3, func(p *proto.Packet) bool { return p.Type == proto.PacketObserverInfo })
		w.requireNoLeader()
		w.server(3).kill()
		epochs, _ := w.server(3).stored()
		w.require(epochs.Current == 1, "it took up epoch %d with the promises of observers", epochs.Current)
	})
}

// ZOOKEEPER-1818: servers that had settled at different times gave a joiner no quorum of equal votes.
func TestAJoinerFindsALeaderWhoseFollowersCameAtDifferentTimes(t *testing.T) {
	play(t, defaults(5, 0), func(w *world) {
		c := w.boot()
		for _, id := range []int64{1, 2, 5} {
			w.server(id).kill()
		}
		w.start(2, 3, 4)
		c.moveTo(4).commit(3, 0)
		w.start(1)
		w.server(2).kill()
		last := c.commit(3, 0)
		before := w.elections(1, 3, 4)
		w.start(5)
		w.start(2)
		w.require(w.elections(1, 3, 4) == before, "a joiner caused an election")
		w.requireLatest(last)
	})
}

// ZOOKEEPER-3829: adding a server by rolling restarts left a leader that could not commit.
func TestARollingRestartAddsAVoter(t *testing.T) {
	play(t, defaults(4, 0), func(w *world) {
		for _, s := range w.servers[:3] {
			s.membership = members(3, 0)
		}
		w.start(1, 2, 3)
		c := w.connect(1, longTimeout)
		c.finish(c.create(key))
		w.server(4).start()
		for _, s := range w.servers[:3] {
			s.stop()
			s.membership = w.membership
			w.start(s.id)
			c.moveTo(s.id).commit(1, 0)
		}
		w.requireLatest(c.commit(1, 0))
	})
}
