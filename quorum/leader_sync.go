package quorum

import (
	"errors"
	"fmt"

	"github.com/paddock-zk/paddock/proto"
)

// teach sends a learner whatever it is ready for.
func (l *leader) teach(p *learner) {
	if p.stage == introduced && l.phase >= discovering && (p.founds() || l.established()) {
		l.tellEpoch(p)
	}
	if p.stage == promised && l.phase >= syncing {
		l.seek(p)
	}
	if p.stage == awaitingExport && !l.exporting {
		l.openCopy(p)
	}
	if p.stage == copying {
		l.sendCopy(p)
	}
	if p.stage == catchingUp {
		if l.stream(p, l.log.committed); p.sent >= l.settled() && l.attached(p) {
			p.stage, p.syncedThrough = installing, p.sent
			p.link.Send(&proto.Packet{Type: proto.PacketNewLeader, Zxid: proto.MakeZxid(l.epoch, 0), Data: []byte(l.config)})
		}
	}
	// ZooKeeper applies all that it holds when told that it is up to date, and logs no proposal until then.
	if p.stage == synced && !p.paddock && l.established() && p.syncedThrough <= l.settled() {
		l.declareUpToDate(p)
	}
	if p.stage == upToDate || p.stage == synced && p.paddock {
		l.broadcastTo(p)
	}
	if p.stage == synced && p.paddock && l.serving {
		l.sendHeartbeat(p) // so that it can answer its clients at once (Q6)
		l.declareUpToDate(p)
	}
}

// settled returns the end of what every learner must hold: the log at the election, and all committed since.
func (l *leader) settled() proto.Zxid { return max(l.base, l.log.committed) }

func (l *leader) declareUpToDate(p *learner) {
	p.stage, p.pulse.at = upToDate, l.awake
	p.link.Send(&proto.Packet{Type: proto.PacketUpToDate, Zxid: noZxid})
	l.cfg.Logger.Info("a learner is up to date", "server", p.id, "zxid", p.syncedThrough)
}

func (l *leader) tellEpoch(p *learner) {
	switch {
	case p.accepted <= l.epoch:
		p.stage = told
		p.link.Send(&proto.Packet{
			Type: proto.PacketLeaderInfo, Zxid: proto.MakeZxid(l.epoch, 0), Data: encodeLeaderInfo(l.history),
		})
	case p.voter: // it promised a candidate that failed, and could never join this epoch
		l.epochFloor = max(l.epochFloor, p.accepted)
		l.look(fmt.Sprintf("server %d has accepted the later epoch %d", p.id, p.accepted))
	default:
		l.drop(p, fmt.Sprintf("it has accepted the later epoch %d", p.accepted))
	}
}

// seek finds where a learner's log leaves this history.
func (l *leader) seek(p *learner) {
	p.stage = seeking
	switch {
	case p.wantsCopy, p.last == 0 && l.log.last > 0:
		l.openCopy(p)
	case p.last >= l.log.start:
		l.chooseSync(p, LogRange{Prev: l.log.floor(p.last)})
	default:
		p.reading = true
		l.disk.Read(p.last, func(r LogRange, err error) {
			switch p.reading = false; {
			case !l.attached(p):
			case err == nil:
				l.chooseSync(p, r)
			default:
				if !errors.Is(err, ErrPurged) {
					l.cfg.Logger.Error("cannot read the log for a learner; sending a snapshot instead", "cause", err)
				}
				l.openCopy(p)
			}
		})
	}
}

// chooseSync picks DIFF, TRUNC or a copy.
func (l *leader) chooseSync(p *learner, r LogRange) {
	kind := proto.PacketDiff
	switch {
	case r.BehindBytes > l.diffLimit(p):
		kind = proto.PacketSnap
	case r.Prev == p.last:
	case p.paddock:
		if kind = proto.PacketTrunc; r.Prev.Epoch() != p.last.Epoch() {
			kind = proto.PacketSnap
		}
	case p.last.Counter() == 0: // the start of an epoch that ZooKeeper led or synced in
	case p.last > l.settled():
		kind = proto.PacketTrunc
	default:
		// ZooKeeper may hold the stray transactions in a snapshot, which TRUNC would not undo.
		kind = proto.PacketSnap
	}
	if kind == proto.PacketSnap {
		l.openCopy(p)
		return
	}
	p.unread = r.Batches
	l.beginSync(p, kind, r.Prev, catchingUp)
}

// diffLimit returns the most log worth sending. ZooKeeper holds all of a DIFF in memory.
func (l *leader) diffLimit(p *learner) int64 {
	if p.paddock {
		return max(l.cfg.Limits.DiffBytes, l.machine.Bytes())
	}
	return l.cfg.Limits.DiffBytes
}

func (l *leader) beginSync(p *learner, kind proto.PacketType, from proto.Zxid, stage learnerStage) {
	l.cfg.Logger.Info("syncing a learner", "server", p.id, "by", kind, "itsZxid", p.last, "from", from)
	p.stage, p.sent, p.progressAt = stage, from, l.awake
	if !p.paddock {
		p.commitSent = from // it takes all that it has for committed
	}
	p.link.Send(&proto.Packet{Type: kind, Zxid: from})
}

func (l *leader) openCopy(p *learner) {
	kind := proto.PacketSnap
	opened := func(c Copy, err error) {
		switch p.reading = false; {
		case err != nil:
			l.drop(p, "this server cannot read a snapshot for it: "+err.Error())
		case !l.attached(p):
			c.Close()
		default:
			start := c.Start()
			p.copy = c
			l.beginSync(p, kind, start, copying)
		}
	}
	if p.reading = true; p.paddock {
		kind = proto.PacketCopy
		l.disk.OpenCopy(opened)
		return
	}
	// Each export is a second tree in memory, so there is one at a time.
	if p.stage = awaitingExport; l.exporting {
		return
	}
	p.stage, l.exporting = seeking, true
	l.disk.Export(max(l.base, l.log.applied), func(c Copy, err error) {
		l.exporting = err == nil
		opened(export{c, l.Node}, err)
	})
}

// An export is a Copy for ZooKeeper, whose end lets the next one begin.
type export struct {
	Copy
	node *Node
}

func (e export) Close() {
	e.node.exporting = false
	e.Copy.Close()
}

func (l *leader) sendCopy(p *learner) {
	if p.reading || !l.hasRoom(p) {
		return
	}
	p.reading = true
	p.copy.Next(l.cfg.Limits.BatchBytes, func(data []byte, err error) {
		switch p.reading = false; {
		case !l.attached(p):
		case err != nil:
			l.drop(p, "this server cannot read a snapshot for it: "+err.Error())
		case len(data) == 0:
			p.copy.Close()
			p.copy, p.stage = nil, catchingUp
		case p.paddock:
			p.link.Send(&proto.Packet{Type: proto.PacketCopyData, Data: data})
			p.launch(flight{bytes: len(data)}, l.awake)
		default:
			p.link.SendRaw(data)
			p.launch(flight{bytes: len(data)}, l.awake)
		}
	})
}
