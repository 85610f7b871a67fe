package quorum

import (
	"errors"
	"slices"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

// A learnerStage is how far a leader has brought one learner.
type learnerStage uint8

const (
	introduced     learnerStage = iota
	told                        // of the epoch
	promised                    // to follow no earlier one
	seeking                     // the leader is finding out what it lacks
	awaitingExport              // its turn for a snapshot in ZooKeeper's format
	copying                     // a snapshot
	catchingUp                  // on the log
	installing                  // NEWLEADER is sent
	synced                      // and acknowledged
	upToDate                    // it serves clients
)

// A learner is a follower or observer, as its leader sees it.
//
// The leader keeps no queue for it, only a place in the history. A learner that is slow, or was away,
// is fed from that place as fast as it acknowledges, from memory if it is close and from the log if not.
// So it costs at most one window and one read of the log, and delays nobody.
type learner struct {
	hello
	link            Link
	voter, observer bool
	accepted        proto.Epoch
	stage           learnerStage

	sent, commitSent, acked proto.Zxid
	syncedThrough           proto.Zxid // what NEWLEADER covered

	copy    Copy
	unread  []proto.Batch // from the log, continuing after sent
	reading bool          // the disk is working for this learner

	flights        []flight // sent and not acknowledged, oldest first
	flightBytes    int
	replies        []barrier
	pulse          pulse
	progressAt     time.Duration
	round          int64         // the last heartbeat that it answered
	stamp, stampAt time.Duration // when it last reported its sessions, by its clock and by this one
}

// A flight is a run of proposals, or with zxid 0 a piece of a snapshot.
type flight struct {
	zxid  proto.Zxid
	bytes int
}

// founds reports whether the learner counts toward establishing a leader.
func (p *learner) founds() bool { return p.voter && !p.guest }

// acknowledges reports whether the learner answers what it is sent now.
func (p *learner) acknowledges() bool { return p.paddock || p.stage == upToDate && !p.observer }

func (p *learner) launch(f flight, awake time.Duration) {
	if len(p.flights) == 0 {
		p.progressAt = awake
	}
	if p.acknowledges() {
		p.flights, p.flightBytes = append(p.flights, f), p.flightBytes+f.bytes
	}
}

func (p *learner) land(awake time.Duration) {
	p.flights, p.flightBytes, p.progressAt = p.flights[1:], p.flightBytes-p.flights[0].bytes, awake
}

func (p *learner) release(n *Node) {
	n.hangUp(p.link)
	if p.copy != nil {
		p.copy.Close()
		p.copy = nil
	}
}

func (l *leader) learnerOn(link Link) *learner {
	for _, p := range l.learners {
		if p.link == link {
			return p
		}
	}
	return nil
}

func (l *leader) learnerWithID(id int64) *learner {
	for _, p := range l.learners {
		if p.id == id {
			return p
		}
	}
	return nil
}

// attached reports whether a job begun for p still has a use.
func (l *leader) attached(p *learner) bool { return slices.Contains(l.learners, p) }

func (l *leader) drop(p *learner, reason string) {
	if i := slices.Index(l.learners, p); i >= 0 {
		l.cfg.Logger.Warn("lost a learner", "server", p.id, "because", reason)
		l.learners = slices.Delete(l.learners, i, i+1)
		p.release(l.Node)
		if l.serving {
			l.machine.Lost(p.id)
		}
	}
}

func (l *leader) hasRoom(p *learner) bool {
	return max(p.flightBytes, p.link.Buffered()) < l.cfg.Limits.WindowBytes
}

// checkAlive limits silence and lack of progress, but never the total time of a sync.
func (l *leader) checkAlive(p *learner) error {
	if p.reading {
		p.progressAt = l.awake
	}
	silent, stuck := p.pulse.silence(p.link, l.awake), l.awake-p.progressAt
	switch {
	case p.paddock && silent > l.cfg.FailoverTimeout:
		return errors.New("it has been silent for paddock.failoverTimeout")
	case p.stage == upToDate && silent > l.cfg.SyncLimit && !p.paddock:
		return errors.New("it has been silent for syncLimit")
	case p.stage == upToDate && len(p.flights) > 0 && stuck > l.cfg.SyncLimit:
		return errors.New("it has acknowledged nothing for syncLimit")
	case p.stage < upToDate && !p.paddock && min(silent, stuck) > l.cfg.InitLimit:
		return errors.New("its sync has made no progress for initLimit")
	}
	return nil
}

func (l *leader) acknowledged(p *learner, zxid proto.Zxid) error {
	if zxid == proto.MakeZxid(l.epoch, 0) {
		if p.stage == installing { // ZooKeeper repeats it after UPTODATE
			p.stage, p.acked = synced, p.syncedThrough
		}
		zxid = p.syncedThrough
	}
	if zxid > p.sent {
		return errors.New("it acknowledged zxid " + zxid.String() + ", which it was not sent")
	}
	p.acked = max(p.acked, zxid)
	for len(p.flights) > 0 && p.flights[0].zxid != 0 && p.flights[0].zxid <= zxid {
		p.land(l.awake)
	}
	return nil
}
