package engine

import (
	"errors"
	"fmt"

	"github.com/paddock-zk/paddock/proto"
)

// ErrInconsistent reports a transaction or snapshot that cannot belong to this tree's history. The
// tree is unusable afterwards.
var ErrInconsistent = errors.New("history does not fit the tree")

// A Result is the reply to the request that a transaction came from.
type Result struct {
	Code proto.Code
	Body []byte // reused by the next ApplyAndAnswer
}

// txnScratch is the decoded form of the transaction being applied. Its slices are reused.
type txnScratch struct {
	header  proto.TxnHeader
	changes []proto.Change
	targets []target // one per change
	stripes []int
	event   []byte
}

// A target is the node that a change names, and its parent if the change concerns that too.
type target struct{ node, parent key }

// maxScratchChanges keeps one huge transaction from pinning its scratch space.
const maxScratchChanges = 4096

// Apply applies the next committed transaction. Only the writer may call it.
func (t *Tree) Apply(txn proto.Txn) error { return t.ApplyAndAnswer(txn, nil) }

// ApplyAndAnswer is Apply, and also fills in result unless that is nil.
func (t *Tree) ApplyAndAnswer(txn proto.Txn, result *Result) error {
	t.txnMu.Lock()
	err := t.applyLocked(txn, result)
	t.txnMu.Unlock()
	if err != nil {
		return fmt.Errorf("transaction %v: %w", txn.Zxid(), err)
	}
	return nil
}

func (t *Tree) applyLocked(txn proto.Txn, result *Result) error {
	s := &t.txn
	failed, err := t.decode(txn)
	if err != nil {
		return err
	}
	if result != nil {
		result.Code, result.Body = proto.OK, result.Body[:0]
	}
	if failed {
		s.answerFailure(result)
		t.applyMigration(txn)
		t.zxid.Store(int64(s.header.Zxid))
		return nil
	}
	if s.header.Op == proto.OpCloseSession {
		t.expandClose(txn)
		result = nil
	}

	s.targets, s.stripes = s.targets[:0], s.stripes[:0]
	for i := range s.changes {
		s.targets = append(s.targets, t.targetOf(&s.changes[i]))
		to := &s.targets[i]
		if s.stripes = append(s.stripes, to.node.stripe); to.parent.path != nil {
			s.stripes = append(s.stripes, to.parent.stripe)
		}
	}
	if len(s.stripes) > 1 {
		s.stripes = lockOrder(s.stripes)
	}
	for _, i := range s.stripes {
		t.stripes[i].mu.Lock()
	}
	for i := 0; i < len(s.changes) && err == nil; i++ {
		err = t.applyChange(&s.changes[i], &s.targets[i], result)
	}
	if err == nil {
		err = t.applySession(txn)
	}
	t.zxid.Store(int64(s.header.Zxid))
	for _, i := range s.stripes {
		t.stripes[i].mu.Unlock()
	}

	if result != nil && s.header.Op == proto.OpMulti {
		result.Body = proto.AppendStepsEnd(result.Body)
	}
	t.pins.collect(&t.memory)
	if len(s.changes) > maxScratchChanges {
		*s = txnScratch{}
	}
	return err
}

// decode fills the scratch space, and reports whether the transaction records a failed request.
func (t *Tree) decode(txn proto.Txn) (failed bool, err error) {
	s := &t.txn
	if s.header = txn.Header(); !s.header.Zxid.Follows(t.Zxid()) {
		return false, fmt.Errorf("%w: it cannot follow %v", ErrInconsistent, t.Zxid())
	}
	if s.changes, err = txn.AppendChanges(s.changes[:0]); err != nil {
		return false, err
	}
	for i := range s.changes {
		if s.changes[i].Op == proto.OpError {
			return true, nil
		}
		if path := s.changes[i].Path; len(path) == 0 || path[0] != '/' {
			return false, fmt.Errorf("%w: path %q", proto.ErrMalformed, path)
		}
	}
	return false, nil
}

func (s *txnScratch) answerFailure(result *Result) {
	if result == nil {
		return
	}
	if s.header.Op != proto.OpMulti {
		result.Code = s.changes[0].Code
		return
	}
	for i := range s.changes {
		if s.changes[i].Code == proto.SessionMoved { // a ZooKeeper leader blames a step for it
			result.Code, result.Body = proto.SessionMoved, result.Body[:0]
			return
		}
		result.Body = proto.AppendStepError(result.Body, s.changes[i].Code)
	}
	result.Body = proto.AppendStepsEnd(result.Body)
}

func isDelete(op proto.Op) bool { return op == proto.OpDelete || op == proto.OpDeleteContainer }

func (t *Tree) targetOf(c *proto.Change) target {
	to := target{node: t.key(c.Path)}
	if c.Op.IsCreate() || isDelete(c.Op) {
		to.parent = t.key(proto.Parent(c.Path))
	}
	return to
}

func misfit(c *proto.Change) error { return fmt.Errorf("%w: %v of %q", ErrInconsistent, c.Op, c.Path) }

func (t *Tree) applyChange(c *proto.Change, to *target, result *Result) error {
	h := &t.txn.header
	n := t.find(to.node)
	if (n == nil) != c.Op.IsCreate() {
		return misfit(c)
	}
	switch {
	case c.Op.IsCreate():
		parent := t.find(to.parent)
		if parent == nil || parent.lifetime == ephemeral || c.Ephemeral && !t.sessionOpen(h.Session) {
			return misfit(c)
		}
		n = t.insertNode(to.node, h, c)
		t.reapable.remove(parent)
		t.childChanged(to.parent, parent, h, c)
		t.linkChild(parent, n)
		t.reapable.add(n)
		t.notify(to.node, n, proto.EventCreated, h.Zxid)
		t.notify(to.parent, parent, proto.EventChildrenChanged, h.Zxid)
	case isDelete(c.Op):
		if n.children != 0 || reserved(c.Path) {
			return misfit(c)
		}
		parent := t.find(to.parent)
		t.notify(to.node, n, proto.EventDeleted, h.Zxid)
		t.notify(to.parent, parent, proto.EventChildrenChanged, h.Zxid)
		t.reapable.remove(n)
		t.unlinkChild(parent, n)
		t.childChanged(to.parent, parent, h, c)
		t.reapable.add(parent)
		t.removeNode(to.node, n)
	case c.Op == proto.OpSetACL:
		t.replaceACL(to.node, n, c)
	case c.Op != proto.OpCheck:
		t.reapable.remove(n)
		t.addUsage(n.siblings, usage{bytes: int64(len(c.Data) - n.dataBytes())})
		t.replaceData(to.node, n, h, c)
		t.reapable.add(n)
		t.notify(to.node, n, proto.EventDataChanged, h.Zxid)
	}
	if result != nil {
		result.Body = t.appendChangeResult(result.Body, c, n)
	}
	return nil
}

func (t *Tree) appendChangeResult(dst []byte, c *proto.Change, n *node) []byte {
	op := c.Op
	if op.IsCreate() && op != proto.OpCreate {
		op = proto.OpCreate2
	}
	if t.txn.header.Op == proto.OpMulti {
		dst = proto.AppendStepResult(dst, op)
	}
	switch op {
	case proto.OpCreate:
		return proto.AppendBytes(dst, c.Path)
	case proto.OpCreate2:
		return t.appendStat(proto.AppendBytes(dst, c.Path), n)
	case proto.OpSetData, proto.OpSetACL:
		return t.appendStat(dst, n)
	}
	return dst
}
