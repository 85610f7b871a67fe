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

// expiresAt runs a session that server 1 owns and last touched at time 1, and returns when it expires.
func expiresAt(each func(e *Expiry, now int)) int {
	const timeout = 10
	e := NewExpiry()
	e.Start(7, timeout, 1)
	for now := 1; now < 100; now++ {
		if each(e, now); len(e.Advance(1)) > 0 {
			return now
		}
	}
	return -1
}

func TestExpiryWaitsForTheOwnersWord(t *testing.T) { // Q6
	reportsUntil := func(last int) func(*Expiry, int) {
		return func(e *Expiry, now int) {
			if e.Reported(2); now <= last {
				e.Reported(1)
			}
		}
	}
	andAt := func(at int, do func(*Expiry)) func(*Expiry, int) {
		return func(e *Expiry, now int) {
			if reportsUntil(5)(e, now); now == at {
				do(e)
			}
		}
	}
	for _, c := range []struct {
		name string
		each func(*Expiry, int)
		want int
	}{
		{"it keeps reporting", reportsUntil(100), 12},
		{"it falls silent", reportsUntil(5), 16},
		{"it falls silent at the deadline", reportsUntil(11), 22},
		{"it reports again", andAt(14, func(e *Expiry) { e.Reported(1) }), 14},
		{"it is lost", andAt(8, func(e *Expiry) { e.Disown(1) }), 19},
		{"another server is lost", andAt(8, func(e *Expiry) { e.Disown(2) }), 16},
		{"the session moves", andAt(8, func(e *Expiry) { e.Start(7, 10, 2) }), 19},
	} {
		if got := expiresAt(c.each); got != c.want {
			t.Errorf("when %s, the session expires at %d, want %d", c.name, got, c.want)
		}
	}
}

func TestASessionBelongsToItsLastServerUntilThatIsLost(t *testing.T) {
	e := NewExpiry()
	expect := func(want int64, wantTracked bool) {
		t.Helper()
		if got, tracked := e.Owner(7); tracked != wantTracked || tracked && got != want {
			t.Errorf("got owner %d, %t, want %d, %t", got, tracked, want, wantTracked)
		}
	}
	expect(0, false)
	e.Start(7, time.Second, 1)
	e.Start(7, time.Second, 2)
	e.Disown(1)
	expect(2, true)
	e.Disown(2)
	expect(NoOwner, true)
	e.Stop(7)
	expect(0, false)
}
