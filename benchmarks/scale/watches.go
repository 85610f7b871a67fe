package main

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
)

const (
	watchesPerConnection = 100
	watchersPerNode      = 10
)

// expectEvents makes c accept changes to count nodes from first on, in order, and no other event.
func expectEvents(c *conn, ns *nodes, first, count int) {
	next := first
	c.onEvent = func(kind proto.EventType, path []byte) error {
		if next == first+count || kind != proto.EventDataChanged || !bytes.Equal(path, ns.path(next)) {
			return wrong("an event of type %d for %q is not the next one due", kind, path)
		}
		next++
		return nil
	}
}

// fire sets count nodes, while each watcher reads its events.
func fire(writer *conn, ns *nodes, count int, watchers crowd, eventsEach int) error {
	var group errgroup.Group
	group.Go(func() error { return writer.do(ns.sets(count, 1)) })
	group.Go(func() error { return watchers.each(func(_ int, c *conn) error { return c.awaitEvents(eventsEach) }) })
	return group.Wait()
}

func watches(t *trial) error {
	ns, watchers := flatNodes(t.root), make(crowd, watchersPerNode)
	count := max(t.size/watchersPerNode, 1)
	total := count * watchersPerNode
	watchAll := func(watch bool) error {
		return watchers.each(func(_ int, c *conn) error {
			return c.do(ns.clone().getsOf(count, func(i int) int { return i }, 0, watch))
		})
	}
	return t.withConn(func(writer *conn) error {
		return inTurn(
			func() error { return ns.fill(writer, count) },
			func() error { return watchers.open(t) },
			func() error { return watchAll(false) }, // so that buffers and caches do not count as watches
			func() error {
				return t.memoryPerItem("Memory per watch", total, func() error {
					return t.perItem("Set a watch", func() (int, error) { return total, watchAll(true) })
				})
			},
			func() error {
				for _, c := range watchers {
					expectEvents(c, ns.clone(), 0, count)
				}
				return t.perItem("Fire a watch", func() (int, error) { return total, fire(writer, ns, count, watchers, count) })
			},
			watchers.close,
			func() error { return writer.do(ns.deletes(count)) },
		)
	})
}

func connections(t *trial) error {
	ns, all := flatNodes(t.root), make(crowd, t.size)
	// Each connection watches one of the groups of nodes, so a node has a hundred watchers.
	groups := max(t.size/watchesPerConnection, 1)
	count, total := groups*watchesPerConnection, t.size*watchesPerConnection
	firstOf := func(i int) int { return i % groups * watchesPerConnection }
	return t.withConn(func(writer *conn) error {
		return inTurn(
			func() error { return ns.fill(writer, count) },
			func() error {
				return t.memoryPerItem("Memory per idle connection", t.size, func() error {
					return t.perItem("Connect", func() (int, error) { return t.size, all.open(t) })
				})
			},
			func() error { return t.oneChange(writer, all) },
			func() error {
				return t.memoryPerItem("Memory per watch, 100 on each connection", total, func() error {
					return all.each(func(i int, c *conn) error {
						return c.do(ns.clone().getsOf(watchesPerConnection, func(j int) int { return firstOf(i) + j }, 0, true))
					})
				})
			},
			func() error { return t.reconnect(all, ns, firstOf) },
			func() error {
				for i, c := range all {
					expectEvents(c, ns.clone(), firstOf(i), watchesPerConnection)
				}
				return t.perItem("Fire a restored watch", func() (int, error) {
					return total, fire(writer, ns, count, all, watchesPerConnection)
				})
			},
			all.close,
		)
	})
}

// oneChange times the span from a write until every connection has its event, and takes the median.
func (t *trial) oneChange(writer *conn, all crowd) error {
	const rounds = 5
	ns := flatNodes(t.root + "-shared")
	if err := ns.fill(writer, rounds); err != nil {
		return err
	}
	var spans []time.Duration
	for n := range rounds {
		err := all.each(func(_ int, c *conn) error {
			own := ns.clone()
			expectEvents(c, own, n, 1)
			return c.do(own.getsOf(1, func(int) int { return n }, 0, true))
		})
		if err != nil {
			return err
		}
		start := time.Now()
		if err := writer.call(proto.OpSetData, ns.appendSet(n, 1, nil)); err != nil {
			return err
		}
		for _, c := range all {
			if err := c.awaitEvents(1); err != nil {
				return err
			}
		}
		spans = append(spans, time.Since(start))
	}
	slices.Sort(spans)
	t.addTime("One change to all watchers", spans[rounds/2])
	t.add(figure{label: "One change, per watcher", value: toMicros(spans[rounds/2]) / float64(len(all)), unit: micros})
	return nil
}

// reconnect drops every connection. Then all resume their sessions at once, and restore their watches.
func (t *trial) reconnect(all crowd, ns *nodes, firstOf func(int) int) error {
	requests := make([][]byte, len(all))
	for i, c := range all {
		body := proto.AppendInt32(proto.AppendInt64(nil, c.session.LastZxid), int32(watchesPerConnection))
		for j := range watchesPerConnection {
			body = proto.AppendBytes(body, ns.path(firstOf(i)+j))
		}
		requests[i] = proto.AppendStrings(proto.AppendStrings(body, nil), nil) // no exists or child watches
	}
	return t.perItem("Reconnect with 100 watches", func() (int, error) {
		for _, c := range all {
			c.drop()
		}
		return len(all), inParallel(len(all), len(all), func(i int) error {
			// A server that has yet to notice the old connections' end may have no room for a new one.
			err := t.await(10*time.Millisecond, func() (bool, error) {
				c, err := t.adopt(all[i].session.Resume(t.server.Addr))
				if errors.Is(err, client.ErrRefused) {
					return false, nil
				}
				all[i] = c
				return true, err
			})
			if err != nil {
				return err
			}
			return all[i].call(proto.OpSetWatches, requests[i])
		})
	})
}
