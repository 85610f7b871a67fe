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
)

// An intake is where the writer's inputs wait for it, and where it leaves its status for others.
type intake struct {
	work      signal
	congested atomic.Bool

	mu     sync.Mutex
	room   sync.Cond // for packets
	queued inputs
	status replica.Status
	// takenBytes are of submissions that the writer has taken and the status does not count yet.
	takenBytes int
	closed     bool
}

// inputs are one round's worth.
type inputs struct {
	submissions                  []session.Submission
	calls                        []func()
	submissionBytes, packetBytes int
}

func (in *intake) init() { in.work, in.room.L = newSignal(), &in.mu }

func (in *intake) Submit(s session.Submission) {
	in.mu.Lock()
	in.queued.submissions = append(in.queued.submissions, s)
	in.queued.submissionBytes += s.Frames.Len()
	in.judgeLocked()
	in.mu.Unlock()
	in.work.raise()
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
		in.postPackets(0, call)
	}
}

// postPackets is post for a call that holds bytes from a peer. It waits for room for them.
func (in *intake) postPackets(bytes int, call func()) {
	in.mu.Lock()
	for bytes > 0 && in.queued.packetBytes+in.status.UnloggedBytes > maxPeerBytes && !in.closed {
		in.room.Wait()
	}
	if !in.closed {
		in.queued.calls = append(in.queued.calls, call)
		in.queued.packetBytes += bytes
	}
	in.mu.Unlock()
	in.work.raise()
}

// take swaps the queued inputs for the last round's, whose slices it reuses.
func (in *intake) take(round *inputs) {
	clear(round.submissions)
	clear(round.calls)
	in.mu.Lock()
	defer in.mu.Unlock()
	*round, in.queued = in.queued, inputs{submissions: round.submissions[:0], calls: round.calls[:0]}
	in.takenBytes = round.submissionBytes
}

func (in *intake) setStatus(status replica.Status) {
	in.mu.Lock()
	in.status, in.takenBytes = status, 0
	in.judgeLocked()
	in.mu.Unlock()
	in.room.Broadcast()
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
