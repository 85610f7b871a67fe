package examples

import (
	"testing"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tests/rig"
)

const acquired = "acquired with token"

func TestLockGoesRoundInOrderAndWakesOnlyTheNext(t *testing.T) {
	s := newStage(t, "lock")
	var line []*actor
	for range 5 {
		line = append(line, s.join("", "-hold=1h"))
	}
	last := int64(0)
	for i, holder := range line {
		token := holder.number(acquired, 1)
		if token <= last {
			t.Fatalf("token %d follows %d", token, last)
		}
		last = token
		for _, waiter := range line[i+1:] {
			waiter.hasSaid(acquired, 0)
			if n := waiter.events.Load(); n != 0 {
				t.Fatalf("%d events woke a waiter before its turn", n)
			}
		}
		holder.stop(1)
	}
	rig.Must(t, s.Delete(s.path, -1))
	again := s.start("-hold=0")
	again.exits(0)
	if token := again.number(acquired, 1); token <= last {
		t.Fatalf("token %d follows %d once the lock's node is created anew", token, last)
	}
}

func TestLockPassesOnWhenItsHolderDiesButNotWhenAWaiterDoes(t *testing.T) {
	s := newStage(t, "lock")
	holder := s.join("", "-hold=1h", mortal)
	waiter := s.join("", mortal)
	last := s.join("", "-hold=0")
	waiter.kill()
	rig.Eventually(t, "the news of the waiter's death", func() bool { return last.events.Load() == 1 })
	holder.kill()
	last.hasSaid(acquired, 0)
	last.await(acquired, 1)
	if n := last.events.Load(); n < 2 {
		t.Fatal("the lock was taken before its holder's session expired")
	}
	last.exits(0)
}

func TestLockKeepsItsPlaceWhenTheReplyToCreateIsLost(t *testing.T) {
	s := newStage(t, "lock")
	unlucky := s.startVia(s.newRelay().loseReply(proto.OpCreate, s.path+"/"), "-hold=1h")
	unlucky.awaitCut(t)
	later := s.join("", "-hold=0")
	unlucky.heal()
	unlucky.await(acquired, 1)
	if nodes := s.children(""); len(nodes) != 2 {
		t.Fatalf("two participants have the nodes %q", nodes)
	}

	unlucky.cut()
	unlucky.await("stopped work", 1)
	later.hasSaid(acquired, 0)
	unlucky.exits(1)
}
