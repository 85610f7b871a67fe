package quorum

import (
	"errors"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

// No method of a port may block. Those that take a function call it later, as an input of the Node.

// A Network reaches the other servers.
type Network interface {
	// Notify sends an election message, which may be lost or replaced by a later one.
	Notify(to int64, m *proto.Notification)
	// Dial connects to a leader. Failure is reported through Node.Closed.
	Dial(id int64) Link
}

// A Link is one connection between a leader and a learner. Sending copies the bytes.
type Link interface {
	Send(p *proto.Packet)
	SendRaw(b []byte)
	// Flush starts sending what was queued.
	Flush()
	// Buffered returns the bytes not yet sent, and Received all that have arrived.
	Buffered() int
	Received() int64
	Close()
	String() string
}

// State is what a server holds on disk.
type State struct {
	// Applied may exceed Committed when the tree comes from a snapshot.
	Applied, Committed proto.Zxid
	Tail               []proto.Batch // the durable log above Applied
	Epochs             proto.Epochs
	// Initialize is the operator's word that a blank server may vote. SetAside means that it once had data.
	Initialize, SetAside bool
}

// ErrPurged is the result of reading the log from before its start.
var ErrPurged = errors.New("the log does not reach back that far")

// A LogRange is a piece of the log.
type LogRange struct {
	Prev        proto.Zxid    // the highest zxid in the history that is not above the one asked for
	Batches     []proto.Batch // some of what follows
	BehindBytes int64         // about the size of all that follows
}

// Storage is a server's disk. A write that fails ends the server, so only success is reported.
type Storage interface {
	// These take effect in the order of the calls.

	// Append logs a batch, whose bytes never change, and is answered by Node.Synced.
	Append(batch proto.Batch, committed proto.Zxid)
	SaveEpochs(epochs proto.Epochs, done func())
	// Cut drops the transactions above last.
	Cut(last proto.Zxid)
	// Drain calls done when all that came before is durable.
	Drain(done func())

	// BeginCopy starts collecting a leader's copy beside the current data: a snapshot, and the log
	// above start. Nothing changes until InstallCopy replaces the data and the machine's tree at once (D5).
	BeginCopy(start proto.Zxid)
	WriteCopy(snapshot []byte, done func())
	SaveImage(image Image, zxid proto.Zxid)
	AppendCopy(batch proto.Batch, committed proto.Zxid, done func())
	InstallCopy(epochs proto.Epochs, keepOld bool, done func(State, error))
	AbortCopy()

	// These run beside the rest.

	Read(after proto.Zxid, done func(LogRange, error))
	// Hold keeps the log above zxid from being purged.
	Hold(zxid proto.Zxid)
	// OpenCopy opens the newest snapshot, and Export the tree at zxid in ZooKeeper's format.
	OpenCopy(done func(Copy, error))
	Export(zxid proto.Zxid, done func(Copy, error))
}

// A Copy is a tree on its way to a learner.
type Copy interface {
	// Start returns the zxid above which the log must follow it.
	Start() proto.Zxid
	// Next reads up to size bytes, and none at the end. Close may be called meanwhile.
	Next(size int, done func([]byte, error))
	Close()
}

// An Image is a ZooKeeper leader's fuzzy snapshot.
type Image interface {
	Replay(txn proto.Txn) error
}

// A Machine is the replicated state and its clients.
type Machine interface {
	// Apply applies committed transactions. An error ends the server.
	Apply(batch proto.Batch) error
	// Digest sums up the tree, and Bytes estimates its size.
	Digest() uint64
	Bytes() int64
	// Migrating reports whether a ZooKeeper server has had a part in the history.
	Migrating() bool

	// Start begins serving clients. A leader has nothing in flight at that moment.
	Start(state proto.PeerState, epoch proto.Epoch)
	// Stop ends serving. What was submitted may or may not commit.
	Stop()
	// Contact reports that no session that was active here before this time can expire within its
	// timeout of it (Q6).
	Contact(at time.Duration)

	// Synced answers the oldest sync submitted, and Renewed the oldest Renew.
	Synced(zxid proto.Zxid)
	Renewed(valid bool)
	// Moved reports that a session has connected to another server.
	Moved(session proto.SessionID)
	// AppendTouches appends the id and timeout of each session heard since the last call.
	AppendTouches(dst []byte) []byte

	// The rest is asked of a leader, on behalf of a server that may be itself.

	// Prepare turns each request frame into one transaction, through Node.Next, or calls Node.Sync.
	Prepare(from int64, session proto.SessionID, auth, frames []byte)
	// Renew moves a session to a server, and reports whether it is open.
	Renew(from int64, session proto.SessionID, timeoutMs int32) bool
	Touch(from int64, touches []byte)
	// Lost reports that a learner, and so its clients, are gone.
	Lost(id int64)
	// Migrate reports that a ZooKeeper server is in the ensemble.
	Migrate()
}
