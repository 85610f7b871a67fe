//go:build interop

package differential

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
)

const recentRequests = 40 // how many a failure shows

// A run is one random history, played on both servers.
type run struct {
	generator
	seed    uint64
	servers [2]*server
	legacy  bool // ZooKeeper is 3.8.0

	admin   *conn // a super user, which sets quotas and walks the tree
	clients [4]*conn
	quotas  map[string]bool
	changes map[proto.Zxid]request // the request behind each transaction

	step       int // handshakes and bursts so far
	operations int
	audits     int // requests that are not counted as operations
	recent     []string
	reached    map[string]int
}

// A conn is a session's connection to each server.
type conn struct {
	name  string
	ends  [2]*client.Conn
	seen  proto.Zxid // in the latest reply
	super bool
	modes watchModes
	early []message // ZooKeeper's notifications that a probe passed over
}

// A call is a request for Paddock and the one for ZooKeeper. Only zk380_test.go makes them differ.
type call [2]request

// A difference ends a run. It travels as a panic, so that scenes read as plain scripts.
type difference struct{ error }

func newRun(seed, stream uint64, paddockAddr, zooKeeperAddr string) *run {
	return &run{
		Rand: rand.New(rand.NewPCG(seed, stream)),
		seed: seed, servers: [2]*server{newServer(paddockAddr), newServer(zooKeeperAddr)}, legacy: *classPath == "",
		quotas: map[string]bool{}, changes: map[proto.Zxid]request{}, reached: map[string]int{},
	}
}

func (r *run) play(operations int) (err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case difference:
			err = p
		default:
			panic(p)
		}
	}()
	r.begin()
	for r.operations < operations {
		r.scene()
	}
	for _, c := range r.clients {
		r.drain(c)
	}
	r.compareTrees()
	return nil
}

// send pipelines the requests as far as they allow, compares what comes back, and returns the replies.
func (r *run) send(c *conn, requests ...request) (replies []message) {
	var burst []call
	flush := func() {
		if len(burst) > 0 {
			replies = append(replies, r.exchange(c, burst)...)
			burst = nil
		}
	}
	for _, q := range requests {
		if q.op == proto.OpAuth || q.op == proto.OpSASL {
			// Their replies carry no zxid, so nothing orders them against waiting notifications.
			burst = append(burst, call{ping, ping})
		}
		if q.alone || r.legacy && needsProbe(c, q) {
			flush()
		}
		next := call{q, q}
		if r.legacy {
			q = c.modes.keepApart(q)
			next = call{q, r.standIn(c, q)}
		}
		if burst = append(burst, next); q.alone {
			flush()
		}
	}
	flush()
	return replies
}

// drain compares the notifications that other sessions' writes have left on c.
func (r *run) drain(c *conn) { r.send(c, ping) }

func (r *run) exchange(c *conn, burst []call) (replies []message) {
	r.step++
	r.operations += len(burst)
	var collect [2]func() []message
	for side, s := range r.servers {
		requests := make([]request, len(burst))
		for i := range burst {
			requests[i] = burst[i][side]
		}
		collect[side] = s.post(c.ends[side], requests)
	}
	got := [2][]message{collect[paddock](), append(c.early, collect[zooKeeper]()...)}
	c.early = nil
	for _, m := range got[zooKeeper] {
		if m.isReply() {
			replies = append(replies, m)
		}
	}
	for i := range burst {
		q := burst[i][paddock]
		r.remember(c.name, q.String())
		if i < len(replies) && replies[i].code == proto.OK && (q.steps != nil || q.op == proto.OpCloseSession) &&
			q.op != proto.OpMultiRead {
			r.changes[replies[i].zxid] = q
		}
	}
	r.alignCloses(got)
	if r.legacy {
		r.amend(c, burst, got)
	}
	r.compare(got)
	r.tally(burst, got[paddock])
	for _, m := range replies {
		c.seen = max(c.seen, m.zxid)
	}
	return replies
}

// alignCloses sorts the notifications of each session close, whose nodes ZooKeeper deletes in hash order.
func (r *run) alignCloses(got [2][]message) {
	ours := got[paddock]
	for start, end := 0, 0; start < len(ours); start = max(end, start+1) {
		for end = start; end < len(ours) && ours[end].event != 0 && ours[end].zxid == ours[start].zxid; {
			end++
		}
		if r.changes[ours[start].zxid].op != proto.OpCloseSession || end > len(got[zooKeeper]) {
			continue
		}
		for _, side := range got {
			slices.SortFunc(side[start:end], func(a, b message) int {
				return cmp.Or(cmp.Compare(a.event, b.event), cmp.Compare(a.path, b.path))
			})
		}
	}
}

func (r *run) remember(who, what string) {
	r.recent = append(r.recent, fmt.Sprintf("step %d, %s: %s", r.step, who, what))
	r.recent = r.recent[max(len(r.recent)-recentRequests, 0):]
}

func (r *run) compare(got [2][]message) {
	var lines [2][]string
	for side := range got {
		for _, m := range got[side] {
			lines[side] = append(lines[side], m.String())
		}
	}
	if slices.Equal(lines[paddock], lines[zooKeeper]) {
		return
	}
	first := 0
	for first < min(len(lines[paddock]), len(lines[zooKeeper])) && lines[paddock][first] == lines[zooKeeper][first] {
		first++
	}
	for _, side := range lines {
		if first < len(side) {
			side[first] = ">>> " + side[first]
		}
	}
	r.fail("the answers differ\nPaddock:\n\t%s\nZooKeeper:\n\t%s",
		strings.Join(lines[paddock], "\n\t"), strings.Join(lines[zooKeeper], "\n\t"))
}

func (r *run) fail(format string, values ...any) {
	panic(difference{fmt.Errorf("-seed=%d, step %d, after %d operations, of which the last were:\n\t%s\n%s",
		r.seed, r.step, r.operations, strings.Join(r.recent, "\n\t"), fmt.Sprintf(format, values...))})
}
