package quorum

import (
	"fmt"

	"github.com/paddock-zk/paddock/proto"
)

// A sync must never leave a server with less than it acknowledged, wherever it is interrupted (D5).
//
// DIFF and TRUNC get that from their order. Nothing is cut until a transaction, or the end of the
// sync, shows that the leader's history differs, and what differs from the history of a leader that a
// quorum has promised to follow was never committed. Transactions come next, and the epoch last.
// A copy is collected beside the old data and replaces it in one step.

type followerSync struct {
	replacing bool // a copy or an image is going to replace the log and the tree
	staged    bool // the disk is collecting it

	// A ZooKeeper leader's snapshot is exact only after the commits that follow it.
	image       Image
	imageZxid   proto.Zxid
	uncommitted []proto.Txn
}

func (f *follower) enterSync(kind proto.PacketType, from proto.Zxid) {
	f.cfg.Logger.Info("syncing with the leader", "server", f.leader, "by", kind, "ownZxid", f.log.last, "from", from)
	f.stage, f.matched, f.acked = receivingSync, from, from
	if !f.paddock {
		f.commit = from // ZooKeeper sends no COMMIT for what a learner already has
	}
}

func (f *follower) beginSync(p *proto.Packet) error {
	switch t := p.Type; {
	case t == proto.PacketCopy && p.Zxid >= 0:
		f.enterSync(t, p.Zxid)
		f.stageCopy(p.Zxid)
	case t == proto.PacketDiff && f.wantsCopy() && !f.paddock: // from zxid 0, as it was told
		f.enterSync(t, 0)
		f.stageCopy(0)
	case f.wantsCopy():
		return unexpected(p)
	case t == proto.PacketDiff:
		f.enterSync(t, f.log.last)
	case t != proto.PacketTrunc:
		return unexpected(p)
	// ZooKeeper may truncate below what it has committed, and then sends the same transactions again.
	// Whether they are the same is known only if all that this server applied was committed.
	case p.Zxid < f.log.applied && f.log.committed < f.log.applied,
		p.Zxid >= f.log.applied && f.log.floor(p.Zxid) != p.Zxid:
		f.needsCopy = true
		return fmt.Errorf("this server's log cannot be cut back to zxid %v, so it will ask for a copy", p.Zxid)
	default:
		f.enterSync(t, p.Zxid)
	}
	return nil
}

func (f *follower) stageCopy(start proto.Zxid) {
	f.sync.replacing, f.sync.staged = true, true
	f.disk.BeginCopy(start)
}

func (f *follower) beginImage(zxid proto.Zxid, image Image) error {
	if f.stage != awaitingSync || zxid < 0 {
		return unexpected(&proto.Packet{Type: proto.PacketSnap, Zxid: zxid})
	}
	f.enterSync(proto.PacketSnap, zxid)
	f.sync = followerSync{replacing: true, image: image, imageZxid: zxid}
	return nil
}

func (f *follower) acceptFromZooKeeper(p *proto.Packet) error {
	txn, err := proto.TxnFromZooKeeper(p.Data)
	if err != nil || txn.Zxid() != p.Zxid {
		return fmt.Errorf("malformed %v packet at zxid %v", p.Type, p.Zxid)
	}
	switch {
	case f.sync.image != nil:
		if p.Zxid > f.matched { // it may also send what the image already holds
			if err := f.advance(p.Zxid, p.Zxid); err != nil {
				return err
			}
		}
		f.sync.uncommitted = append(f.sync.uncommitted, txn)
	case !f.sync.replacing && f.matched == f.log.end(): // the usual case: many packets, one batch
		if err := f.advance(p.Zxid, p.Zxid); err != nil {
			return err
		}
		f.log.open.Add(txn)
	default:
		var batch proto.Batch
		batch.Add(txn)
		if err := f.accept(batch); err != nil {
			return err
		}
	}
	if p.Type == proto.PacketInform {
		return f.committed(p.Zxid)
	}
	if f.votes() {
		f.toAck = append(f.toAck, p.Zxid)
	}
	return nil
}

// advance checks that the leader's next transactions leave no gap.
func (f *follower) advance(first, last proto.Zxid) error {
	if !first.Follows(f.matched) || last.Epoch() > f.epoch {
		f.needsCopy = f.stage == receivingSync
		return fmt.Errorf("it sent zxid %v after %v", first, f.matched)
	}
	f.matched = last
	return nil
}

