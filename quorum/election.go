package quorum

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

const (
	// finalizeWait is how long a quorum waits for a better vote from a server that may be about to send
	// one. Safety rests on discovery, so the wait is skipped when nobody is left to wait for.
	finalizeWait   = 200 * time.Millisecond
	resendInterval = 200 * time.Millisecond
	// After failing to serve twice in a row, a server pauses before it votes again.
	minBackoff = 50 * time.Millisecond
	maxBackoff = 500 * time.Millisecond
	// waitingLogInterval is how often a server without a leader says whom it waits for.
	waitingLogInterval = 5 * time.Second

	nobody int64 = -1
)

// A ballot is what outlasts one election.
type ballot struct {
	round int64
	// state and vote are what this server tells whoever asks.
	state proto.PeerState
	vote  proto.Vote

	linked   map[int64]bool // has an election connection
	paddock  map[int64]bool
	watchers map[int64]bool // non-voters that are waiting for the outcome
	sawData  bool           // some voter has, or had, a history
	failures int            // elections since this server last served
	decided  bool           // this is not the first election
}

func newBallot() ballot {
	return ballot{linked: map[int64]bool{}, paddock: map[int64]bool{}, watchers: map[int64]bool{}}
}

// served switches to the new epoch, on which ZooKeeper servers that join later expect a quorum to agree.
func (b *ballot) served(epoch proto.Epoch) { b.vote.Epoch, b.failures = int64(epoch), 0 }

// An election finds a leader: by ZooKeeper's vote, or by learning of one that is established.
type election struct {
	*Node
	lost int64 // the leader that this server has just left

	drained, open bool
	openAt        time.Duration
	early         map[int64]proto.Notification // arrived before the election opened

	looking map[int64]proto.Vote         // from the voters that were looking in this round
	backing map[int64]int64              // whom each voter backs in this round, settled or not
	settled map[int64]proto.Notification // from the voters that have a leader, in any round

	decideAt, resendAt, logAt time.Duration // decideAt is zero without a quorum
}

// look ends the current role and begins an election.
func (n *Node) look(reason string) {
	e := &election{
		Node: n, lost: nobody, openAt: n.awake, logAt: n.awake + waitingLogInterval,
		early: map[int64]proto.Notification{}, settled: map[int64]proto.Notification{},
	}
	if f, ok := n.role.(*follower); ok {
		e.lost = f.leader
	}
	if n.ballot.failures++; n.ballot.failures > 2 {
		e.openAt += min(minBackoff<<min(n.ballot.failures-3, 8), maxBackoff)
	}
	n.cfg.Logger.Info("looking for a leader", "because", reason)
	n.become(e)
	n.ballot.state = proto.Looking
	n.disk.Drain(n.whenStored(func() { e.drained = true })) // Q2
}

// Notification takes in an election message.
func (n *Node) Notification(from int64, m proto.Notification) {
	n.ballot.paddock[from] = m.Paddock
	voter := n.cfg.Membership.Votes(from)
	if voter && (m.Vote.Epoch > 0 || m.Vote.Zxid > 0) {
		n.ballot.sawData = true
	}
	switch e, looking := n.role.(*election); {
	case looking && !voter:
		n.ballot.watchers[from] = true
	case looking && e.open:
		e.receive(from, m)
	case looking:
		e.early[from] = m
	case m.State == proto.Looking && n.votes():
		n.notify(from)
	}
	if f, ok := n.role.(*follower); ok && from == f.leader {
		f.leaderSaid(m)
	}
}

// ElectionLink reports that an election connection has opened or closed.
func (n *Node) ElectionLink(id int64, up bool) {
	e, looking := n.role.(*election)
	if up {
		n.ballot.linked[id] = true
		if looking && e.open && n.cfg.Membership.Votes(id) || !looking && n.votes() {
			n.notify(id)
		}
		return
	}
	delete(n.ballot.linked, id)
	delete(n.ballot.watchers, id)
	if looking {
		delete(e.settled, id)
		delete(e.early, id)
	}
}

