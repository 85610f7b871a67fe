package session

import (
	"testing"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

func TestALeaseHoldsAfterOneThirdAndLapsesAfterTwo(t *testing.T) { // Q6
	const contact, timeout = 100, 30
	var l Lease
	l.Renew(contact)
	l.Renew(contact - 50) // a delayed heartbeat takes nothing away
	for _, c := range []struct {
		since        time.Duration
		hold, lapsed bool
	}{{0, false, false}, {10, false, false}, {11, true, false}, {20, true, false}, {21, true, true}} {
		if hold, lapsed := l.hold(contact+c.since, timeout), l.Lapsed(contact+c.since, timeout); hold != c.hold || lapsed != c.lapsed {
			t.Errorf("%d after contact: hold %t and lapsed %t, want %t and %t", c.since, hold, lapsed, c.hold, c.lapsed)
		}
	}
}

func TestARenewalWakesOnlyWhatWasHeld(t *testing.T) {
	var l Lease
	if l.hold(5, 30); l.Renew(5) {
		t.Error("it wakes although nothing was held")
	}
	if l.hold(20, 30); !l.Renew(20) || l.Renew(21) {
		t.Error("it does not wake exactly once")
	}
}

func TestAHeldConnectionStillGetsTheReplyToItsClose(t *testing.T) {
	r := newRig(t)
	r.Lease = new(Lease)
	p := r.connect()
	p.turn(request(1, proto.OpCloseSession, nil))
	r.Now = func() time.Duration { return r.MinTimeout }
	r.commitAll()
	p.turn(nil)
	if got := p.replies(); len(got) != 1 || got[0].Xid != 1 || p.next != Close {
		t.Errorf("got %v, and then next=%d", got, p.next)
	}
}
