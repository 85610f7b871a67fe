// Package sim runs whole ensembles of the production replica, session and store on a simulated network,
// disk and clock.
//
// Everything happens on one goroutine, in the order of one queue of events, and every choice is drawn from
// one seed. So a failure replays exactly:
//
//	go test ./tests/sim -run TestSeeds -first SEED -seeds 1 -story
//
// The product has no hooks for this. The checks see what an outsider could: packets, replies, logs, and
// the tree that a server offers its clients. Only a snapshot overlaps other work; any other job runs in one
// step, although the power may fail inside it. So races between goroutines are left to the tests of real processes.
package sim

import (
	"container/heap"
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/paddock-zk/paddock/proto"
)

var story = flag.Bool("story", false, "print all that happens")

const (
	us = time.Microsecond
	ms = time.Millisecond
)

// A check is the name of one thing that must hold.
type check string

const (
	agreement    check = "agreement"
	durability   check = "durability"
	sessionOrder check = "session order"
	staleRead    check = "stale read after sync"
	twoHolders   check = "two holders of the lock"
	earlyExpiry  check = "early expiry"
	serverError  check = "server error"
	progress     check = "progress"
	panicked     check = "panic"
	script       check = "script"
)

// A failure ends a world, as a panic that run recovers.
type failure struct {
	check check
	at    time.Duration
	what  string
}

func (f *failure) Error() string { return fmt.Sprintf("%s: at %v: %s", f.check, f.at, f.what) }

// A world is an ensemble, its clients, and all that lies between them.
type world struct {
	settings
	rand   *rand.Rand
	now    time.Duration
	events events
	serial uint64
	trace  *xxhash.Digest // of all that happened

	servers []*server // by id, from 1
	clients []*client
	routes  map[route]condition
	ledger  ledger
	reached map[string]int

	// onPacket sees each packet as it arrives, and may change it. onLog sees each line that a server logs.
	onPacket func(from, to int64, p *proto.Packet)
	onLog    func(s *server, line string)
	// unchecked turns off the checks of what servers hold and log, for scripts that do damage on purpose.
	unchecked bool
}

// newWorld returns a world whose servers have not started.
func newWorld(random *rand.Rand, s settings) *world {
	w := &world{
		settings: s, rand: random, trace: xxhash.New(), routes: map[route]condition{}, reached: map[string]int{},
		onPacket: func(int64, int64, *proto.Packet) {}, onLog: func(*server, string) {},
	}
	w.ledger = newLedger(w)
	for _, m := range s.membership.Members {
		w.servers = append(w.servers, newServer(w, m.ID))
	}
	return w
}

// run plays a script to its end or to the first failure, and frees the world's trees.
func (w *world) run(play func()) (failed *failure) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *failure:
			failed = cause
		default:
			failed = &failure{panicked, w.now, fmt.Sprintf("%v\n%s", cause, debug.Stack())}
			return // locks may be held
		}
		for _, s := range w.servers {
			s.kill()
		}
	}()
	play()
	return nil
}

func (w *world) fail(c check, format string, args ...any) {
	panic(&failure{c, w.now, fmt.Sprintf(format, args...)})
}

// tell adds a line to the story.
func (w *world) tell(host int64, line string) {
	w.record(host, nil)
	_, _ = w.trace.WriteString(line)
	if *story {
		fmt.Printf("%11.6f %3d %s\n", w.now.Seconds(), host, line)
	}
}

func (w *world) record(host int64, data []byte) {
	var stamp [16]byte
	_, _ = w.trace.Write(proto.AppendInt64(proto.AppendInt64(stamp[:0], w.now), host))
	_, _ = w.trace.Write(data)
}

func (w *world) after(delay time.Duration, do func()) {
	w.serial++
	heap.Push(&w.events, &event{w.now + max(delay, 0), w.serial, do})
}

// runUntil reports whether done came true within the limit. It asks after every event.
func (w *world) runUntil(limit time.Duration, done func() bool) bool {
	for end := w.now + limit; !done(); {
		if len(w.events) == 0 || w.events[0].at > end {
			w.now = end
			return false
		}
		e := heap.Pop(&w.events).(*event)
		w.now = e.at
		e.do()
	}
	return true
}

func (w *world) runFor(d time.Duration) { w.runUntil(d, func() bool { return false }) }

// await runs until something has happened that must, and returns how long that took.
func (w *world) await(what string, limit time.Duration, done func() bool) time.Duration {
	start := w.now
	if !w.runUntil(limit, done) {
		w.fail(progress, "waited %v for %s", limit, what)
	}
	return w.now - start
}

func (w *world) oneIn(n int) bool { return w.rand.IntN(n) == 0 }

func (w *world) upTo(limit time.Duration) time.Duration {
	return time.Duration(w.rand.Int64N(int64(limit) + 1))
}

// anyScale returns a duration up to limit, for which each of ten orders of binary magnitude is as likely.
func (w *world) anyScale(limit time.Duration) time.Duration { return w.upTo(limit >> w.rand.IntN(10)) }

func pick[T any](r *rand.Rand, items ...T) T { return items[r.IntN(len(items))] }

// Read implements io.Reader, for ids and passwords.
func (w *world) Read(b []byte) (int, error) {
	for i := range b {
		b[i] = byte(w.rand.Uint32())
	}
	return len(b), nil
}

type event struct {
	at     time.Duration
	serial uint64
	do     func()
}

// events implements heap.Interface.
type events []*event

func (q events) Len() int      { return len(q) }
func (q events) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *events) Push(e any)   { *q = append(*q, e.(*event)) }

func (q events) Less(i, j int) bool {
	return q[i].at < q[j].at || q[i].at == q[j].at && q[i].serial < q[j].serial
}

func (q *events) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
