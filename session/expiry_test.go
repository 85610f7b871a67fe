package session

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

func TestSessionsExpireNeitherEarlyNorLate(t *testing.T) { // Q4
	random, e := rand.New(rand.NewPCG(1, 0)), NewExpiry()
	var model [8]struct {
		timeout, silence time.Duration // a timeout of zero is not tracked
		heard            bool          // since time last moved
	}
	expiries := 0
	for step := range 10_000 {
		id := proto.SessionID(random.IntN(len(model)))
		switch m := &model[id]; random.IntN(6) {
		case 0:
			m.timeout, m.heard = time.Duration(1+random.IntN(20)), true
			e.Start(id, m.timeout, NoOwner)
		case 1:
			m.timeout = 0
			e.Stop(id)
		case 2, 3:
			m.heard = true
			e.Touch(id)
		default:
			elapsed := time.Duration(random.IntN(4))
			var want []proto.SessionID
			for i := range model {
				if model[i].silence += elapsed; model[i].heard {
					model[i].silence, model[i].heard = 0, false
				}
				if model[i].timeout > 0 && model[i].silence > model[i].timeout {
					want, model[i].timeout = append(want, proto.SessionID(i)), 0
				}
			}
			if got := e.Advance(elapsed); !slices.Equal(got, want) {
				t.Fatalf("step %d: got %v, want %v", step, got, want)
			}
			expiries += len(want)
		}
	}
	if expiries == 0 {
		t.Error("no session expired")
	}
}

func TestUnreadConnectionCountsAsHeard(t *testing.T) { // Q4
	p := newRig(t).connect()
	var got []bool
	for _, happen := range []func(){
		func() {}, func() { p.turn(nil) }, func() { p.turn(ping[:1]) },
		func() { p.SetUnread(true) }, func() {}, func() { p.SetUnread(false) }, func() {},
	} {
		happen()
		got = append(got, p.Heard())
	}
	if want := []bool{true, false, true, true, true, true, false}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
