package examples

import (
	"testing"

	"github.com/paddock-zk/paddock/tests/rig"
)

const leading, steppedDown = "leading in term", "stepped down"

func TestLeaderInSilenceStepsDownBeforeAnotherLeads(t *testing.T) {
	s := newStage(t, "election")
	first := s.join("", "-timeout=6s")
	second := s.join("")
	term := first.number(leading, 1)
	first.silent.Store(true)
	first.await(steppedDown, 1)
	second.hasSaid(leading, 0)
	next := second.number(leading, 1)

	first.cut()
	first.heal()
	s.awaitChildren("", 2)
	first.hasSaid(leading, 1)
	second.stop(0)
	if third := first.number(leading, 2); term >= next || next >= third {
		t.Fatalf("the terms were %d, %d and %d", term, next, third)
	}
}

func TestLeaderOutlastsABreakButNotItsDeathOrItsNode(t *testing.T) {
	s := newStage(t, "election")
	dying := s.join("", mortal)
	heir := s.join("")
	dying.await(leading, 1)
	dying.kill()
	term := heir.number(leading, 1)

	node := s.path + "/" + s.children("")[0]
	other := s.join("")
	heir.cut()
	heir.await(steppedDown, 1)
	heir.heal()
	if again := heir.number(leading, 2); again != term {
		t.Fatalf("term %d became %d in the same session", term, again)
	}
	other.hasSaid(leading, 0)

	rig.Must(t, s.Delete(node, -1))
	heir.await(steppedDown, 2)
	other.await(leading, 1)
	s.awaitChildren("", 2)
}
