package proto

import "fmt"

// A Batch is a run of consecutive transactions, each behind its 32-bit length. The same bytes are
// prepared, logged and applied, so they are encoded once and handed on whole.
type Batch struct {
	First, Last Zxid
	Bytes       []byte
}

// ParseBatch checks the framing and the zxid order of bytes from outside the process. It does not
// look into the transactions' bodies.
func ParseBatch(buf []byte) (Batch, error) {
	b := Batch{Bytes: buf}
	for r := NewReader(buf); r.Len() > 0; {
		txn := Txn(r.Bytes())
		if len(txn) < TxnHeaderBytes {
			return Batch{}, fmt.Errorf("%w: the transaction after zxid %v is cut short", ErrMalformed, b.Last)
		}
		zxid := txn.Zxid()
		if zxid <= 0 || b.Last != 0 && !zxid.Follows(b.Last) {
			return Batch{}, fmt.Errorf("%w: zxid %v cannot follow %v", ErrMalformed, zxid, b.Last)
		}
		b.Extend(zxid)
	}
	return b, nil
}

// Empty reports whether the batch holds no transaction.
func (b *Batch) Empty() bool { return len(b.Bytes) == 0 }

// Add appends a copy of txn.
func (b *Batch) Add(txn Txn) {
	b.Bytes = AppendBytes(b.Bytes, txn)
	b.Extend(txn.Zxid())
}

// Extend records that the transaction with this zxid was encoded straight into Bytes.
func (b *Batch) Extend(zxid Zxid) {
	if b.First == 0 {
		b.First = zxid
	}
	b.Last = zxid
}

// All yields each transaction.
func (b *Batch) All(yield func(Txn) bool) {
	for rest := b.Bytes; len(rest) > 0; {
		end := LengthBytes + FrameLength(rest)
		if !yield(rest[LengthBytes:end:end]) {
			return
		}
		rest = rest[end:]
	}
}

// Split returns the transactions up to and including zxid, and those after it. Both share b's bytes.
func (b *Batch) Split(zxid Zxid) (through, after Batch) {
	if zxid >= b.Last {
		return *b, Batch{}
	}
	size := 0
	for txn := range b.All {
		if txn.Zxid() > zxid {
			after = Batch{First: txn.Zxid(), Last: b.Last, Bytes: b.Bytes[size:]}
			break
		}
		through.Extend(txn.Zxid())
		size += LengthBytes + len(txn)
	}
	through.Bytes = b.Bytes[:size:size]
	return through, after
}
