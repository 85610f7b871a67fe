package quorum

import (
	"errors"
	"fmt"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

// ErrForeignHistory ends a server that would have to give up committed data to follow the ensemble.
var ErrForeignHistory = errors.New("the other servers hold a different history, probably begun after they lost " +
	"their data, and this server will not give up its own for it. To keep this data, stop the others and " +
	"empty their data directories; to discard it, empty this one's")

// A followerStage is how far a learner has come with its leader.
type followerStage uint8

const (
	greeting  followerStage = iota // waiting for the epoch
	promising                      // storing it
	awaitingSync
	receivingSync
	storingSync
	following // NEWLEADER is acknowledged
	current   // UPTODATE has arrived
)

// zooKeeperDialTime is how long a ZooKeeper leader may take to open its quorum port, which it does
// only after its own finalize wait.
const zooKeeperDialTime = 2 * time.Second

// A follower follows one leader, as a voter or as an observer.
type follower struct {
	*Node
	leader  int64
	paddock bool
	guest   bool
	link    Link // nil between dials
	pulse   pulse
	since   time.Duration

	stage   followerStage
	epoch   proto.Epoch
	history uint64

	// matched is the end of what this server shares with the leader. The log may go on beyond it until
	// the sync shows whether the rest is wrong. commit is what the leader has called committed.
	matched, commit, acked proto.Zxid
	serveFrom              proto.Zxid
	toAck                  []proto.Zxid // a ZooKeeper leader wants an ACK for each

	sync     followerSync
	reportAt time.Duration

	held      []proto.Packet // arrived while the sync was being stored
	heldBytes int
	scratch   []byte
}

func newFollower(n *Node, leader int64, guest bool) *follower {
	f := &follower{Node: n, leader: leader, paddock: n.ballot.paddock[leader], guest: guest, since: n.awake}
	f.dial()
	return f
}

// wantsCopy reports whether the log is no base for a sync. An empty one is none either: if a crash
// left it with part of the history, it would pass for a server that never lost any (Q5).
func (n *Node) wantsCopy() bool { return n.diverged || n.needsCopy || n.log.last == 0 }

func (f *follower) dial() {
	f.link, f.pulse = f.net.Dial(f.leader), pulse{at: f.awake}
	h := hello{
		id: f.cfg.ID, history: f.epochs.History, current: f.epochs.Current, last: f.log.last,
		guest: f.guest, wantsCopy: f.wantsCopy(),
	}
	kind := proto.PacketFollowerInfo
	if !f.votes() {
		kind = proto.PacketObserverInfo
	}
	f.send(kind, proto.MakeZxid(f.epochs.Accepted, 0), h.encode())
}

func (f *follower) send(kind proto.PacketType, zxid proto.Zxid, data []byte) {
	f.link.Send(&proto.Packet{Type: kind, Zxid: zxid, Data: data})
}

func (f *follower) leave(cause error) {
	if errors.Is(cause, ErrForeignHistory) {
		f.fail(cause)
	}
	if f.role == f {
		f.look(fmt.Sprintf("left leader %d: %v", f.leader, cause))
	}
}

func (f *follower) linkClosed(cause error) {
	if f.link = nil; f.paddock || f.stage > greeting || f.awake-f.since > zooKeeperDialTime {
		f.leave(cause)
	}
}

// leaderSaid gives up on a server that turns out not to be going to lead.
func (f *follower) leaderSaid(m proto.Notification) {
	if f.stage == greeting && m.Round >= f.ballot.round &&
		(m.State == proto.Looking && m.Round > f.ballot.round || m.Vote.Leader != f.leader) {
		f.leave(errors.New("it backs another server or has begun a new round"))
	}
}

func (f *follower) end() {
	if f.link != nil {
		f.hangUp(f.link)
	}
	if f.sync.staged {
		f.disk.AbortCopy()
	}
}

func (f *follower) tick() {
	if f.link == nil {
		f.dial()
	}
	limit, key := f.cfg.FailoverTimeout, "paddock.failoverTimeout"
	switch {
	case f.paddock:
	case f.stage == current:
		limit, key = f.cfg.SyncLimit, "syncLimit"
	case f.stage == storingSync: // it is waiting for this server
		f.pulse.at = f.awake
	default:
		limit, key = f.cfg.InitLimit, "initLimit"
	}
	if f.pulse.silence(f.link, f.awake) > limit {
		f.leave(errors.New("it has been silent for " + key))
	}
}

func (f *follower) flush() {
	if f.link == nil {
		return
	}
	f.seal()
	// Until UPTODATE a ZooKeeper leader calls committed what may never be.
	if !f.sync.replacing && (f.paddock || f.stage == current) {
		f.log.committed = max(f.log.committed, min(f.commit, f.matched))
	}
	f.acknowledge()
	f.link.Flush()
	if !f.sync.replacing {
		f.apply()
	}
	if f.stage == current && !f.serving && f.log.applied >= f.serveFrom {
		f.serve(f.ballot.state, f.epoch)
	}
	f.link.Flush() // answering a handshake may have submitted more
}

// acknowledge reports what has become durable (Q1).
func (f *follower) acknowledge() {
	durable := min(f.log.durable, f.matched)
	switch {
	case f.sync.replacing || f.stage < receivingSync:
	case f.paddock:
		if durable > f.acked {
			f.acked = durable
			f.send(proto.PacketAck, durable, nil)
		}
	case f.stage >= following:
		for ; len(f.toAck) > 0 && f.toAck[0] <= durable; f.toAck = f.toAck[1:] {
			f.send(proto.PacketAck, f.toAck[0], nil)
		}
	}
}

func (f *follower) receive(p *proto.Packet) error {
	switch t := p.Type; {
	case t == proto.PacketHeartbeat:
		return f.heartbeat(p)
	case t == proto.PacketPing:
		f.ping(p)
	case t == proto.PacketForeign && f.stage == greeting:
		return ErrForeignHistory
	case t == proto.PacketLeaderInfo && f.stage == greeting:
		return f.promise(p)
	case f.stage == awaitingSync:
		return f.beginSync(p)
	case f.stage < receivingSync:
		return unexpected(p)
	case f.stage == storingSync:
		f.held, f.heldBytes = append(f.held, *p), f.heldBytes+len(p.Data)+proto.TxnHeaderBytes
	case t == proto.PacketProposals:
		batch, err := proto.ParseBatch(p.Data)
		if err != nil || batch.Empty() {
			return errors.Join(unexpected(p), err)
		}
		return f.accept(batch)
	case t == proto.PacketProposal, t == proto.PacketInform:
		return f.acceptFromZooKeeper(p)
	case t == proto.PacketCommit:
		return f.committed(p.Zxid)
	case t == proto.PacketCopyData && f.sync.staged:
		f.disk.WriteCopy(p.Data, f.whenStored(func() { f.send(proto.PacketCopyAck, 0, nil) }))
	case t == proto.PacketNewLeader && f.stage == receivingSync && p.Zxid == proto.MakeZxid(f.epoch, 0):
		return f.storeSync()
	case t == proto.PacketUpToDate && f.stage == following:
		f.stage, f.serveFrom = current, min(f.commit, f.matched)
		if !f.paddock {
			f.machine.Contact(f.now)
		}
	case t == proto.PacketMoved:
		r := proto.NewReader(p.Data)
		f.machine.Moved(proto.SessionID(r.Int64()))
	case t == proto.PacketDiverged && f.paddock:
		f.diverge(p.Zxid)
	case t == proto.PacketSync && f.serving:
		f.machine.Synced(min(f.commit, f.matched))
	case t == proto.PacketRevalidate && f.serving && len(p.Data) > 8:
		f.machine.Renewed(p.Data[8] != 0)
	case t == proto.PacketCommitAndActivate, t == proto.PacketInformAndActivate:
		return errors.New("it is reconfiguring the ensemble, which this server cannot follow")
	default:
		return unexpected(p)
	}
	return nil
}

// promise accepts the leader's epoch, and says so once that is durable.
func (f *follower) promise(p *proto.Packet) (err error) {
	if f.paddock, f.history, err = parseLeaderInfo(p.Data); err != nil {
		return unexpected(p)
	}
	if f.log.last > 0 && f.history == proto.MixedHistory { // a name is never given up for none
		f.history = f.epochs.History
	}
	last, epoch := f.log.last, f.epochs.Current
	if !f.paddock && last > 0 && f.wantsCopy() { // the only way to ask ZooKeeper for a SNAP
		last, epoch = 0, noEpoch
	}
	answer := func() {
		f.stage = awaitingSync
		f.send(proto.PacketAckEpoch, last, proto.AppendInt32(nil, epoch))
	}
	switch f.epoch = p.Zxid.Epoch(); {
	case f.epoch < f.epochs.Accepted || f.epoch > maxEpoch:
		return fmt.Errorf("it offers epoch %d, but this server has accepted %d", f.epoch, f.epochs.Accepted)
	case f.epoch == f.epochs.Accepted:
		epoch = noEpoch
		answer()
	default:
		f.stage = promising
		f.saveEpochs(proto.Epochs{Accepted: f.epoch, Current: f.epochs.Current, History: f.epochs.History}, answer)
	}
	return nil
}

func (f *follower) forward(session proto.SessionID, auth, frames []byte) {
	packet := proto.Packet{Type: proto.PacketRequests, Zxid: noZxid, Auth: auth}
	send := func(requests []byte) {
		f.scratch = append(proto.AppendInt64(f.scratch[:0], session), requests...)
		packet.Data = f.scratch
		f.link.Send(&packet)
	}
	if f.paddock {
		send(frames)
		return
	}
	packet.Type = proto.PacketRequest
	for r := proto.NewReader(frames); r.Len() > 0; {
		send(r.Bytes())
	}
}
