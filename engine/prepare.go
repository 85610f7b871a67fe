package engine

import (
	"encoding/binary"

	"github.com/paddock-zk/paddock/proto"
)

// Rules are the settings by which a leader judges requests.
type Rules struct {
	Auth          *Auth
	ExtendedTypes bool
	EnforceQuota  bool
	OnQuotaBreach func(QuotaBreach) // needed with EnforceQuota
	// MaxNeverUsedMs, if positive, is how long a container that never had a child stays.
	MaxNeverUsedMs int64
	// MaxTxnBytes bounds a transaction (D3). It must be at least twice the largest request, so that
	// only expanding "auth" ACLs and listing a session's ephemerals can reach it.
	MaxTxnBytes int
}

// A Request is a client's write.
type Request struct {
	Session proto.SessionID
	Cxid    int32
	Op      proto.Op
	Body    []byte
	Who     *Credentials
}

// A Preparer turns requests into transactions. It judges each against the tree as it will be once
// the transactions prepared before it are applied, so all of those must commit, in order. It belongs
// to the writer.
type Preparer struct {
	tree     *Tree
	rules    Rules
	pending  pendingNodes
	sessions pendingSessions

	migration flagChange // the last one prepared

	// The transaction being prepared.
	header proto.TxnHeader
	who    *Credentials
	room   int // bytes left for expanded ACLs
	write  proto.Write
	change proto.Change

	sequencePath, quotaPath []byte
}

// NewPreparer returns a Preparer for a tree that has no transaction in flight.
func NewPreparer(tree *Tree, rules Rules) *Preparer {
	return &Preparer{tree: tree, rules: rules, pending: newPendingNodes(), sessions: newPendingSessions()}
}

// IsWrite reports whether a client's request with this opcode becomes a transaction.
func IsWrite(op proto.Op) bool {
	switch op {
	case proto.OpSetData, proto.OpDelete, proto.OpMulti, proto.OpSetACL, proto.OpDeleteContainer,
		proto.OpReconfig, proto.OpCloseSession:
		return true
	}
	return op.IsCreate()
}

// WellFormed reports whether the body of a write can be decoded. One that cannot takes no zxid. A
// multi always passes, because in ZooKeeper a malformed one does take a zxid.
func WellFormed(op proto.Op, body []byte) bool {
	var w proto.Write
	r := proto.NewReader(body)
	switch op {
	case proto.OpCloseSession, proto.OpMulti:
	case proto.OpReconfig:
		_, _, _, _ = r.Bytes(), r.Bytes(), r.Bytes(), r.Int64()
	default:
		r.Write(op, &w)
	}
	return r.Err() == nil
}

// Prepare adds one transaction to batch: the request's effect, or the error that it meets.
func (p *Preparer) Prepare(batch *proto.Batch, zxid proto.Zxid, nowMs int64, req *Request) {
	p.begin(proto.TxnHeader{Session: req.Session, Cxid: req.Cxid, Zxid: zxid, TimeMs: nowMs, Op: req.Op})
	p.who, p.room = req.Who, p.rules.MaxTxnBytes-proto.TxnHeaderBytes-len(req.Body)*3/2
	r := proto.NewReader(req.Body)
	code := proto.MarshallingError
	switch req.Op {
	case proto.OpCloseSession:
		p.closeSession(batch)
		return
	case proto.OpMulti:
		if p.multi(batch, &r) {
			return
		}
	case proto.OpReconfig:
		code = proto.ReconfigDisabled
	default:
		if r.Write(req.Op, &p.write); r.Err() == nil {
			code = p.judge(&p.write)
		}
	}
	if code != proto.OK {
		p.change = proto.Change{Op: proto.OpError, Code: code}
	}
	p.emit(batch, p.change.Op, p.change.Append)
}

// Fail adds to batch the transaction that refuses a request with code, whatever the request holds.
func (p *Preparer) Fail(batch *proto.Batch, zxid proto.Zxid, nowMs int64, req *Request, code proto.Code) {
	p.begin(proto.TxnHeader{Session: req.Session, Cxid: req.Cxid, Zxid: zxid, TimeMs: nowMs})
	p.change = proto.Change{Op: proto.OpError, Code: code}
	p.emit(batch, p.change.Op, p.change.Append)
}

func (p *Preparer) begin(header proto.TxnHeader) {
	p.header = header
	applied := p.tree.Zxid()
	p.pending.retire(applied)
	p.sessions.retire(applied)
}

// emit adds the transaction being prepared to batch.
func (p *Preparer) emit(batch *proto.Batch, op proto.Op, appendBody func([]byte) []byte) {
	p.header.Op = op
	dst, start := proto.BeginFrame(batch.Bytes)
	batch.Bytes = proto.EndFrame(appendBody(p.header.Append(dst)), start)
	batch.Extend(p.header.Zxid)
}

// multi emits a transaction with a step for each step of the request: the changes before the first
// failure, that failure, then a placeholder for each step not tried. It returns false, having emitted
// nothing, if the request fails as a whole.
func (p *Preparer) multi(batch *proto.Batch, r *proto.Reader) bool {
	before, mark := *batch, p.pending.back
	failure := proto.OK
	p.emit(batch, proto.OpMulti, func(dst []byte) []byte {
		dst, countAt := proto.BeginFrame(dst)
		var steps uint32
		for ; r.WriteStep(&p.write); steps++ {
			if failure != proto.OK {
				p.change = proto.Change{Op: proto.OpError, Code: proto.RuntimeInconsistency}
			} else if failure = p.judge(asStep(&p.write)); failure != proto.OK {
				p.change = proto.Change{Op: proto.OpError, Code: failure}
			}
			dst = p.change.AppendStep(dst)
		}
		binary.BigEndian.PutUint32(dst[countAt:], steps)
		return dst
	})
	malformed := r.Err() != nil
	if malformed || failure != proto.OK {
		p.pending.undo(mark)
	}
	if malformed {
		*batch = before
	}
	return !malformed
}

// asStep applies the rule that within a multi the mode, not the opcode, decides a new node's type.
func asStep(w *proto.Write) *proto.Write {
	switch {
	case !w.Op.IsCreate() || w.Mode.HasTTL():
	case w.Mode == proto.ModeContainer:
		w.Op = proto.OpCreateContainer
	case w.Op == proto.OpCreateTTL:
		w.Op = proto.OpCreate
	}
	return w
}

// state returns the node at k as it will be when the transaction being prepared reaches it.
func (p *Preparer) state(k key) nodeState {
	if r := p.pending.find(k); r != nil {
		return r.nodeState
	}
	n := p.tree.find(k)
	if n == nil {
		return nodeState{}
	}
	return nodeState{
		exists: true, version: n.version, aversion: n.aversion, creates: n.creates,
		children: int32(p.tree.childCount(n)), dataBytes: int32(n.dataBytes()),
		session: n.session(), acl: p.tree.acls.get(n.acl),
	}
}

func (p *Preparer) record(k key, state *nodeState) uint64 {
	return p.pending.push(k, state, p.header.Zxid)
}

func (p *Preparer) recordDelete(k key) {
	parentKey := p.tree.key(proto.Parent(k.path))
	parent := p.state(parentKey)
	parent.children--
	p.record(parentKey, &parent)
	p.record(k, &nodeState{})
}
