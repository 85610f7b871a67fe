package quorum

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

// A leaderPhase is how far a leader has come. Each step waits for a quorum or for the leader's disk.
type leaderPhase uint8

const (
	gathering    leaderPhase = iota // a quorum's accepted epochs
	storingEpoch                    // the new epoch, as accepted
	discovering                     // a quorum's promises
	adopting                        // the new epoch, as current
	syncing                         // a quorum's acknowledgement of the history
	opening                         // the commit of the epoch's first transaction
	broadcasting
)

// minGatherTime covers a ZooKeeper follower's own finalize wait and first dial.
const minGatherTime = time.Second

// A leader establishes an epoch and then orders its transactions.
type leader struct {
	*Node
	phase   leaderPhase
	epoch   proto.Epoch
	history uint64
	// base and baseEpoch are this server's log end and current epoch when it was elected.
	base      proto.Zxid
	baseEpoch proto.Epoch

	learners []*learner
	promised map[int64]bool
	// deferred holds requests that ZooKeeper followers forwarded before the epoch was open.
	deferred []deferredPacket

	electedAt, phaseAt time.Duration
	rounds             rounds
	ownSyncs           []barrier
	audit              audit
}

type deferredPacket struct {
	from   *learner
	packet proto.Packet
}

func newLeader(n *Node) *leader {
	l := &leader{
		Node: n, history: n.epochs.History, base: n.log.last, baseEpoch: n.epochs.Current,
		promised: map[int64]bool{}, electedAt: n.awake, phaseAt: n.awake,
	}
	if n.blank() {
		l.history = n.cfg.NewHistory
	}
	return l
}

// leadAlone returns the leader of a standalone server, which needs no epoch of its own.
func leadAlone(n *Node) *leader {
	n.log.committed = n.log.last
	return &leader{Node: n, phase: opening}
}

func (l *leader) established() bool { return l.phase >= opening }

func (l *leader) enter(phase leaderPhase) { l.phase, l.phaseAt = phase, l.awake }

// successor returns the zxid that this leader gives the transaction after prev. Only a standalone
// server reaches the end of a counter, and can begin the next epoch by itself.
func (l *leader) successor(prev proto.Zxid) proto.Zxid {
	if prev.Counter() >= proto.MaxCounter || prev.Epoch() < l.epoch {
		return proto.MakeZxid(max(prev.Epoch()+1, l.epoch), 1)
	}
	return prev + 1
}

// hasQuorum reports whether this server and the learners that count form a quorum.
func (l *leader) hasQuorum(counts func(*learner) bool) bool {
	return l.cfg.Membership == nil || l.cfg.Membership.IsQuorum(func(id int64) bool {
		p := l.learnerWithID(id)
		return id == l.cfg.ID || p != nil && p.voter && counts(p)
	})
}

// agreed returns the highest value that a quorum has reached, among this server and the synced voters.
// A learner's values end with its connection: it may be truncated when it comes back.
func (l *leader) agreed(own int64, of func(*learner) int64) int64 {
	if l.cfg.Membership == nil {
		return own
	}
	value := func(id int64) int64 {
		if id == l.cfg.ID {
			return own
		}
		if p := l.learnerWithID(id); p != nil && p.voter && p.stage >= synced {
			return of(p)
		}
		return 0
	}
	var best int64
	for i := range l.cfg.Membership.Members {
		v := value(l.cfg.Membership.Members[i].ID)
		if v > best && l.cfg.Membership.IsQuorum(func(id int64) bool { return value(id) >= v }) {
			best = v
		}
	}
	return best
}

func (l *leader) flush() {
	l.establish()
	l.seal()
	if l.established() {
		l.commit()
	}
	if l.phase == opening && l.log.committed == l.log.last {
		l.open()
	}
	if l.role != l {
		return
	}
	l.confirm()
	for i := len(l.learners) - 1; i >= 0; i-- { // backwards, since one may be dropped
		if l.teach(l.learners[i]); l.role != l {
			return
		}
	}
	for _, p := range l.learners {
		p.link.Flush() // before applying, so that the followers work meanwhile
	}
	for ; len(l.ownSyncs) > 0 && l.passed(&l.ownSyncs[0]); l.ownSyncs = l.ownSyncs[1:] {
		l.machine.Synced(l.ownSyncs[0].zxid)
	}
	l.apply()
	switch {
	case l.cfg.Membership == nil:
	case l.established() && !l.hasQuorum(func(*learner) bool { return true }):
		l.look("this server no longer leads a quorum")
	case l.serving && l.log.committed.Counter() >= l.cfg.Limits.EpochTxns:
		l.look("the epoch's zxids are nearly used up")
	}
}