func (n *Node) votes() bool { return n.cfg.Membership.Votes(n.cfg.ID) }

// trusted reports whether this server still holds all that it ever acknowledged.
func (n *Node) trusted() bool { return !n.diverged && (!n.blank() || n.initialize) }

func (n *Node) notify(to int64) {
	n.net.Notify(to, &proto.Notification{
		State: n.ballot.state, Vote: n.ballot.vote, Round: n.ballot.round,
		Config: n.config, Paddock: true,
	})
}

// otherVoters lists the voters but this server, in order of id.
func (n *Node) otherVoters() (ids []int64) {
	for _, m := range n.cfg.Membership.Members {
		if !m.Observer && m.ID != n.cfg.ID {
			ids = append(ids, m.ID)
		}
	}
	return ids
}

func (e *election) end() {}

func (e *election) tick() {
	if e.open && e.awake >= e.resendAt {
		e.broadcast()
	}
	if e.open && e.awake >= e.logAt {
		e.logAt = e.awake + waitingLogInterval
		if abstains(e.ballot.vote) && e.votes() && len(e.unheard()) == 0 {
			e.cfg.Logger.Error("no server has data, but this one has set its own aside, and will not begin an empty " +
				"history; see \"Using data that was set aside\" in docs/storage.md, or put a file named initialize in " +
				"dataDir and restart")
		} else if abstains(e.ballot.vote) && e.votes() {
			e.cfg.Logger.Warn("this server has no data that it can trust, so it votes only once it has heard every voter; "+
				"start them, or put a file named initialize in dataDir and restart, to accept losing what only they hold",
				"waitingFor", e.unheard())
		} else {
			e.cfg.Logger.Warn("there is no leader yet", "waitingFor", e.unheard())
		}
	}
}

func (e *election) unheard() []int64 {
	return slices.DeleteFunc(e.otherVoters(), func(id int64) bool {
		_, heard := e.looking[id]
		return heard
	})
}

func (e *election) flush() {
	if !e.open {
		if !e.drained || e.awake < e.openAt {
			return
		}
		e.open = true
		e.beginRound(e.ballot.round + 1)
		e.broadcast()
		for _, id := range slices.Sorted(maps.Keys(e.early)) {
			e.receive(id, e.early[id])
		}
	}
	if !e.joinEstablished() && e.won() {
		e.settle(e.ballot.vote, e.diverged)
	}
}

func (e *election) beginRound(round int64) {
	e.ballot.round, e.looking, e.backing = round, map[int64]proto.Vote{}, map[int64]int64{}
	e.ballot.vote, e.decideAt = e.choose(), 0
}

func (e *election) broadcast() {
	e.resendAt = e.awake + resendInterval
	for _, id := range e.otherVoters() {
		e.notify(id)
	}
}

func (e *election) receive(from int64, m proto.Notification) {
	if m.State != proto.Looking {
		e.settled[from] = m
		if m.Round == e.ballot.round {
			e.backing[from] = m.Vote.Leader
		}
		return
	}
	delete(e.settled, from)
	if !e.votes() {
		return
	}
	if m.Round < e.ballot.round {
		e.notify(from)
		return
	}
	newRound := m.Round > e.ballot.round
	if newRound {
		e.beginRound(m.Round)
	}
	_, known := e.looking[from]
	e.looking[from], e.backing[from] = m.Vote, m.Vote.Leader
	if abstains(m.Vote) {
		e.backing[from] = nobody
	}
	if vote := e.choose(); vote != e.ballot.vote || newRound {
		e.ballot.vote, e.decideAt = vote, 0
		e.broadcast()
	} else if !known {
		e.notify(from) // it may have been following when this server's vote arrived
	}
}

// abstains reports whether a vote is ZooKeeper's for "I have no database", which nobody tallies.
func abstains(v proto.Vote) bool { return v.Zxid < 0 }

