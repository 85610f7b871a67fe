package server

import (
	"sync"
	"sync/atomic"

	"github.com/paddock-zk/paddock/server/replica"
	"github.com/paddock-zk/paddock/session"
)

const (
	// maxBacklogBytes bounds this server's clients' writes between sockets and apply. Above it each
	// connection may have only one in flight, so a heavy writer slows down and a light one keeps its turn.
	maxBacklogBytes = 32 << 20
	// maxPeerBytes bounds what has been read from peers and not yet handled or logged. Paddock leaders
	// stay far below it by themselves; ZooKeeper's are held back by not being read.
	maxPeerBytes = 64 << 20
	// A round with no more than this to prepare and apply takes about a millisecond at most.
	maxLightBytes = 32 << 10
	maxLightTxns  = 256
)

// An intake is where the writer's inputs wait for it, and where it leaves its status for others. It also
// says who the writer is; see writer.
type intake struct {
	work      signal // hands the role to the writer's own goroutine
	congested atomic.Bool

	mu     sync.Mutex
	room   sync.Cond // for packets
	queued inputs
	status replica.Status
	// takenBytes are of submissions that the writer has taken and the status does not count yet.
	takenBytes int
	// claimed means that some goroutine has the writer's role, and due that it owes another round.
	claimed, due bool
	closed       bool
}

// inputs are one round's worth.
type inputs struct {
	submissions                  []session.Submission
	calls                        []func()
	submissionBytes, packetBytes int
}

// init leaves the role with the writer's own goroutine, which is yet to start.
func (in *intake) init() { in.work, in.room.L, in.claimed = newSignal(), &in.mu, true }

func (in *intake) Submit(s session.Submission) {
	in.mu.Lock()
	in.queued.submissions = append(in.queued.submissions, s)
	in.queued.submissionBytes += s.Frames.Len()
	in.judgeLocked()
	in.mu.Unlock()
	if !s.Deferred {
		in.raise()
	}
}

// raise sees to it that a round will start, on another goroutine.
func (in *intake) raise() {
	in.mu.Lock()
	idle := !in.claimed
	in.claimed, in.due = true, true
	in.mu.Unlock()
	if idle {
		in.work.raise()
	}
}

// claim sees to it that what has queued gets a round, and reports whether that is the caller's to run.
func (in *intake) claim() (mine bool) {
	in.mu.Lock()
	if len(in.queued.submissions)+len(in.queued.calls) == 0 {
		in.mu.Unlock()
		return false
	}
	idle, light := !in.claimed, in.lightLocked()
	in.claimed, in.due = true, true
	in.mu.Unlock()
	if idle && !light {
		in.work.raise()
	}
	return idle && light
}

// lightLocked reports whether the next round will be short.
func (in *intake) lightLocked() bool {
	return in.queued.submissionBytes+in.queued.packetBytes+in.status.OutstandingBytes <= maxLightBytes &&
		in.status.Unapplied <= maxLightTxns && !in.status.CloseMayBeLong
}

func (in *intake) Congested() bool { return in.congested.Load() }

func (in *intake) judgeLocked() {
	backlog := in.queued.submissionBytes + in.takenBytes + in.status.OutstandingBytes
	if congested := backlog > maxBacklogBytes; congested != in.congested.Load() {
		in.congested.Store(congested)
	}
}

// post has the writer call a function, unless that is nil.
func (in *intake) post(call func()) {
	if call != nil {
		in.enqueue(0, call)
		in.raise()
	}
}

// enqueue leaves a call for the next round, without starting one. If the call holds bytes from a peer,
// it waits for room for them.
func (in *intake) enqueue(bytes int, call func()) {
	in.mu.Lock()
	for bytes > 0 && in.queued.packetBytes+in.status.UnloggedBytes > maxPeerBytes && !in.closed {
		in.room.Wait()
	}
	if !in.closed {
		in.queued.calls = append(in.queued.calls, call)
		in.queued.packetBytes += bytes
	}
	in.mu.Unlock()
}

// take swaps the queued inputs for the last round's, whose slices it reuses.
func (in *intake) take(round *inputs) {
	clear(round.submissions)
	clear(round.calls)
	in.mu.Lock()
	defer in.mu.Unlock()
	*round, in.queued = in.queued, inputs{submissions: round.submissions[:0], calls: round.calls[:0]}
	in.takenBytes, in.due = round.submissionBytes, false
}

// finish ends a round. Unless another is due, it gives up the role.
func (in *intake) finish(status replica.Status) (due, light bool) {
	in.mu.Lock()
	in.status, in.takenBytes, in.claimed = status, 0, in.due
	in.judgeLocked()
	due, light = in.due, in.lightLocked()
	in.mu.Unlock()
	in.room.Broadcast()
	return due, light
}

func (in *intake) lastStatus() replica.Status {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.status
}

// close drops all later calls, once the writer has ended.
func (in *intake) close() {
	in.mu.Lock()
	in.closed = true
	in.mu.Unlock()
	in.room.Broadcast()
}
