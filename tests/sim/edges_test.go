package sim

import (
	"errors"
	"math"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/quorum"
	"github.com/paddock-zk/paddock/store"
)

func TestServersThatSetTheirDataAsideBeginNoEmptyHistory(t *testing.T) { // Q5, D7
	play(t, defaults(3, 0), func(w *world) {
		w.boot()
		w.unchecked = true // the servers log errors
		for _, s := range w.servers {
			s.kill()
			w.require(s.fs.Remove(dataDir+"/paddock/manifest") == nil, "server %d has no manifest", s.id)
		}
		for range 2 { // and they remember it
			for _, s := range w.servers {
				s.start()
			}
			w.requireNoLeader()
			for _, s := range w.servers {
				w.requireLogged(s.id, "will not begin an empty history")
				s.kill()
			}
		}
	})
}

func TestDataFromZooKeeperIsKeptFromAHistoryBegunByBlankServers(t *testing.T) { // Q5
	play(t, defaults(3, 0), func(w *world) {
		w.loseACopy()
		keeper := w.server(3)
		data, recovered, err := store.Open(keeper.fs, store.Options{DataDir: dataDir, Member: true, Random: w})
		w.require(err == nil, "%v", err)
		recovered.Tree.Close()
		recovered.Epochs.History = math.MaxUint64 // as a sync from ZooKeeper leaves it
		w.require(errors.Join(data.SaveEpochs(recovered.Epochs), data.Close()) == nil, "cannot rename the history")

		w.server(2).wipe()
		w.unchecked = true // there are two histories now
		w.start(1, 2)
		c := w.connect(2, longTimeout)
		c.finish(c.create(key))
		c.commit(10, 0)
		keeper.start()
		w.await("the server to stop", patience, func() bool { return keeper.exit != nil })
		w.require(errors.Is(keeper.exit, quorum.ErrForeignHistory), "it stopped with: %v", keeper.exit)
	})
}

func TestFollowersWaitForALeaderWhoseDiskIsFarBehind(t *testing.T) {
	s := defaults(3, 0)
	s.limits.CacheBytes, s.limits.WindowBytes = 1000, 5000
	play(t, s, func(w *world) {
		c := w.boot().moveTo(1)
		w.server(3).stalledUntil = w.now + 3*time.Second
		written := 0
		for ; c.finish(c.set(key, 1000)) < time.Second; written++ {
			w.require(written < 30, "the leader holds %d writes that it has not logged", written)
		}
		w.require(written > 10, "the followers waited after only %d writes", written)
	})
}

func TestAVoterWithoutWeightUnseatsNobodyWithItsLongerLog(t *testing.T) {
	s := defaults(4, 0)
	s.membership.Groups, s.membership.Weights = map[int64][]int64{1: {1, 2, 3, 4}}, map[int64]int64{1: 0}
	play(t, s, func(w *world) {
		c := w.boot()
		heal := w.cutOff(4, 2, 3)
		c.set(key, 0) // reaches server 1 alone
		w.runFor(tickInterval)
		w.server(4).crash()
		w.runFor(2 * retransmitTime)
		heal()
		w.onPacket = func(_, to int64, p *proto.Packet) { // so that server 1 always answers first
			if to == 2 && p.Type == proto.PacketLeaderInfo {
				w.server(2).stalledUntil = w.now + 600*ms
			}
		}
		w.requireLeader(3)
		w.awaitServing(1, 2)
		w.require(w.server(3).logged("has a newer log") == 0, "the elected leader resigned")
	})
}
