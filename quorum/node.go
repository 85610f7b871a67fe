// Package quorum is ZooKeeper's election, discovery, sync and broadcast, as one state machine.
//
// A Node decides and its ports act: it has no socket, file, clock or goroutine, so a whole ensemble
// can run under one seed. Whatever takes time, such as a sync of the log, comes back as an input.
// That lets preparing, writing, replicating and applying overlap. A standalone server is a leader
// whose quorum is itself.
//
// Invariants:
//   - Q1: a committed transaction is durable on a quorum and in every later leader's history. A server
//     acknowledges only what it has synced, and stores an epoch only after that epoch's history.
//   - Q2: a server votes and syncs from the end of its durable log, so it drains its disk before it
//     votes. A new leader's whole log is history.
//   - Q3: a sync is answered only once a quorum has confirmed the leader since the sync arrived.
//   - Q5: empty servers do not outvote history. See election.choose and leader.introduce.
//   - Q6: Machine.Contact never claims more than the leader can honour. See heartbeat.go.
//
// Read election.go, then leader.go beside follower.go, then their sync halves.
package quorum

import (
	"log/slog"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

// Config is what a Node needs to know. Only ID and Logger matter to a standalone server.
type Config struct {
	ID         int64
	Membership *proto.Membership // nil for a standalone server
	// TickInterval is how often Tick is called, and so how often a leader sends heartbeats.
	TickInterval time.Duration
	// FailoverTimeout is how long a Paddock peer may be silent. A ZooKeeper peer gets InitLimit while it
	// syncs and SyncLimit afterwards, and so does this server's own disk.
	FailoverTimeout, InitLimit, SyncLimit time.Duration
	// NewHistory names the history if this server is the one to begin it. It must be random.
	NewHistory uint64
	Limits     Limits
	Logger     *slog.Logger
}

// Limits bound a Node's memory and its choices. No result depends on them.
type Limits struct {
	// CacheBytes of applied transactions stay in memory, so that a learner just behind needs no disk.
	CacheBytes int
	// WindowBytes may be on their way to one learner. Beyond that it falls behind, and is fed from the log.
	WindowBytes int
	// BatchBytes is the size at which a batch is closed.
	BatchBytes int
	// DiffBytes is the length of log that is always sent rather than a copy of the tree.
	DiffBytes int64
	// EpochTxns is the counter at which a leader makes way for a new epoch.
	EpochTxns uint32
}

// DefaultLimits suit real servers. EpochTxns leaves more room than one round's input can use up.
var DefaultLimits = Limits{
	CacheBytes: 4 << 20, WindowBytes: 8 << 20, BatchBytes: 256 << 10, DiffBytes: 16 << 20,
	EpochTxns: proto.MaxCounter - 1<<26,
}

// A role is what a Node is doing: an *election, a *leader or a *follower.
type role interface {
	// tick checks deadlines, and flush does whatever the inputs since the last one have made possible.
	tick()
	flush()
	// end releases the role's links and files.
	end()
}

// A Node is one server's part in the protocol. All its methods, and the functions that it gives its
// ports, are called from one goroutine. Call Flush after each run of them.
type Node struct {
	cfg     Config
	net     Network
	disk    Storage
	machine Machine
	err     error
	// config is the membership as every notification carries it.
	config string

	// now is the monotonic clock. awake is the time for which this server has been running: deadlines
	// use it, so that a server that was paused does not blame its peers.
	now, awake time.Duration

	epochs proto.Epochs // as they will be once the disk has drained
	log    history
	check  digestCheck
	// diskJobs and the log's unsynced end have been waiting since diskProgress.
	diskJobs     int
	diskProgress time.Duration

	role    role
	serving bool
	ballot  ballot
	// initialize is the operator's word that this server may vote although it is blank.
	initialize bool
	// setAside means that this server knows of a history, even if no server has it any more.
	setAside bool
	// diverged means that the tree is known to be wrong, and needsCopy that the log cannot be continued.
	diverged, needsCopy bool
	// epochFloor is the highest epoch that a learner was seen to have accepted.
	epochFloor proto.Epoch

	exporting bool // a tree for a ZooKeeper learner is being built or sent

	callers []caller
	hungUp  map[Link]bool // closed by this side, and perhaps still delivering packets
}

// NewNode returns the Node of a server that has recovered this state.
func NewNode(cfg Config, state State, net Network, disk Storage, machine Machine, now time.Duration) *Node {
	n := &Node{
		cfg: cfg, net: net, disk: disk, machine: machine, now: now, initialize: state.Initialize, setAside: state.SetAside,
		ballot: newBallot(), hungUp: map[Link]bool{},
	}
	n.adopt(state)
	return n
}

// Start begins the first role.
func (n *Node) Start() {
	if n.cfg.Membership == nil {
		n.role = leadAlone(n)
	} else {
		n.config = n.cfg.Membership.String()
		n.look("the server has started")
	}
}

func (n *Node) adopt(state State) {
	n.log, n.epochs, n.check = newHistory(state), state.Epochs, digestCheck{}
	// A transaction of an epoch is logged only behind that epoch's whole history, which is all that
	// the stored epoch would vouch for.
	n.epochs.Current = max(n.epochs.Current, n.log.last.Epoch())
	n.epochs.Accepted = max(n.epochs.Accepted, n.epochs.Current)
}

// blank reports whether this server may have lost what it once acknowledged (Q5).
func (n *Node) blank() bool { return n.epochs.Current == 0 && n.log.last == 0 }

// SetTime tells the monotonic time. Call it before each run of inputs.
func (n *Node) SetTime(now time.Duration) { n.now = now }

// Tick reports that elapsed has passed with this server running.
func (n *Node) Tick(elapsed time.Duration) {
	n.awake += elapsed
	if n.diskJobs == 0 && n.log.durable == n.log.last {
		n.diskProgress = n.awake
	}
	if _, looking := n.role.(*election); !looking && n.cfg.Membership != nil &&
		n.awake-n.diskProgress > n.cfg.SyncLimit {
		n.look("this server's disk has finished nothing for syncLimit")
	}
	n.expireCallers()
	n.role.tick()
}

// Flush does all that the inputs so far allow. An error is final.
func (n *Node) Flush() error {
	for before := role(nil); before != n.role && n.err == nil; {
		before = n.role
		n.role.flush()
	}
	return n.err
}

// Stop ends the current role for good.
func (n *Node) Stop() { n.become(nil) }

func (n *Node) become(next role) {
	if n.serving {
		n.serving = false
		n.machine.Stop()
	}
	if n.role != nil {
		n.role.end()
	}
	n.log.open = proto.Batch{} // nobody has heard of it
	n.role = next
}

func (n *Node) serve(state proto.PeerState, epoch proto.Epoch) {
	n.serving = true
	n.ballot.served(epoch)
	n.machine.Start(state, epoch)
}

func (n *Node) fail(err error) {
	if n.err == nil {
		n.err = err
	}
}

// whenStored wraps what is to happen after a job of the disk, unless the role has ended by then.
func (n *Node) whenStored(then func()) func() {
	asker := n.role
	n.diskJobs++
	return func() {
		n.diskJobs--
		n.diskProgress = n.awake
		if n.role == asker {
			then()
		}
	}
}

func (n *Node) saveEpochs(epochs proto.Epochs, then func()) {
	n.epochs = epochs
	n.disk.SaveEpochs(epochs, n.whenStored(then))
}

// Synced reports that the log is durable through zxid.
func (n *Node) Synced(zxid proto.Zxid) {
	n.log.durable, n.diskProgress = max(n.log.durable, zxid), n.awake
}

// Committed returns the last zxid known to be committed.
func (n *Node) Committed() proto.Zxid { return n.log.committed }

// Unapplied returns how many transactions are logged and not applied, or more if they span epochs.
func (n *Node) Unapplied() int64 { return int64(n.log.last - n.log.applied) }

// seal closes the open batch and sends it to the log.
func (n *Node) seal() {
	if batch := n.log.takeOpen(); !batch.Empty() {
		n.persist(batch)
	}
}

func (n *Node) persist(batch proto.Batch) {
	n.log.append(batch)
	n.disk.Append(batch, n.log.committed)
}

// apply hands the machine what is both committed and durable here. Waiting for this server's own disk
// costs little, since it syncs beside the others, and means that a snapshot never leads the log.
func (n *Node) apply() {
	for limit := min(n.log.committed, n.log.durable); n.log.applied < limit && n.err == nil; {
		batch := n.log.after(n.log.applied)
		batch, _ = batch.Split(n.check.stopAt(batch.First, limit))
		if batch.Empty() {
			break // limit lies between two epochs
		}
		n.fail(n.machine.Apply(batch))
		n.log.applied = batch.Last
		n.takeDigestIfDue()
	}
	if n.cfg.Membership == nil {
		n.log.trim(0)
	} else {
		n.log.trim(n.cfg.Limits.CacheBytes)
	}
}
