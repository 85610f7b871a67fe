//go:build interop

package mixed

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
)

const pingInterval = 250 * time.Millisecond

// keepPinging gives every ZooKeeper server the background of pings that real clients would. Release 3.8.0 can
// sleep through a commit, whoever leads, and then sits on it until the next request (ZOOKEEPER-4537).
//
// All share one session, opened when the first of them serves, so the pings add no transaction later on.
func (e *ensemble) keepPinging() {
	ids := e.running()
	if e.pinged || !slices.ContainsFunc(ids, func(id int) bool { return e.servers[id].zooKeeper }) {
		return
	}
	var session *client.Conn
	e.await("a session to ping with", func() bool { // nothing wakes the server for this one but a second try
		session, _ = e.servers[ids[0]].connect(lasting)
		return session != nil
	})
	session.Drop()
	var pingers sync.WaitGroup
	for _, s := range e.servers {
		if s.zooKeeper {
			pingers.Go(func() { ping(e.t.Context(), session, s.Addr) })
		}
	}
	e.pinged = true
	e.t.Cleanup(pingers.Wait)
}

func ping(ctx context.Context, session *client.Conn, addr string) {
	pause := func() bool {
		time.Sleep(pingInterval)
		return ctx.Err() == nil
	}
	for pause() {
		c, err := session.Resume(addr)
		if err != nil {
			continue // the server is down, or has no leader
		}
		for err == nil && pause() {
			_, err = c.Call(proto.OpPing, nil)
		}
		c.Drop()
	}
}
