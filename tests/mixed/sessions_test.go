//go:build interop

package mixed

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tests/rig"
)

func TestSessions(t *testing.T) {
	underEitherLeader(t, func(_ *testing.T, e *ensemble) {
		e.moveSessions()
		e.expireSessions()
		e.sendLoneCheck(1)
		e.wantEqualTrees()
	})
}

// moveSessions takes a session from each server to each other, and writes on the connection left behind.
func (e *ensemble) moveSessions() {
	root := e.newRoot(e.dial(3))
	for _, from := range e.running() {
		for _, to := range e.running() {
			if from == to {
				continue
			}
			for _, late := range []request{write(set(root, "late", 0)), multi(set(root, "late", 0))} {
				old := e.dial(from)
				e.send(old, write(create(root+"/held", proto.ModeEphemeral)))
				c := e.resume(old, to)
				// The read uses up the late write's xid. Servers match a transaction to a request by session and xid.
				e.send(c, write(set(root+"/held", "moved", 0)), read(proto.OpExists, root, false))
				if _, err := pipeline(old, late); !client.Closed(err) {
					e.t.Errorf("after a move from server %d to %d, the old connection's %v gave: %v", from, to, late.op, err)
				}
				e.send(c, write(set(root+"/held", "still", 1)))
				rig.Must(e.t, c.Close())
			}
			thief := e.dial(from)
			thief.Granted.Password[0]++
			thief.LastZxid = 0
			if _, err := thief.Resume(e.servers[to].Addr); !errors.Is(err, client.ErrExpired) {
				e.t.Errorf("server %d answered a wrong password with: %v", to, err)
			}
		}
	}
	if version := e.readTree(3)[root].Stat.Version; version != 0 {
		e.t.Errorf("%d writes of old connections were applied", version)
	}
}

// expireSessions has a client of each server ping while silent sessions expire, two in a row.
func (e *ensemble) expireSessions() {
	const timeout = 5 * time.Second
	watcher := e.dial(3)
	root := e.newRoot(watcher)
	var pinging []*client.Conn
	for _, id := range e.running() {
		pinging = append(pinging, e.dialFor(id, timeout))
	}
	for range 2 {
		var silent []*client.Conn
		for _, id := range e.running() {
			silent = append(silent, e.dialFor(id, timeout))
			e.send(silent[id-1], write(create(fmt.Sprint(root, "/", id), proto.ModeEphemeral)))
		}
		e.await("the silent sessions to expire", func() bool {
			for _, c := range pinging {
				e.send(c, request{op: proto.OpPing})
			}
			rig.Must(e.t, watcher.Sync())
			names, err := watcher.Children(root)
			rig.Must(e.t, err)
			return len(names) == 0
		})
		for i, c := range silent {
			if _, err := c.Next(); !client.Closed(err) {
				e.t.Errorf("server %d left an expired session's connection with: %v", i+1, err)
			}
			if _, err := c.Resume(e.servers[(i+1)%len(silent)+1].Addr); !errors.Is(err, client.ErrExpired) {
				e.t.Errorf("resuming an expired session of server %d gave: %v", i+1, err)
			}
		}
	}
	for _, c := range pinging {
		e.send(c, write(set(root, "alive", proto.AnyVersion)))
		rig.Must(e.t, c.Close())
	}
}

// ZOOKEEPER-2623: an older leader logs a check outside a multi, and no server can read that back.
func (e *ensemble) sendLoneCheck(id int) {
	e.send(e.dial(id), write(check("/", proto.AnyVersion)).fails(proto.Unimplemented))
}

func TestMigrationFlag(t *testing.T) {
	e := configure(t, "ZPP", direct)
	e.start(2, 3)
	early := e.dial(2)
	e.join(1, 3, snap)
	if len(rig.Lines(e.log(3), "guessable passwords")) != 1 {
		t.Error("the leader did not warn once of guessable passwords")
	}
	e.resume(e.dial(2), 1)
	e.sendLoneCheck(1)

	// ZooKeeper cannot check a random password, so that session lives on Paddock servers only.
	if _, err := early.Resume(e.servers[1].Addr); !errors.Is(err, client.ErrExpired) {
		t.Errorf("ZooKeeper answered a random password with: %v", err)
	}
	e.resume(early, 3)

	// The flag outlasts both the leader that set it and the presence of ZooKeeper.
	e.kill(1, 2, 3)
	leader := e.start(2, 3)
	late := e.dial(2)
	e.join(1, leader, diff)
	e.resume(late, 1)
}

// Paddock has no local sessions, so it knows one of a ZooKeeper follower only once that has been upgraded.
// ZOOKEEPER-2725, 3471: such a session's ephemeral nodes outlived it.
func TestLocalSessionOfAZooKeeperFollower(t *testing.T) {
	e := configure(t, "ZPP", direct)
	leader := e.start(2, 3)
	config, err := os.ReadFile(e.servers[1].ConfigPath)
	rig.Must(t, err)
	config = append(config, "\nlocalSessionsEnabled=true\nlocalSessionsUpgradingEnabled=true\n"...)
	rig.Must(t, os.WriteFile(e.servers[1].ConfigPath, config, 0o600))
	e.join(1, leader, snap)

	e.send(e.dial(1), write(create("/refused", proto.ModePersistent)).fails(proto.SessionExpired))
	c := e.dial(1)
	e.send(c, multi(create("/held", proto.ModeEphemeral)), write(create("/kept", proto.ModePersistent)))
	e.wantNode("/held", proto.OK)
	rig.Must(t, c.Close())
	e.wantNode("/held", proto.NoNode)
	e.wantEqualTrees()
}

// ZOOKEEPER-4306: a close that lists more paths than a packet holds stops the ensemble, and its restart.
func TestClosingASessionWithTooManyEphemeralsToList(t *testing.T) {
	const packetBytes, nameBytes = 2 << 20, 10_000
	e := configure(t, "ZZP", direct)
	e.startUnder(3)
	// Just too many to list, and then as many as fit.
	for _, count := range []int{packetBytes/nameBytes + 1, packetBytes/nameBytes - 1} {
		c := e.dial(1)
		root := e.newRoot(c)
		for i := range count {
			e.send(c, write(create(fmt.Sprint(root, "/", i, strings.Repeat("x", nameBytes)), proto.ModeEphemeral)))
		}
		rig.Must(t, c.Close())
		if left := e.wantEqualTrees()[root].Stat.NumChildren; left != 0 {
			t.Fatalf("%d of %d ephemeral nodes are left", left, count)
		}
	}
	for id := 1; id <= 2; id++ {
		if syncs := e.syncs(id); len(syncs) != 1 {
			t.Errorf("server %d lost its leader: it synced by %v", id, syncs)
		}
	}
	e.wantDurableTrees()
}