// establish takes the next step toward a new epoch, if a quorum is ready for it.
func (l *leader) establish() {
	switch {
	case l.phase == gathering && l.hasQuorum((*learner).founds):
		l.epoch = max(l.epochs.Accepted, l.epochFloor)
		for _, p := range l.learners {
			if p.voter {
				l.epoch = max(l.epoch, p.accepted)
			}
		}
		l.epoch++
		l.enter(storingEpoch)
		l.saveEpochs(proto.Epochs{Accepted: l.epoch, Current: l.epochs.Current, History: l.epochs.History},
			func() { l.enter(discovering) })
	case l.phase == discovering &&
		l.cfg.Membership.IsQuorum(func(id int64) bool { return id == l.cfg.ID || l.promised[id] }):
		l.enter(adopting)
		l.saveEpochs(proto.Epochs{Accepted: l.epoch, Current: l.epoch, History: l.history}, func() { l.enter(syncing) })
	case l.phase == syncing && l.hasQuorum(func(p *learner) bool { return p.founds() && p.stage >= synced }):
		// Nothing counts as committed until a transaction of this epoch is. Older ZooKeeper followers
		// acknowledge the history before it is on their disks; this makes them sync it.
		l.enter(opening)
		l.rounds.confirmedAt = l.now // true once the transaction below commits, and unused until then
		batch, zxid := l.Next()
		batch.Add(proto.NoOp(zxid, 0))
	}
}

func (l *leader) commit() {
	agreed := proto.Zxid(l.agreed(int64(l.log.durable), func(p *learner) int64 { return int64(p.acked) }))
	// The followers can commit without this server. Once its own disk is far behind they wait for it,
	// or their clients would go on filling its memory.
	if l.log.bytes > l.cfg.Limits.CacheBytes+4*l.cfg.Limits.WindowBytes {
		agreed = min(agreed, l.log.durable)
	}
	if agreed > l.base {
		l.log.committed = max(l.log.committed, agreed)
	}
}

// open begins serving, once the tree holds the whole history.
func (l *leader) open() {
	if l.apply(); l.log.applied < l.log.last {
		return
	}
	l.enter(broadcasting)
	l.serve(proto.Leading, l.epoch)
	if l.cfg.Membership == nil {
		return
	}
	l.machine.Contact(l.rounds.confirmedAt)
	if l.WithZooKeeper() {
		l.machine.Migrate()
	}
	for _, d := range l.deferred {
		if l.learnerOn(d.from.link) != nil {
			l.Packet(d.from.link, &d.packet)
		}
	}
	l.deferred = nil
	l.seal()
}

func (l *leader) tick() {
	if l.cfg.Membership == nil {
		return
	}
	hold := proto.Zxid(math.MaxInt64)
	for _, p := range slices.Clone(l.learners) {
		if err := l.checkAlive(p); err != nil {
			l.drop(p, err.Error())
		} else {
			hold = min(hold, p.sent)
		}
	}
	l.disk.Hold(hold)
	switch {
	case l.established():
	case !l.hasQuorum((*learner).founds) && l.awake-l.electedAt > max(l.cfg.FailoverTimeout, minGatherTime):
		l.look("no quorum came to follow this server")
		return
	case l.phase < syncing && l.awake-l.phaseAt > l.cfg.InitLimit: // a sync is limited by progress alone
		l.look("no quorum accepted this server's epoch within initLimit")
		return
	}
	l.auditIfDue()
	l.beat()
}

func (l *leader) end() {
	for _, p := range l.learners {
		p.release(l.Node)
	}
	l.learners = nil
	if l.cfg.Membership != nil {
		l.disk.Hold(math.MaxInt64)
	}
}

// outranked reports whether a log is newer than the one that this server was elected with.
// Until a quorum has promised, a rival may have chosen the same epoch and made it its own.
func (l *leader) outranked(current proto.Epoch, last proto.Zxid) bool {
	own := current == l.epoch && l.phase >= syncing
	return !own && current > l.baseEpoch || current == l.baseEpoch && last > l.base
}

// foreign reports whether a learner's data belongs to another history. Data that came from ZooKeeper
// has no name, and can be of this history only if ZooKeeper has had a part in it.
func (l *leader) foreign(h *hello) bool {
	if !h.paddock || h.last == 0 || h.history == l.history || l.history == proto.MixedHistory {
		return false
	}
	return h.history != proto.MixedHistory || !l.machine.Migrating()
}

