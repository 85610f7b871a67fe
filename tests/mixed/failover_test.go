//go:build interop

package mixed

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
)

// Whichever kind of server wins each election, with proposals open, no acknowledged write may be lost.
func TestKillingLeadersUnderLoad(t *testing.T) {
	const kills, writesPerLeader = 4, 100
	e := configure(t, "ZPZ", direct)
	e.startUnder(3)
	var acknowledged sync.Map
	var led []int
	for round := range kills {
		leader := e.leader()
		led = append(led, leader)
		var writers sync.WaitGroup
		var writes atomic.Int64
		for _, id := range e.running() {
			c := e.dial(id)
			writers.Go(func() {
				createUntilClosed(c, fmt.Sprintf("/%d-%d-", round, id), func(path string) {
					acknowledged.Store(path, true)
					writes.Add(1)
				})
			})
		}
		e.await("writes", func() bool { return writes.Load() >= writesPerLeader })
		e.kill(leader)
		writers.Wait()
		e.leader()
		e.start(leader)
	}
	t.Log("the leaders were", led)
	nodes := e.wantEqualTrees()
	for path := range acknowledged.Range {
		if _, kept := nodes[path.(string)]; !kept {
			t.Errorf("the acknowledged node %s is lost", path)
		}
	}
}

// createUntilClosed keeps a few creates in flight.
func createUntilClosed(c *client.Conn, prefix string, acknowledged func(path string)) {
	const inFlight = 4
	for i := 0; ; i++ {
		c.Queue(proto.OpCreate2, body(create(fmt.Sprint(prefix, i), proto.ModePersistent)))
		if i < inFlight {
			continue
		}
		if c.Flush() != nil {
			return
		}
		reply, err := c.Next()
		if err != nil {
			return
		}
		if r := proto.NewReader(reply.Body); reply.Code == proto.OK {
			acknowledged(string(r.Bytes()))
		}
	}
}
