package main

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/paddock-zk/paddock/benchmarks/internal/testbed"
	"github.com/paddock-zk/paddock/proto"
)

// A later flag overrides an earlier one. Three such heaps fit a machine of 24 GB.
var tunedForLargeTree = slices.Concat(testbed.TunedForWrites, []string{"-Xms7g", "-Xmx7g", "-Xmn1g"})

const (
	// nodesPerMulti spares ZooKeeper the snapshot that it would otherwise begin every 100,000 nodes or fewer.
	nodesPerMulti = 100

	treeSessions, treeDepth = 16, 64
	accessTime              = 3 * time.Second
)

// A tree is the large tree, and the version that each of its nodes must have.
type tree struct {
	*trial
	nodes    *nodes
	versions []int32
}

func largeTree(t *trial) error {
	// Paths have 34 bytes.
	tr := tree{t, &nodes{root: t.root, perFolder: 1000, valueBytes: usualValueBytes}, make([]int32, t.size)}
	if !t.step("load", 0, tr.load) {
		return nil
	}
	for _, s := range []struct {
		within, name string
		do           func() error
	}{
		{"tree", "random access", tr.access},
		{"snapshot", "snapshot", t.writesDuringSnapshot},
		{"tree", "restart", tr.restart},
		{"copy", "copy", tr.writesDuringCopy},
	} {
		if t.wants(s.within) {
			t.step(s.name, 0, s.do)
		}
	}
	return nil
}

func (t tree) load() error {
	return t.withConn(func(c *conn) error {
		if err := t.nodes.makeParents(c, t.size); err != nil {
			return err
		}
		err := t.perItem("Load, per node", func() (int, error) { return t.size, c.do(t.multis()) })
		if err != nil {
			return err
		}
		return t.addResident("loaded")
	})
}

func (t tree) multis() batch {
	end := func(multi int) int { return min((multi+1)*nodesPerMulti, t.size) }
	return batch{
		count: (t.size + nodesPerMulti - 1) / nodesPerMulti, depth: 32, op: proto.OpMulti,
		request: func(i int, dst []byte) []byte {
			for n := i * nodesPerMulti; n < end(i); n++ {
				dst = t.nodes.appendCreate(n, proto.AppendStepRequest(dst, proto.OpCreate))
			}
			return proto.AppendStepsEnd(dst)
		},
		check: func(i int, body *proto.Reader) error {
			for n := i * nodesPerMulti; n < end(i); n++ {
				if op, _ := body.Step(); op != proto.OpCreate {
					return wrong("a multi's create of %s gives %v", t.nodes.path(n), op)
				}
				if err := t.nodes.checkCreated(n, body); err != nil {
					return err
				}
			}
			body.Step()
			return nil
		},
	}
}

func (t tree) addResident(when string) error {
	usage, err := t.server.Usage()
	if err != nil {
		return err
	}
	t.add(figure{label: "Resident per node, " + when, value: float64(usage.ResidentBytes) / float64(t.size), unit: sizeBytes})
	t.add(figure{label: "Peak resident per node, " + when, value: float64(usage.PeakResidentBytes) / float64(t.size), unit: sizeBytes})
	return nil
}

func (t tree) access() error {
	sessions := make(crowd, min(treeSessions, t.size))
	measure := func(label string, script func(session int, ns *nodes) batch) func() error {
		return func() error {
			return t.perItem(label, func() (int, error) {
				var total atomic.Int64
				stop := stopAfter(t.span(accessTime))
				err := sessions.each(func(i int, c *conn) error {
					b := script(i, t.nodes.clone())
					b.count, b.depth, b.stop = endless, treeDepth, stop
					n, err := c.run(b)
					total.Add(int64(n))
					return err
				})
				return int(total.Load()), err
			})
		}
	}
	return inTurn(
		func() error { return sessions.open(t.trial) },
		t.awaitNoSnapshot,
		measure("Random read", t.reads),
		measure("Random write", func(session int, ns *nodes) batch { return t.writes(session, len(sessions), ns) }),
		sessions.close,
	)
}

// reads checks the versions too, so no write may run beside it.
func (t tree) reads(session int, ns *nodes) batch {
	return batch{
		op:      proto.OpGetData,
		request: func(i int, dst []byte) []byte { return ns.appendGet(pick(session, i, t.size), false, dst) },
		check: func(i int, body *proto.Reader) error {
			n := pick(session, i, t.size)
			return ns.checkData(n, t.versions[n], body)
		},
	}
}

// writes sets nodes in the session's own stretch of the tree, so it knows their versions.
func (t tree) writes(session, sessions int, ns *nodes) batch {
	stretch := t.size / sessions
	which := func(i int) int { return session*stretch + pick(sessions+session, i, stretch) }
	var inFlight [treeDepth]int32
	return batch{
		op: proto.OpSetData,
		request: func(i int, dst []byte) []byte {
			n := which(i)
			t.versions[n]++
			inFlight[i%treeDepth] = t.versions[n]
			return ns.appendSet(n, t.versions[n], dst)
		},
		check: func(i int, body *proto.Reader) error { return ns.checkStat(which(i), inFlight[i%treeDepth], body) },
	}
}

func (t tree) restart() error {
	killed := time.Now()
	if err := t.spawn(t.server); err != nil {
		return err
	}
	took := time.Since(killed)
	if err := t.audit(); err != nil {
		return err
	}
	t.addTime("kill -9 to serving", took)
	t.add(figure{label: "kill -9 to serving, per node", value: toMicros(took) / float64(t.size), unit: micros})
	return t.addResident("restarted")
}

// audit counts the nodes and reads a sample of them.
func (t tree) audit() error {
	const sample = 20_000
	return t.withConn(func(c *conn) error {
		if err := t.nodes.checkCount(c, t.size+t.nodes.folders(t.size)); err != nil {
			return err
		}
		b := t.reads(0, t.nodes)
		b.count, b.depth = min(sample, t.size), bulkDepth
		return c.do(b)
	})
}