// accept logs the leader's next transactions, unless the log has them.
func (f *follower) accept(batch proto.Batch) error {
	shared := f.matched
	if err := f.advance(batch.First, batch.Last); err != nil {
		return err
	}
	if f.sync.replacing {
		f.disk.AppendCopy(batch, min(f.trustedCommit(), f.matched), f.whenStored(func() {
			if f.paddock && f.stage == receivingSync {
				f.send(proto.PacketAck, batch.Last, nil) // only makes room: it counts from NEWLEADER on
			}
		}))
		return nil
	}
	if shared < f.log.last {
		for txn := range batch.All {
			if zxid := txn.Zxid(); zxid > f.log.applied && f.log.floor(zxid) != zxid {
				break
			}
			shared = txn.Zxid()
		}
		if _, batch = batch.Split(shared); batch.Empty() {
			return nil
		}
		if err := f.cutAfter(shared); err != nil {
			return err
		}
	}
	f.persist(batch)
	return nil
}

func (f *follower) trustedCommit() proto.Zxid {
	if f.paddock {
		return f.commit
	}
	return 0
}

func (f *follower) cutAfter(last proto.Zxid) error {
	switch {
	case last < f.log.committed:
		return f.wouldLose(last)
	case last < f.log.last:
		f.cfg.Logger.Info("dropping transactions that were never committed", "after", last, "through", f.log.last)
		f.log.cut(last)
		f.disk.Cut(last)
	}
	return nil
}

func (f *follower) wouldLose(last proto.Zxid) error {
	// A ZooKeeper snapshot may be named for the start of its epoch. A leader with the very same transactions
	// is below that zxid until it is established, and above it at the next try.
	if f.log.committed.Counter() == 0 {
		return fmt.Errorf("it has not yet passed zxid %v", f.log.committed)
	}
	return fmt.Errorf("leader %d has this history only through zxid %v, but it was committed through %v: %w",
		f.leader, last, f.log.committed, ErrForeignHistory)
}

func (f *follower) committed(zxid proto.Zxid) error {
	f.commit = max(f.commit, zxid)
	if f.stage == receivingSync { // what comes with its COMMIT gets no ACK
		for len(f.toAck) > 0 && f.toAck[0] <= zxid {
			f.toAck = f.toAck[1:]
		}
	}
	s := &f.sync
	for ; len(s.uncommitted) > 0 && s.uncommitted[0].Zxid() <= zxid; s.uncommitted = s.uncommitted[1:] {
		if err := s.image.Replay(s.uncommitted[0]); err != nil {
			return err
		}
		s.imageZxid = max(s.imageZxid, s.uncommitted[0].Zxid())
	}
	return nil
}

// storeSync makes the history durable, then the epoch, and only then acknowledges NEWLEADER.
func (f *follower) storeSync() error {
	f.stage = storingSync
	epochs := proto.Epochs{Accepted: f.epoch, Current: f.epoch, History: f.history}
	if f.sync.replacing {
		return f.installCopy(epochs)
	}
	f.seal()
	if err := f.cutAfter(f.matched); err != nil {
		return err
	}
	f.saveEpochs(epochs, f.syncStored)
	return nil
}

func (f *follower) installCopy(epochs proto.Epochs) error {
	if f.matched < f.log.committed {
		return f.wouldLose(f.matched)
	}
	if s := &f.sync; s.image != nil {
		if err := f.committed(s.imageZxid); err != nil {
			return err
		}
		f.disk.BeginCopy(s.imageZxid)
		f.disk.SaveImage(s.image, s.imageZxid)
		var tail proto.Batch
		for _, txn := range s.uncommitted {
			tail.Add(txn)
		}
		if !tail.Empty() {
			f.disk.AppendCopy(tail, 0, func() {})
		}
	}
	// Loading a large tree is progress, however long it takes, so it is not timed as the disk's other jobs are.
	f.sync = followerSync{replacing: true}
	keepOld := f.diverged || f.log.last > 0 && f.history != f.epochs.History
	f.disk.InstallCopy(epochs, keepOld, func(state State, err error) {
		if err != nil {
			f.leave(fmt.Errorf("its copy is unusable: %w", err))
			return
		}
		f.adopt(state) // even if this role has ended: the data is replaced
		f.diverged, f.needsCopy, f.sync.replacing = false, false, false
		if f.role == f {
			f.syncStored()
		}
	})
	return nil
}

func (f *follower) syncStored() {
	f.stage, f.acked = following, f.matched
	f.send(proto.PacketAck, proto.MakeZxid(f.epoch, 0), nil)
	held := f.held
	f.held, f.heldBytes = nil, 0
	for i := range held {
		f.Packet(f.link, &held[i])
	}
}
