package proto

import "encoding/binary"

// TxnHeaderBytes is the encoded size of a TxnHeader.
const TxnHeaderBytes = 32

// A TxnHeader begins every transaction.
type TxnHeader struct {
	Session SessionID
	Cxid    int32
	Zxid    Zxid
	TimeMs  int64
	Op      Op
}

// Append appends the header.
func (h *TxnHeader) Append(dst []byte) []byte {
	dst = AppendInt32(AppendInt64(dst, h.Session), h.Cxid)
	return AppendInt32(AppendInt64(AppendInt64(dst, h.Zxid), h.TimeMs), h.Op)
}

// A Txn is one transaction in ZooKeeper's encoding, at least TxnHeaderBytes long. It holds results,
// not requests: final paths, expanded ACLs and new versions. The body after the header is
//
//	multi           a vector of (op int32, body buffer), each body a Change
//	createSession   timeout in ms int32, then Paddock's trailer, if any: the 16-byte password
//	closeSession    a vector of the ephemeral paths, empty if they would not fit
//	any other       a Change
type Txn []byte

// NoOp returns a transaction that changes nothing, on either kind of server: an error of no session.
func NoOp(zxid Zxid, timeMs int64) Txn {
	return AppendInt32((&TxnHeader{Zxid: zxid, TimeMs: timeMs, Op: OpError}).Append(nil), SystemError)
}

// Header decodes the header.
func (t Txn) Header() TxnHeader {
	b := (*[TxnHeaderBytes]byte)(t)
	return TxnHeader{
		Session: SessionID(binary.BigEndian.Uint64(b[0:])),
		Cxid:    int32(binary.BigEndian.Uint32(b[8:])),
		Zxid:    Zxid(binary.BigEndian.Uint64(b[12:])),
		TimeMs:  int64(binary.BigEndian.Uint64(b[20:])),
		Op:      Op(binary.BigEndian.Uint32(b[28:])),
	}
}

// Zxid returns the transaction's zxid.
func (t Txn) Zxid() Zxid { return Zxid(binary.BigEndian.Uint64(t[12:])) }

// Body returns what follows the header.
func (t Txn) Body() []byte { return t[TxnHeaderBytes:] }

// AppendChanges decodes what the transaction does to nodes: one Change, a multi's steps, or nothing
// for a session's opening or close.
func (t Txn) AppendChanges(dst []Change) ([]Change, error) {
	r := NewReader(t.Body())
	switch op := t.Header().Op; op {
	case OpCreateSession, OpCloseSession:
	case OpMulti:
		for n := r.Int32(); n > 0 && !r.failed; n-- {
			op := Op(r.Int32())
			step := NewReader(r.Bytes())
			dst = append(dst, Change{})
			if step.Change(op, &dst[len(dst)-1]); step.failed {
				r.Fail()
			}
		}
	default:
		dst = append(dst, Change{})
		r.Change(op, &dst[len(dst)-1])
	}
	return dst, r.Err()
}

// A Change is what a transaction does to one node, or the error that it records.
//
//	create, create2           path, data, ACL, ephemeral, the parent's new cversion
//	createContainer           path, data, ACL, the parent's new cversion
//	createTTL                 path, data, ACL, the parent's new cversion, ttl
//	delete, deleteContainer   path
//	setData, reconfig         path, data, new version
//	setACL                    path, ACL, new aversion
//	check                     path, version
//	error                     code
type Change struct {
	Op        Op
	Version   int32 // for a create, the parent's cversion
	Code      Code
	Ephemeral bool
	Path      []byte
	Data      []byte
	ACL       ACL
	TTLMs     int64
}

// Change reads the body of an op into c. Any other op than those of a Change fails the reader.
func (r *Reader) Change(op Op, c *Change) {
	*c = Change{Op: op}
	switch op {
	case OpCreate, OpCreate2:
		c.Path, c.Data, c.ACL, c.Ephemeral, c.Version = r.Bytes(), r.Bytes(), r.ACL(), r.Bool(), r.Int32()
	case OpCreateContainer:
		c.Path, c.Data, c.ACL, c.Version = r.Bytes(), r.Bytes(), r.ACL(), r.Int32()
	case OpCreateTTL:
		c.Path, c.Data, c.ACL, c.Version, c.TTLMs = r.Bytes(), r.Bytes(), r.ACL(), r.Int32(), r.Int64()
	case OpDelete, OpDeleteContainer:
		c.Path = r.Bytes()
	case OpSetData, OpReconfig:
		c.Path, c.Data, c.Version = r.Bytes(), r.Bytes(), r.Int32()
	case OpSetACL:
		c.Path, c.ACL, c.Version = r.Bytes(), r.ACL(), r.Int32()
	case OpCheck:
		c.Path, c.Version = r.Bytes(), r.Int32()
	case OpError:
		c.Code = Code(r.Int32())
	default:
		r.Fail()
	}
}

// Append appends the change's body.
func (c *Change) Append(dst []byte) []byte {
	if c.Op == OpError {
		return AppendInt32(dst, c.Code)
	}
	dst = AppendBytes(dst, c.Path)
	switch c.Op {
	case OpCreate, OpCreate2:
		dst = AppendInt32(AppendBool(append(AppendBytes(dst, c.Data), c.ACL...), c.Ephemeral), c.Version)
	case OpCreateContainer:
		dst = AppendInt32(append(AppendBytes(dst, c.Data), c.ACL...), c.Version)
	case OpCreateTTL:
		dst = AppendInt64(AppendInt32(append(AppendBytes(dst, c.Data), c.ACL...), c.Version), c.TTLMs)
	case OpSetData, OpReconfig:
		dst = AppendInt32(AppendBytes(dst, c.Data), c.Version)
	case OpSetACL:
		dst = AppendInt32(append(dst, c.ACL...), c.Version)
	case OpCheck:
		dst = AppendInt32(dst, c.Version)
	}
	return dst
}

// AppendStep appends the change as an item of a multi's vector.
func (c *Change) AppendStep(dst []byte) []byte {
	dst, start := BeginFrame(AppendInt32(dst, c.Op))
	return EndFrame(c.Append(dst), start)
}
