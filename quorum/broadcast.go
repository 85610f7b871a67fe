package quorum

import (
	"fmt"

	"github.com/paddock-zk/paddock/proto"
)

// A barrier is an answer that waits for two things (Q3): the commit of all that was proposed before
// the question, and proof that this server still led after it.
type barrier struct {
	zxid  proto.Zxid
	round int64
	reply proto.Packet
}

func (l *leader) newBarrier(reply proto.Packet) barrier {
	l.rounds.wanted = true
	return barrier{l.log.end(), l.rounds.last + 1, reply}
}

// passed reports whether a barrier may be answered. The commit of a later transaction is as good a
// proof as a heartbeat, so a barrier never holds up the commits behind it.
func (l *leader) passed(b *barrier) bool {
	return l.log.committed > b.zxid || l.log.committed == b.zxid && l.rounds.confirmed >= b.round
}

// broadcastTo sends proposals, commits and answers. An answer goes exactly between the commits before
// and after its question, since that is all that ZooKeeper matches it by.
func (l *leader) broadcastTo(p *learner) {
	for ; len(p.replies) > 0; p.replies = p.replies[1:] {
		b := &p.replies[0]
		if l.stream(p, min(b.zxid, l.log.committed)); !l.passed(b) || p.sent < b.zxid {
			return
		}
		p.link.Send(&b.reply)
	}
	l.stream(p, l.log.committed)
}

// stream sends proposals as far as the learner has room, and commits up to the given zxid.
func (l *leader) stream(p *learner, commit proto.Zxid) {
	limit := l.log.last
	switch {
	case p.paddock:
	case p.stage == catchingUp: // ZooKeeper fails on a proposal that is committed across NEWLEADER
		limit = l.settled()
	case p.observer:
		limit = commit
	}
	for p.sent < limit && l.hasRoom(p) {
		batch := l.nextFor(p, limit)
		if batch.Empty() {
			break
		}
		if p.paddock {
			p.link.Send(&proto.Packet{Type: proto.PacketProposals, Zxid: batch.Last, Data: batch.Bytes})
		} else {
			l.sendToZooKeeper(p, batch)
		}
		p.sent = batch.Last
		p.launch(flight{batch.Last, len(batch.Bytes)}, l.awake)
	}
	for commit = min(commit, p.sent); p.commitSent < commit; {
		if p.commitSent = l.successor(p.commitSent); p.paddock {
			p.commitSent = commit
		}
		p.link.Send(&proto.Packet{Type: proto.PacketCommit, Zxid: p.commitSent})
	}
}

func (l *leader) sendToZooKeeper(p *learner, batch proto.Batch) {
	packet := proto.Packet{Type: proto.PacketProposal}
	if p.observer && p.stage == upToDate {
		packet.Type = proto.PacketInform
	}
	for txn := range batch.All {
		packet.Zxid, packet.Data = txn.Zxid(), txn.AppendForZooKeeper(packet.Data[:0])
		p.link.Send(&packet)
		if p.stage == catchingUp {
			p.link.Send(&proto.Packet{Type: proto.PacketCommit, Zxid: packet.Zxid})
		}
	}
	if p.stage == catchingUp || p.observer {
		p.commitSent = batch.Last
	}
}

// nextFor returns the learner's next transactions up to limit, or none while they are being read.
func (l *leader) nextFor(p *learner, limit proto.Zxid) proto.Batch {
	if p.sent >= l.log.start {
		p.unread = nil
		next := l.log.after(p.sent)
		batch, _ := take(next, limit, l.cfg.Limits.BatchBytes)
		return batch
	}
	if len(p.unread) == 0 {
		l.readFor(p)
		return proto.Batch{}
	}
	batch, rest := take(p.unread[0], limit, l.cfg.Limits.BatchBytes)
	if p.unread[0] = rest; rest.Empty() {
		p.unread = p.unread[1:]
	}
	return batch
}

// take splits a batch after limit, or sooner if it is well beyond size.
func take(batch proto.Batch, limit proto.Zxid, size int) (head, rest proto.Batch) {
	if len(batch.Bytes) > 2*size {
		for txn := range batch.All {
			if size -= len(txn); size <= 0 {
				limit = min(limit, txn.Zxid())
				break
			}
		}
	}
	return batch.Split(limit)
}

func (l *leader) readFor(p *learner) {
	if p.reading {
		return
	}
	p.reading = true
	l.disk.Read(p.sent, func(r LogRange, err error) {
		if p.reading = false; err == nil && (r.Prev != p.sent || len(r.Batches) == 0) {
			err = fmt.Errorf("it does not continue from zxid %v", p.sent)
		}
		if p.unread = r.Batches; err != nil {
			l.drop(p, "this server cannot read its log for it: "+err.Error())
		}
	})
}