// introduce takes in a learner's first packet.
func (l *leader) introduce(link Link, packet *proto.Packet) {
	h, err := parseHello(packet.Data)
	p := &learner{
		link: link, hello: h, accepted: packet.Zxid.Epoch(), observer: packet.Type == proto.PacketObserverInfo,
		pulse: pulse{at: l.awake}, progressAt: l.awake,
	}
	p.voter = !p.observer && l.cfg.Membership.Votes(h.id)
	p.guest = p.guest || l.cfg.Membership.Weight(h.id) == 0 // it can never lead, so its log must unseat nobody
	switch {
	case err != nil || p.accepted < 0 || p.accepted >= maxEpoch:
		l.refuse(link, fmt.Errorf("malformed %v packet", packet.Type))
		return
	case p.accepted-l.epochs.Accepted > maxEpochLead:
		l.refuse(link, fmt.Errorf("it claims epoch %d, far beyond this server's %d", p.accepted, l.epochs.Accepted))
		return
	case h.id == l.cfg.ID:
		l.refuse(link, fmt.Errorf("it claims id %d, which is this server's; two servers have the same myid", h.id))
		return
	case !p.observer && !p.voter:
		l.refuse(link, fmt.Errorf("it claims to be voter %d, which the server lines here do not list", h.id))
		return
	}
	if l.foreign(&h) {
		// Its zxids mean nothing in this history, and syncing it would destroy its data (Q5).
		if l.established() { // a mere candidate's history may never be the ensemble's
			link.Send(&proto.Packet{Type: proto.PacketForeign})
		}
		l.refuse(link, fmt.Errorf("the data of server %d belongs to another history", h.id))
		if !l.established() && p.founds() && l.outranked(h.current, h.last) {
			l.look(fmt.Sprintf("server %d holds a newer history", h.id))
		}
		return
	}
	if old := l.learnerWithID(h.id); old != nil {
		l.drop(old, "it connected again, from "+link.String()+"; if this repeats, two servers have the same myid")
	}
	l.learners = append(l.learners, p)
	if p.paddock {
		l.sendHeartbeat(p)
	}
}

// promise takes in a learner's ACKEPOCH.
func (l *leader) promise(p *learner, packet *proto.Packet) error {
	r := proto.NewReader(packet.Data)
	current := proto.Epoch(r.Int32())
	if r.Err() != nil || packet.Zxid < 0 {
		return errors.New("malformed ACKEPOCH packet")
	}
	fresh := current != noEpoch
	if p.paddock {
		current = p.current
	}
	p.stage, p.last = promised, packet.Zxid
	switch {
	case l.established() || !p.founds():
	case l.outranked(current, p.last):
		l.look(fmt.Sprintf("server %d has a newer log, at zxid %v", p.id, p.last))
	case fresh:
		l.promised[p.id] = true
	}
	if l.serving && !p.paddock {
		l.machine.Migrate()
	}
	return nil
}

func (l *leader) receive(p *learner, packet *proto.Packet) error {
	switch t := packet.Type; {
	case t == proto.PacketAck && p.stage >= catchingUp:
		return l.acknowledged(p, packet.Zxid)
	case t == proto.PacketAckEpoch && p.stage == told:
		return l.promise(p, packet)
	case t == proto.PacketHeartbeat && p.paddock, t == proto.PacketPing && !p.paddock && p.stage == upToDate:
		return l.answered(p, packet)
	case t == proto.PacketCopyAck && p.paddock && len(p.flights) > 0 && p.flights[0].zxid == 0:
		p.land(l.awake)
		return nil
	case t != proto.PacketRequest && t != proto.PacketRequests && t != proto.PacketRevalidate, p.stage != upToDate:
		return unexpected(packet)
	case !l.serving:
		l.deferred = append(l.deferred, deferredPacket{p, *packet})
		return nil
	}
	return l.request(p, packet)
}

// request takes in what a learner asks on behalf of its clients.
func (l *leader) request(p *learner, packet *proto.Packet) error {
	r := proto.NewReader(packet.Data)
	session := proto.SessionID(r.Int64())
	frames := r.Rest()
	switch packet.Type {
	case proto.PacketRevalidate:
		if timeoutMs := r.Int32(); r.Err() == nil {
			answer := proto.AppendBool(proto.AppendInt64(nil, session), l.machine.Renew(p.id, session, timeoutMs))
			p.replies = append(p.replies, l.newBarrier(proto.Packet{Type: packet.Type, Zxid: noZxid, Data: answer}))
		}
		return r.Err()
	case proto.PacketRequest:
		frames = proto.AppendBytes(nil, frames)
	}
	for check := proto.NewReader(frames); check.Len() > 0; {
		if len(check.Bytes()) < proto.RequestHeaderBytes {
			r.Fail()
		}
	}
	if r.Err() == nil {
		l.machine.Prepare(p.id, session, packet.Auth, frames)
	}
	return r.Err()
}
