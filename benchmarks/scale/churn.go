package main

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

const (
	churnPaths = 1_000_000
	churnTime  = 10 * time.Minute
	// churnRate is fixed so that both servers do the same work, and their logs fit a disk.
	churnRate = 30_000
	// churnRounds are the stretches after each of which memory is read.
	churnRounds = 40
	releaseTime = 15 * time.Second

	absent = -1
	// maxDrift bounds the last quarter's memory over the third's.
	maxDrift = 1.1
)

// A churner knows each node's version and size.
type churner struct {
	*nodes
	versions, sizes []int32
	random          *rand.Rand
	round           int
}

type change struct {
	op            proto.Op
	node          int
	version, size int32
}

func churn(t *trial) error {
	span := max(time.Duration(float64(churnTime)*float64(t.size)/churnPaths), t.span(0))
	ch := &churner{
		nodes: &nodes{root: t.root, perFolder: 1000}, random: rand.New(rand.NewPCG(1, 1)),
		versions: slices.Repeat([]int32{absent}, t.size), sizes: make([]int32, t.size),
	}
	t.step("churn", span, func() error {
		return t.withConn(func(c *conn) error {
			return inTurn(
				func() error { return ch.makeParents(c, t.size) },
				func() error { return ch.run(t, c, span) },
				func() error { return ch.deleteAll(t, c) },
			)
		})
	})
	return nil
}

func (ch *churner) run(t *trial, c *conn, span time.Duration) error {
	const burst = 300
	before, err := t.server.Usage()
	if err != nil {
		return err
	}
	var quarters [4]float64
	start, done, after := time.Now(), 0, before
	for ; ch.round < churnRounds; ch.round++ {
		end := start.Add(span * time.Duration(ch.round+1) / churnRounds)
		for more := true; more; more = time.Now().Before(end) {
			if err := c.do(ch.changes(burst)); err != nil {
				return err
			}
			done += burst
			time.Sleep(min(time.Until(start.Add(time.Duration(done)*time.Second/churnRate)), time.Until(end)))
		}
		if after, err = t.server.Usage(); err != nil {
			return err
		}
		quarters[4*ch.round/churnRounds] += float64(after.ResidentBytes) / (churnRounds / 4)
		if err := t.pruneSnapshots(); err != nil {
			return err
		}
	}
	t.add(figure{label: "Changes", value: float64(done) / time.Since(start).Seconds(), unit: perSecond})
	t.add(figure{label: "Server CPU per change", value: toMicros(after.CPU-before.CPU) / float64(done), unit: micros})
	for i, name := range []string{"first", "second", "third", "last"} {
		t.add(figure{label: "Resident, " + name + " quarter", value: quarters[i], unit: sizeBytes})
	}
	t.add(figure{label: "Last quarter over third", value: quarters[3] / quarters[2], unit: times, limit: maxDrift})
	return nil
}

// nextSize draws mostly small values, some of kilobytes and a few of tens. The small ones' range moves from
// round to round, so memory that is freed in one size must be of use to another.
func (ch *churner) nextSize() int32 {
	switch draw := ch.random.IntN(100); {
	case draw < 1:
		return ch.random.Int32N(32 << 10)
	case draw < 10:
		return ch.random.Int32N(4 << 10)
	default:
		return int32(ch.round%5*64) + ch.random.Int32N(64)
	}
}

// changes creates a random node if it is absent, and else deletes or resizes it.
func (ch *churner) changes(count int) batch {
	made := make([]change, count)
	return batch{
		count: count, depth: count,
		mixed: func(i int, dst []byte) (proto.Op, []byte) {
			n, op := ch.random.IntN(len(ch.versions)), proto.OpSetData
			ch.versions[n]++
			ch.sizes[n] = ch.nextSize()
			switch ch.valueBytes = int(ch.sizes[n]); {
			case ch.versions[n] == 0:
				op, dst = proto.OpCreate, ch.appendCreate(n, dst)
			case ch.random.IntN(2) == 0:
				ch.versions[n] = absent
				op, dst = proto.OpDelete, ch.appendDelete(n, dst)
			default:
				dst = ch.appendSet(n, ch.versions[n], dst)
			}
			made[i] = change{op, n, ch.versions[n], ch.sizes[n]}
			return op, dst
		},
		check: func(i int, body *proto.Reader) error {
			switch c := made[i]; c.op {
			case proto.OpCreate:
				return ch.checkCreated(c.node, body)
			case proto.OpSetData:
				ch.valueBytes = int(c.size)
				return ch.checkStat(c.node, c.version, body)
			}
			return nil
		},
	}
}

// deleteAll reads every node back first.
func (ch *churner) deleteAll(t *trial, c *conn) error {
	var present []int
	held := 0
	for n, version := range ch.versions {
		if version != absent {
			present, held = append(present, n), held+len(ch.path(n))+int(ch.sizes[n])
		}
	}
	t.add(figure{label: "Paths and values at the end", value: float64(held), unit: growthBytes})
	readBack := ch.getsOf(len(present), func(i int) int { return present[i] }, 0, false)
	readBack.check = func(i int, body *proto.Reader) error {
		n := present[i]
		ch.valueBytes = int(ch.sizes[n])
		return ch.checkData(n, ch.versions[n], body)
	}
	deletes := ch.deletes(len(present))
	deletes.request = func(i int, dst []byte) []byte { return ch.appendDelete(present[i], dst) }
	err := inTurn(
		func() error { return c.do(readBack) },
		func() error { return c.do(deletes) },
		func() error { return ch.checkCount(c, ch.folders(t.size)) },
		func() error { return t.sleep(t.span(releaseTime)) },
	)
	if err != nil {
		return err
	}
	usage, err := t.server.Usage()
	if err == nil {
		t.add(figure{label: "Resident after deleting all", value: float64(usage.ResidentBytes), unit: sizeBytes})
	}
	return err
}
