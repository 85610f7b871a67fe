//go:build interop

package mixed

import (
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tests/rig"
)

func TestObservers(t *testing.T) {
	t.Parallel()
	for name, layout := range map[string]string{"Paddock of ZooKeeper": "PZZp", "ZooKeeper of Paddock": "PPPz"} {
		t.Run(name, func(t *testing.T) {
			e := configure(t, layout, direct)
			e.spawn(2, 3)
			e.wantLeader(3)
			e.fill(3, copiedNodes/4)
			e.underLoad([]int{2}, func() { e.join(4, 3, snap) })
			if mode := e.status(4).Mode; mode != "observer" {
				t.Fatalf("server 4 is a %s", mode)
			}
			e.kill(4)
			e.fill(3, 10)
			e.join(4, 3, diff)
			e.exercise()

			// ZOOKEEPER-2959: an observer is no part of a quorum.
			e.kill(2)
			e.await("the leader to give up", func() bool { return strings.Contains(e.word(3), "not currently serving") })
			e.start(2)
			e.wantEqualTrees()
		})
	}
}

// ZOOKEEPER-1818: a server joins only if a quorum tells it of the same leader and epoch, so the leader's word is
// not enough. ZOOKEEPER-2164, 3829: the proxies give each server other addresses for its peers, and put a
// wildcard in every election header.
func TestZooKeeperRejoinsOnPaddocksWord(t *testing.T) {
	t.Parallel()
	for name, layout := range map[string]string{"lowest id": "ZPZ", "middle id": "PZZ"} {
		t.Run(name, func(t *testing.T) {
			e := configure(t, layout, proxied)
			e.startUnder(3)
			e.fill(3, 10)
			e.awaitQuiet()
			follower, epoch := 1+strings.Index(layout, "Z"), e.status(3).Zxid.Epoch()
			e.kill(follower)
			e.join(follower, 3, diff)
			if now := e.status(3).Zxid.Epoch(); now != epoch {
				t.Errorf("the epoch went from %d to %d", epoch, now)
			}
		})
	}
}

// A migration without the old disks: one server at a time changes its kind and starts empty.
func TestReplacingEveryServerAndGoingBack(t *testing.T) {
	e := configure(t, "ZZZ", direct)
	e.startUnder(3)
	e.exercise()
	c := e.dial(1)
	e.send(c, write(create("/held", proto.ModeEphemeral)))
	want := e.wantEqualTrees()
	for _, toZooKeeper := range []bool{false, true} {
		for id := 1; id <= 3; id++ {
			e.wipe(id)
			e.leader()
			if e.servers[id].SetProgram(paddockProgram); toZooKeeper {
				e.servers[id].SetProgram(zooKeeperProgram)
			}
			e.start(id)
			c = e.resume(c, id)
			e.wantTree(want, id)
		}
		e.exercise()
		want = e.wantEqualTrees()
	}
	rig.Must(t, c.Close())
	e.wantNode("/held", proto.NoNode)
}

// A ZooKeeper leader shows the start of its epoch as a zxid, although no transaction has it.
func TestStartOfAnEpochAsZxid(t *testing.T) {
	e := configure(t, "PZZ", direct)
	e.startUnder(3)
	c := e.dial(3)
	e.awaitQuiet()
	e.kill(3)
	e.wantLeader(2)
	c = e.resume(c, 2)
	if e.send(c, read(proto.OpExists, "/", false)); c.LastZxid.Counter() != 0 {
		t.Fatalf("the client saw zxid %v", c.LastZxid)
	}
	moved, err := c.Resume(e.servers[1].Addr)
	rig.Must(t, err)
	moved.Drop()

	// A snapshot carries that zxid too. Paddock then leads from it.
	e.start(3)
	e.wipe(1)
	e.join(1, 2, snap)
	e.kill(2)
	e.wantLeader(1)
	e.start(2)
	e.resume(c, 3)
	e.exercise()
	e.wantDurableTrees()
}

// A ZooKeeper server can also report that zxid, which is above all in Paddock's log and yet no stray.
func TestZooKeeperJoinsAtTheStartOfAnEpoch(t *testing.T) {
	e := configure(t, "ZZP", direct)
	e.startUnder(3)
	e.fill(3, 10)
	e.awaitQuiet()
	e.kill(3)
	e.wantLeader(2)
	e.join(3, 2, diff)
	e.wipe(1)
	e.join(1, 2, snap)
	if zxid := e.status(1).Zxid; zxid.Counter() != 0 {
		t.Fatalf("the snapshot is at zxid %v", zxid)
	}
	e.kill(1, 2)
	e.join(2, 3, diff)
	e.join(1, 3, diff)
	e.wantEqualTrees()
}
