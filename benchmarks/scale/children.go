package main

import (
	"bytes"
	"time"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/bench"
)

// lightLoad is a session that asks little, and whose latency counts from when each request was due.
func lightLoad(workload string) load {
	return load{workload: workload, sessions: 1, depth: 1024, rate: 1000}
}

func children(t *trial) error {
	ns := flatNodes(t.root)
	creates := ns.creates(t.size)
	creates.request = func(n int, dst []byte) []byte {
		path := ns.path(n)
		return appendCreate(dst, path[:len(path)-sequenceDigits], ns.value(n, 0), proto.OpenACL, proto.ModePersistentSequential)
	}
	return t.withConn(func(c *conn) error {
		return t.beside(t.server.Addr, lightLoad("get"), func(lap bench.Lap) error {
			phase := func(name string, do func() (int, error)) func() error {
				return func() error {
					reads, err := t.latencyDuring(lap, func() error { return t.perItem(name+", per child", do) })
					if err == nil {
						t.add(figure{label: name + ": another session's read p99", value: reads.P99, unit: micros})
						t.add(figure{label: name + ": its slowest read", value: reads.Max, unit: micros})
					}
					return err
				}
			}
			return inTurn(
				func() error { return ns.makeParents(c, t.size) },
				phase("Sequential create", func() (int, error) { return c.run(creates) }),
				phase("List", func() (int, error) {
					lists, err := c.run(t.listings(ns))
					return lists * t.size, err
				}),
				phase("Delete", func() (int, error) { return c.run(ns.deletes(t.size)) }),
				func() error { return ns.checkCount(c, 0) },
			)
		})
	})
}

// listings asks for a directory's names again and again. Each must come once, in any order.
func (t *trial) listings(ns *nodes) batch {
	count, seen := t.size, make([]bool, t.size)
	return batch{
		count: endless, depth: 1, stop: stopAfter(t.span(time.Second)), op: proto.OpGetChildren,
		request: func(_ int, dst []byte) []byte { return client.AppendRead(dst, ns.root, false) },
		check: func(_ int, body *proto.Reader) error {
			defer func(start time.Time) { t.untimed += time.Since(start) }(time.Now())
			if got := int(body.Int32()); got != count {
				return wrong("%s lists %d children, want %d", ns.root, got, count)
			}
			clear(seen)
			for range count {
				name := body.Bytes()
				n := number(name)
				if n < 0 || n >= count || seen[n] || !bytes.Equal(name[:len(name)-sequenceDigits], []byte("node-")) {
					return wrong("%s lists %q, which is not a child or came before", ns.root, name)
				}
				seen[n] = true
			}
			return nil
		},
	}
}
