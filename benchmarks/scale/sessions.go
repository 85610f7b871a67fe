package main

import (
	"time"

	"github.com/paddock-zk/paddock/proto"
)

// shortTimeout is the least that a server grants: two ticks.
const shortTimeout = 4 * time.Second

func sessions(t *trial) error {
	ns, all := flatNodes(t.root), make(crowd, t.size)
	return t.withConn(func(observer *conn) error {
		return inTurn(
			func() error { return ns.makeParents(observer, t.size) },
			func() error {
				return t.perItem("Open, with an ephemeral node", func() (int, error) {
					return t.size, inParallel(t.size, crowdWorkers, func(n int) (err error) {
						if all[n], err = t.dial(); err != nil {
							return err
						}
						return createEphemeral(all[n], ns.clone(), n)
					})
				})
			},
			func() error { return ns.checkCount(observer, t.size) },
			func() error { return t.perItem("Close", func() (int, error) { return t.size, all.close() }) },
			func() error { return ns.checkCount(observer, 0) },
			func() error { return t.expire(observer, ns) },
			func() error { return ns.checkCount(observer, 0) },
		)
	})
}

func createEphemeral(c *conn, ns *nodes, n int) error {
	body := appendCreate(nil, ns.path(n), ns.value(n, 0), proto.OpenACL, proto.ModeEphemeral)
	return c.ask(proto.OpCreate, body, func(_ int, body *proto.Reader) error { return ns.checkCreated(n, body) })
}

// expire abandons sessions, and sees them end by their ephemeral nodes.
func (t *trial) expire(observer *conn, ns *nodes) error {
	due, gone := make([]time.Time, t.size), make([]time.Time, t.size)
	observer.onEvent = func(kind proto.EventType, path []byte) error {
		n := number(path)
		switch {
		case n < 0 || n >= t.size || !gone[n].IsZero() || kind != proto.EventCreated && kind != proto.EventDeleted:
			return wrong("an event of type %d for %q was not due", kind, path)
		case kind == proto.EventDeleted:
			gone[n] = time.Now()
		}
		return nil
	}
	watch := proto.AppendInt32(proto.AppendString(nil, ns.root), proto.AddWatchRecursive)
	if err := observer.call(proto.OpAddWatch, watch); err != nil {
		return err
	}
	observed := make(chan error, 1)
	go func() { observed <- observer.awaitEvents(2 * t.size) }()
	err := inParallel(t.size, crowdWorkers, func(n int) error {
		// The server last hears of the session no earlier than this.
		due[n] = time.Now().Add(shortTimeout)
		c, err := t.dialFor(shortTimeout)
		if err != nil {
			return err
		}
		defer c.drop()
		return createEphemeral(c, ns.clone(), n)
	})
	if err != nil {
		return err
	}
	before, err := t.server.Usage()
	if err != nil {
		return err
	}
	if err := <-observed; err != nil {
		return err
	}
	after, err := t.server.Usage()
	if err != nil {
		return err
	}
	var latest time.Duration
	for n := range due {
		late := gone[n].Sub(due[n])
		if late < 0 {
			return wrong("the session that owned %s expired %v early", ns.path(n), -late)
		}
		latest = max(latest, late)
	}
	t.add(figure{label: "Expire, server CPU", value: toMicros(after.CPU-before.CPU) / float64(t.size), unit: micros})
	t.addTime("Latest expiry, past its timeout", latest)
	return nil
}
