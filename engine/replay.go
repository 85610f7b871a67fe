package engine

import (
	"fmt"
	"iter"
	"slices"

	"github.com/paddock-zk/paddock/proto"
)

// Replay brings the loaded nodes forward by one transaction. It must be given every transaction above
// the start of the snapshot's range, in order, after the last section.
//
// Each stripe was copied at its own zxid, so the nodes are no tree until the end of the range: a child
// may lack its parent. Replay therefore splits a change into effects on single nodes, and applies each
// only above its own stripe's zxid. Every node then sees exactly the history that it lacks.
func (l *Loader) Replay(txn proto.Txn) error {
	if err := l.settle(); err != nil {
		return err
	}
	if err := l.replay(txn); err != nil {
		return fmt.Errorf("transaction %v: %w", txn.Zxid(), err)
	}
	l.tree.zxid.Store(int64(txn.Zxid()))
	return nil
}

// Prefetching yields a batch's transactions, and readies their nodes ahead of Replay.
func (l *Loader) Prefetching(batch proto.Batch) iter.Seq[proto.Txn] { return l.tree.Prefetching(batch) }

func (l *Loader) replay(txn proto.Txn) error {
	t, s := l.tree, &l.tree.txn
	failed, err := t.decode(txn)
	exact := s.header.Zxid > l.end
	if failed && exact {
		t.applyMigration(txn)
	}
	if failed || err != nil {
		return err
	}
	if s.header.Op == proto.OpCloseSession {
		if exact {
			s.addDeletes(slices.Values(t.OwnedPaths(s.header.Session)))
		} else if recorded, ok := l.closes[s.header.Zxid]; ok {
			s.addDeletes(recorded.All)
		} else {
			s.addDeletes(listedPaths(txn).All)
		}
	}
	for i := range s.changes {
		if c := &s.changes[i]; !l.replayChange(&s.header, c) {
			return misfit(c)
		}
	}
	if exact {
		return t.applySession(txn)
	}
	return nil
}

// replayChange reports whether the change fits the nodes that it applies to.
func (l *Loader) replayChange(h *proto.TxnHeader, c *proto.Change) bool {
	if len(c.Path) == 0 {
		return false
	}
	t, to := l.tree, l.tree.targetOf(c)
	if to.parent.path != nil && h.Zxid > l.stripeZxid[to.parent.stripe] {
		parent := t.find(to.parent)
		if parent == nil {
			return false
		}
		t.childChanged(to.parent, parent, h, c)
	}
	if h.Zxid <= l.stripeZxid[to.node.stripe] {
		return true
	}
	switch n := t.find(to.node); {
	case (n == nil) != c.Op.IsCreate():
		return false
	case c.Op.IsCreate():
		t.insertNode(to.node, h, c)
	case isDelete(c.Op):
		t.removeNode(to.node, n)
	case c.Op == proto.OpSetACL:
		t.replaceACL(to.node, n, c)
	case c.Op != proto.OpCheck:
		t.replaceData(to.node, n, h, c)
	}
	return true
}
