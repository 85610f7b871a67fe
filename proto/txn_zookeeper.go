package proto

import (
	"encoding/binary"
	"fmt"
)

// A ZooKeeper server may follow a transaction with the digest of its tree: a version int32 and a
// hash int64. It takes whatever follows the body for one, so Paddock's trailers must not reach it.
const (
	digestBytes = 12
	// ZooKeeperDigestVersion is that of every release with digests.
	ZooKeeperDigestVersion = 2
)

// ZooKeeperDigest returns the digest in data, of which TxnFromZooKeeper made txn.
func ZooKeeperDigest(data []byte, txn Txn) (digest uint64, ok bool) {
	if len(data) <= len(txn) { // a closeSession without a body has grown, but by less than a digest
		return 0, false
	}
	r := NewReader(data[len(data)-digestBytes:])
	version := r.Int32()
	return uint64(r.Int64()), version == ZooKeeperDigestVersion
}

// AppendForZooKeeper appends the transaction as a ZooKeeper server must receive it: without Paddock's
// trailers, and with create for create2 in a multi, which releases before 3.8.2 cannot apply.
func (t Txn) AppendForZooKeeper(dst []byte) []byte {
	switch t.Header().Op {
	case OpCreateSession, OpError: // the body is one int32
		return append(dst, t[:min(len(t), TxnHeaderBytes+4)]...)
	case OpMulti:
		start := len(dst)
		dst = append(dst, t...)
		r := NewReader(dst[start+TxnHeaderBytes:])
		for n := r.Int32(); n > 0 && !r.failed; n-- {
			if step := r.Rest(); Op(r.Int32()) == OpCreate2 {
				binary.BigEndian.PutUint32(step, uint32(OpCreate))
			}
			r.Bytes()
		}
		return dst
	}
	return append(dst, t...)
}

// TxnFromZooKeeper checks a transaction that a ZooKeeper server wrote, and returns it without its
// digest. A closeSession that has no body gets an empty list. The result may share data's bytes.
func TxnFromZooKeeper(data []byte) (Txn, error) {
	if len(data) < TxnHeaderBytes {
		return nil, fmt.Errorf("%w: a transaction of %d bytes has no header", ErrMalformed, len(data))
	}
	header, r := Txn(data).Header(), NewReader(Txn(data).Body())
	var change Change
	switch header.Op {
	case OpCreateSession:
		r.Int32()
	case OpCloseSession:
		// A digest cannot be mistaken for a list: two paths do not fit in its twelve bytes.
		if r.Len() == 0 || r.Len() == digestBytes && FrameLength(r.Rest()) == ZooKeeperDigestVersion {
			return AppendStrings(data[:TxnHeaderBytes:TxnHeaderBytes], nil), nil
		}
		r.Strings()
	case OpMulti:
		for n := r.Int32(); n > 0 && !r.failed; n-- {
			op, step := Op(r.Int32()), NewReader(r.Bytes())
			if step.Change(op, &change); step.failed {
				r.Fail()
			}
		}
	case OpCheck: // only ever a step
		r.Fail()
	default:
		r.Change(header.Op, &change)
	}
	if r.failed || r.Len() != 0 && r.Len() != digestBytes {
		return nil, fmt.Errorf("%w: transaction %v, of type %v, cannot be read", ErrMalformed, header.Zxid, header.Op)
	}
	end := len(data) - r.Len()
	return data[:end:end], nil
}
