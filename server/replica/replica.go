// Package replica is one server as a state machine: its tree, its clients' writes, and its part in the quorum.
//
// Every write takes one way, whichever server it arrives at. It is submitted to the quorum, prepared by
// the leader, which may be this server, and answered when this server applies a transaction with its
// session and xid. Everything here runs on one goroutine, the engine's writer, so prepare reads the
// tree without locks. Disk and sockets work in parallel with it, through the World.
//
// The package has no goroutine or clock of its own, so a simulator can drive it step by step.
package replica

import (
	"io"
	"log/slog"
	"time"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/quorum"
	"github.com/paddock-zk/paddock/session"
	"github.com/paddock-zk/paddock/store"
)

// Options are a replica's settings.
type Options struct {
	Quorum quorum.Config // NewHistory is drawn from World.Random
	Rules  engine.Rules
	// ReapInterval is the time between searches for container and TTL nodes to remove.
	ReapInterval  time.Duration
	ReapPerMinute int
}

// World is what a replica works with.
type World struct {
	Service *session.Service
	Store   *store.Store
	Network quorum.Network // nil for a standalone server
	Workers Workers
	// Random supplies session passwords, and must not fail.
	Random io.Reader
}

// Workers run what may block. Neither method waits. Each calls then, if it is not nil, on the writer
// once the job is done, and follows that with Advance.
type Workers interface {
	// InOrder runs jobs one at a time. One that fails ends the server, and none runs after it (D1).
	InOrder(job func() error, then func())
	Aside(job func(), then func())
}

// An Instant is one reading of both clocks. Transactions carry the wall time; durations never use it.
type Instant struct {
	WallMs    int64
	Monotonic time.Duration // the clock of session.Service.Now
}

// A Replica is one server's copy of the state and its way of changing it. It is its Node's Machine.
type Replica struct {
	opts    Options
	world   World
	logger  *slog.Logger
	node    *quorum.Node
	storage *storage
	tree    *engine.Tree
	now     Instant
	mode    string // empty while not serving

	clients clients
	leading *leading // nil unless this server leads and serves
	// submitted means that the Node was given work since its last Flush began.
	submitted bool
}

// New takes over a recovered tree. The replica serves once Advance has found it a quorum.
func New(recovered store.Recovered, opts Options, world World, now Instant) *Replica {
	r := &Replica{opts: opts, world: world, logger: opts.Quorum.Logger, now: now, clients: newClients()}
	r.storage = &storage{r: r, store: world.Store, workers: world.Workers}
	var history [8]byte
	r.fillRandom(history[:])
	opts.Quorum.NewHistory = proto.NewHistory(history)
	r.node = quorum.NewNode(opts.Quorum, r.adopt(recovered), world.Network, r.storage, r, now.Monotonic)
	r.node.Start()
	return r
}

// adopt replaces the tree, and returns the rest of what was recovered.
func (r *Replica) adopt(recovered store.Recovered) quorum.State {
	if r.tree != nil {
		r.tree.Close()
	}
	r.tree = recovered.Tree
	var config []byte
	if m := r.opts.Quorum.Membership; m != nil {
		config = []byte(m.String())
	}
	r.tree.SetConfig(config)
	return quorum.State{
		Applied: r.tree.Zxid(), Committed: recovered.Committed, Tail: recovered.Uncommitted,
		Epochs: recovered.Epochs, Initialize: recovered.Initialize, SetAside: recovered.SetAside,
	}
}

func (r *Replica) fillRandom(b []byte) {
	if _, err := io.ReadFull(r.world.Random, b); err != nil {
		panic("replica: no random bytes: " + err.Error())
	}
}

// Node returns the state machine that takes the network's inputs.
func (r *Replica) Node() *quorum.Node { return r.node }

// SetTime begins a run of inputs, and Advance ends it.
func (r *Replica) SetTime(now Instant) {
	r.now = now
	r.node.SetTime(now.Monotonic)
}

// Tick reports that elapsed has passed with this server running. Sessions age only if it was also
// able to hear its clients (Q4).
func (r *Replica) Tick(elapsed time.Duration, hearing func() bool) {
	r.node.Tick(elapsed)
	r.closeLapsed()
	if r.leading != nil && hearing() {
		r.Touch(r.opts.Quorum.ID, r.AppendTouches(nil))
		r.expireSessions(elapsed)
		r.reap(elapsed)
	}
	r.storage.markIfIdle()
}

// Advance logs and sends what was prepared, applies what is committed, and answers whoever waited.
// An error is final.
func (r *Replica) Advance() error {
	for r.submitted = true; r.submitted; {
		r.submitted = false
		if err := r.node.Flush(); err != nil {
			return err
		}
	}
	r.storage.snapshotIfDue()
	return nil
}

// Shutdown ends the replica's role and queues its last jobs. Once the workers have finished, call Close.
func (r *Replica) Shutdown() {
	r.node.Stop()
	r.storage.shutdown()
}

// Close gives up the tree.
func (r *Replica) Close() { r.tree.Close() }

// Status is a replica's state, for monitoring and back-pressure.
type Status struct {
	Mode string // as srvr prints it; empty while not serving
	// Outstanding and OutstandingBytes measure this server's clients' requests in the pipeline.
	Outstanding, OutstandingBytes int
	// UnloggedBytes came from a leader and wait for the disk.
	UnloggedBytes int
	// Unapplied is about how many transactions are in the log and not yet in the tree.
	Unapplied int64
	// CloseMayBeLong is that of engine.Tree. A close can also come from a tick, by expiry.
	CloseMayBeLong bool
	Proposals      ProposalSizes // of a leader
}

// Status returns the present Status.
func (r *Replica) Status() Status {
	s := Status{Mode: r.mode, Outstanding: r.clients.waiters.len(), OutstandingBytes: r.clients.waiters.bytes}
	s.Unapplied, s.CloseMayBeLong = r.node.Unapplied(), r.tree.CloseMayBeLong()
	if r.leading != nil {
		s.Proposals = r.leading.sizes
	} else {
		s.UnloggedBytes = r.storage.queuedBytes + r.node.HeldBytes()
	}
	return s
}

var modes = map[proto.PeerState]string{proto.Leading: "leader", proto.Following: "follower", proto.Observing: "observer"}

// Start implements quorum.Machine.
func (r *Replica) Start(state proto.PeerState, epoch proto.Epoch) {
	if r.mode = modes[state]; r.opts.Quorum.Membership == nil {
		r.mode = "standalone"
	}
	if state == proto.Leading {
		r.lead()
	}
	r.chooseSessionIDs()
	r.world.Service.Serve(r.tree, proto.MakeZxid(epoch, 0))
	r.logger.Info("serving", "mode", r.mode, "zxid", r.tree.Zxid(), "nodes", r.tree.NodeCount())
}

// Stop implements quorum.Machine. Every connection closes, since its writes may or may not commit.
func (r *Replica) Stop() {
	r.world.Service.Serve(nil, 0)
	r.mode, r.leading = "", nil
	r.disconnectAll()
}

// Digest implements quorum.Machine.
func (r *Replica) Digest() uint64 { return r.tree.Digest() }

// Bytes implements quorum.Machine.
func (r *Replica) Bytes() int64 { return r.tree.Bytes() }