// choose returns this server's vote: for the best candidate that it knows of in this round.
//
// A server that may have lost data cannot stand in for the copy that it once acknowledged. It votes
// only when it has heard every voter, so that the best of them is sure to hold everything, or while
// nobody has any data (Q5).
func (e *election) choose() proto.Vote {
	if !e.votes() {
		return proto.Vote{Leader: math.MinInt64, Zxid: math.MinInt64, Epoch: math.MinInt64}
	}
	abstention := proto.Vote{Leader: e.cfg.ID, Zxid: noZxid, Epoch: int64(noEpoch)}
	knowsOfData := !e.trusted() && (e.ballot.sawData || e.diverged || e.setAside)
	if knowsOfData && len(e.unheard()) > 0 {
		return abstention
	}
	best := abstention
	if !e.diverged {
		best.Zxid, best.Epoch = e.log.last, int64(e.epochs.Current)
	}
	for _, vote := range e.looking {
		if !abstains(vote) && e.beats(vote, best) {
			best = vote
		}
	}
	if knowsOfData && e.setAside && best.Zxid == 0 { // a wrong path on every server must not empty the tree
		return abstention
	}
	return best
}

// beats orders votes by epoch, then zxid, then id. A server without weight is no candidate.
func (e *election) beats(a, b proto.Vote) bool {
	aCounts, bCounts := e.cfg.Membership.Weight(a.Leader) > 0, e.cfg.Membership.Weight(b.Leader) > 0
	switch {
	case !aCounts || !bCounts:
		return aCounts
	case a.Epoch != b.Epoch:
		return a.Epoch > b.Epoch
	case a.Zxid != b.Zxid:
		return a.Zxid > b.Zxid
	}
	return a.Leader > b.Leader
}

// won reports whether a quorum backs this server's vote, and nobody better is likely to speak up.
func (e *election) won() bool {
	vote := e.ballot.vote
	if abstains(vote) || !e.cfg.Membership.IsQuorum(func(id int64) bool {
		leader, ok := e.backing[id]
		return id == e.cfg.ID || ok && leader == vote.Leader
	}) {
		e.decideAt = 0
		return false
	}
	if e.decideAt == 0 {
		e.decideAt = e.awake + finalizeWait
	}
	return e.awake >= e.decideAt || !slices.ContainsFunc(e.otherVoters(), func(id int64) bool {
		_, voted := e.backing[id]
		return !voted && (!e.ballot.decided || e.ballot.linked[id] && id != e.lost)
	})
}

// joinEstablished follows a server that says it leads, if a quorum would then be following it.
func (e *election) joinEstablished() bool {
	for _, leader := range e.otherVoters() {
		m, ok := e.settled[leader]
		if ok && m.State == proto.Leading && e.cfg.Membership.IsQuorum(func(id int64) bool {
			if id == e.cfg.ID {
				return e.trusted() && leader != e.lost
			}
			other, ok := e.settled[id]
			return ok && other.Vote.Leader == leader
		}) {
			e.ballot.round = m.Round
			e.settle(proto.Vote{Leader: leader, Zxid: m.Vote.Zxid, Epoch: m.Vote.Epoch}, !e.trusted())
			return true
		}
	}
	return false
}

func (e *election) settle(vote proto.Vote, guest bool) {
	n, b, callers := e.Node, &e.ballot, e.callers
	b.vote, b.decided, n.callers = vote, true, nil
	switch {
	case vote.Leader == n.cfg.ID:
		b.state = proto.Leading
		n.become(newLeader(n))
	case n.votes():
		b.state = proto.Following
		n.become(newFollower(n, vote.Leader, guest))
	default:
		b.state = proto.Observing
		n.become(newFollower(n, vote.Leader, guest))
	}
	n.cfg.Logger.Info("the election is over", "leader", vote.Leader, "state", b.state, "zxid", n.log.last)
	if n.votes() {
		for _, id := range slices.Sorted(maps.Keys(b.watchers)) {
			n.notify(id)
		}
		for _, id := range n.otherVoters() {
			if b.linked[id] && b.paddock[id] {
				n.notify(id)
			}
		}
	}
	clear(b.watchers)
	for _, c := range callers {
		n.Packet(c.link, &c.hello)
	}
}
