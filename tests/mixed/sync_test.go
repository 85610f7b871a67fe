//go:build interop

package mixed

import (
	"testing"

	"github.com/paddock-zk/paddock/proto"
)

// copiedNodes makes a snapshot take long enough for writes to overlap it.
const copiedNodes = 2000

func TestPaddockFollowsZooKeeper(t *testing.T) {
	e := configure(t, "PZZ", direct)
	e.spawn(2, 3)
	e.wantLeader(3)
	e.exercise()
	e.join(1, 3, snap)
	e.exercise()

	e.kill(1)
	e.exercise()
	e.join(1, 3, diff)
	e.kill(2) // now nothing commits without Paddock
	e.exercise()
	e.spawn(2)
	e.wantLeader(3)
	e.wantDurableTrees()
}

func TestPaddockLeadsZooKeeper(t *testing.T) {
	e := configure(t, "ZZP", direct)
	e.spawn(2, 3)
	e.wantLeader(3)
	e.exercise()
	e.join(1, 3, snap)
	e.exercise()

	e.kill(1)
	e.exercise()
	e.join(1, 3, diff)
	e.exercise()

	// ZooKeeper's own digests now compare the tree that came by SNAP with the one that came by broadcast.
	e.kill(3)
	e.leader()
	e.exercise()
	e.start(3)
	e.wantDurableTrees()
}

func TestPaddockTakesAFuzzySnapshot(t *testing.T) {
	e := configure(t, "PZZ", direct)
	e.startUnder(3)
	e.fill(3, copiedNodes)
	e.underLoad([]int{2, 3}, func() {
		e.await("a snapshot that writes overlap", func() bool {
			e.wipe(1)
			e.join(1, 3, snap)
			return e.tookFuzzySnapshot(1)
		})
	})
	e.wantEqualTrees()

	e.kill(1)
	e.outrunCache(3)
	e.underLoad([]int{2, 3}, func() {
		e.join(1, 3, snap) // over its old data
		// ZOOKEEPER-4394: proposals and commits now fall on both sides of NEWLEADER. The leader may also
		// truncate what is still open, and send it again.
		for range 3 {
			e.kill(1)
			e.join(1, 3, diff, trunc, snap)
		}
	})
	e.wantDurableTrees()
}

// outrunCache writes more transactions than a ZooKeeper leader keeps for a DIFF.
func (e *ensemble) outrunCache(id int) {
	e.t.Helper()
	const commitLogCount = 500
	c := e.dial(id)
	root := e.newRoot(c)
	var requests []request
	for version := range int32(commitLogCount) {
		requests = append(requests, write(set(root, "", version)))
	}
	e.send(c, requests...)
}

// ZOOKEEPER-3104: the snapshot that a learner stores must be exact, since a restart begins from it.
// ZOOKEEPER-4394: a proposal that is committed across NEWLEADER sends the learner back to the election.
// ZOOKEEPER-4685: its ACKs of a DIFF may overtake that of NEWLEADER.
func TestZooKeeperJoinsUnderLoad(t *testing.T) {
	e := configure(t, "ZZP", direct)
	e.startUnder(3)
	e.fill(3, copiedNodes)
	e.wipe(1)
	e.underLoad([]int{2, 3}, func() {
		e.join(1, 3, snap)
		e.kill(1)
		e.join(1, 3, diff)
	})
	e.wantEqualTrees()
}

const stray = "/never-committed"

// startStranding leaves server 3 down with a transaction that only it has, and server 2 leading an epoch.
func startStranding(t *testing.T, layout string) *ensemble {
	e := configure(t, layout, proxied)
	e.startUnder(3)
	e.fill(3, 10)
	if leader := e.strand(3, stray); leader != 2 {
		t.Fatalf("server %d took over, not 2", leader)
	}
	return e
}

// wantStrayGone also restarts all servers. ZOOKEEPER-4837: what was cut must not come back from a file.
func (e *ensemble) wantStrayGone() {
	e.t.Helper()
	e.wantNode(stray, proto.NoNode)
	e.exercise()
	e.wantDurableTrees()
}

func TestZooKeeperTruncatesPaddock(t *testing.T) {
	e := startStranding(t, "ZZP")
	e.join(3, 2, trunc)
	e.wantStrayGone()
}

// Paddock wins by its epoch, in which nothing was written, against a longer log.
func TestPaddockTruncatesZooKeeper(t *testing.T) {
	e := startStranding(t, "PZZ")
	e.kill(2)
	e.join(3, 1, trunc)
	e.join(2, 1, diff)
	e.wantStrayGone()
}

func TestSnapshotReplacesAStrayTransaction(t *testing.T) {
	t.Parallel()
	for name, layout := range map[string]string{"of Paddock": "ZZP", "of ZooKeeper": "ZPZ"} {
		t.Run(name, func(t *testing.T) {
			e := startStranding(t, layout)
			e.fill(2, 1)
			e.join(3, 2, snap)
			e.wantStrayGone()
		})
	}
}

// ZOOKEEPER-3911, 4646: an older follower acknowledges NEWLEADER before its DIFF is on disk. What Paddock
// shows its clients must survive although it and that follower then die.
func TestHistoryIsDurableBeforePaddockServes(t *testing.T) {
	e := configure(t, "ZZP", direct)
	e.startUnder(3)
	e.kill(1)
	e.fill(3, 1000)
	want := e.readTree(3)
	e.kill(2, 3)

	e.spawn(1, 3)
	if zxid := e.status(3).Zxid; zxid.Counter() == 0 {
		t.Errorf("Paddock serves at zxid %v, before it has committed anything in its epoch", zxid)
	}
	e.kill(1, 3)
	e.wipe(2)
	e.start(1, 2)
	e.wantTree(want, 1, 2)
}
