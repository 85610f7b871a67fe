package quorum

import (
	"time"

	"github.com/paddock-zk/paddock/proto"
)

// Heartbeats go out in numbered rounds, at every tick and whenever a sync is waiting. They show that
// the leader is alive, confirm that it still leads (Q3), collect the sessions that learners have heard
// from, and give learners their lease on those sessions (Q6).
//
//	leader    the learner's stamp int64 | lag int64, or -1 | the zxid to take a digest at int64
//	learner   stamp int64 | digest's zxid int64 | digest int64 | has touches bool | touches
//
// A stamp is the learner's own clock when it reported its sessions. The lag is how long before that
// report arrived a quorum was last known to follow, and usually zero. So stamp minus lag is a time,
// on the learner's clock, at which its sessions were known to a leader that nobody had replaced. No
// clocks are compared, and a delayed packet only shortens the lease.
//
// ZooKeeper learners get a PING with the round for its zxid, which they echo.

type rounds struct {
	last, confirmed int64
	sentAt          []time.Duration // of each round above confirmed
	confirmedAt     time.Duration   // a quorum still followed at this time
	wanted          bool
}

const noLease time.Duration = -1

func (l *leader) beat() {
	r := &l.rounds
	r.last, r.sentAt, r.wanted = r.last+1, append(r.sentAt, l.now), false
	for _, p := range l.learners {
		if p.paddock {
			l.sendHeartbeat(p)
		} else if p.stage == upToDate {
			p.link.Send(&proto.Packet{Type: proto.PacketPing, Zxid: proto.Zxid(r.last)})
		}
	}
}

func (l *leader) sendHeartbeat(p *learner) {
	lag := noLease
	if l.serving && p.stampAt > 0 {
		lag = max(p.stampAt-l.rounds.confirmedAt, 0)
	}
	data := proto.AppendInt64(proto.AppendInt64(proto.AppendInt64(nil, p.stamp), lag), l.check.zxid)
	p.link.Send(&proto.Packet{Type: proto.PacketHeartbeat, Zxid: proto.Zxid(l.rounds.last), Data: data})
}

// confirm notes the rounds that a quorum has answered, and starts one for the syncs that wait. Only
// one such round is out at a time, so any number of syncs share it.
func (l *leader) confirm() {
	r := &l.rounds
	for {
		if r.confirmed < r.last {
			if agreed := l.agreed(r.last, func(p *learner) int64 { return p.round }); agreed > r.confirmed {
				r.confirmedAt = max(r.confirmedAt, r.sentAt[agreed-r.confirmed-1])
				r.sentAt, r.confirmed = r.sentAt[agreed-r.confirmed:], agreed
				if l.serving && l.cfg.Membership != nil {
					l.machine.Contact(r.confirmedAt)
				}
			}
		}
		if !r.wanted || r.confirmed < r.last {
			return
		}
		l.beat()
	}
}

// answered takes in a learner's answer to a heartbeat.
func (l *leader) answered(p *learner, packet *proto.Packet) error {
	r := proto.NewReader(packet.Data)
	hasTouches := true
	if p.paddock {
		stamp, digestZxid, digest := time.Duration(r.Int64()), proto.Zxid(r.Int64()), uint64(r.Int64())
		if hasTouches = r.Bool(); hasTouches {
			p.stamp, p.stampAt = stamp, l.now
		}
		defer l.compare(p.id, digestZxid, digest)
	}
	if r.Err() != nil || int64(packet.Zxid) > l.rounds.last {
		return unexpected(packet)
	}
	p.round = max(p.round, int64(packet.Zxid))
	if hasTouches && l.serving {
		l.machine.Touch(p.id, r.Rest())
	}
	return nil
}

// heartbeat answers a Paddock leader's heartbeat.
func (f *follower) heartbeat(packet *proto.Packet) error {
	r := proto.NewReader(packet.Data)
	stamp, lag, checkAt := time.Duration(r.Int64()), time.Duration(r.Int64()), proto.Zxid(r.Int64())
	if r.Err() != nil {
		return unexpected(packet)
	}
	if lag != noLease {
		f.machine.Contact(stamp - lag)
	}
	f.checkDigestAt(checkAt)
	data := proto.AppendInt64(proto.AppendInt64(nil, f.now), f.check.takenAt())
	// Syncs can cause thousands of rounds a second, too many to look at every connection for each.
	report := f.now >= f.reportAt
	if data = proto.AppendBool(proto.AppendInt64(data, int64(f.check.digest)), report); report {
		f.reportAt = f.now + f.cfg.TickInterval/2
		data = f.machine.AppendTouches(data)
	}
	f.send(proto.PacketHeartbeat, packet.Zxid, data)
	return nil
}

// ping answers a ZooKeeper leader, whose PING is the only sign that it has a quorum.
func (f *follower) ping(packet *proto.Packet) {
	if f.stage >= following { // before that, it takes anything but the ACK of NEWLEADER for an error
		f.machine.Contact(f.now)
		f.send(proto.PacketPing, packet.Zxid, f.machine.AppendTouches([]byte{}))
	}
}
