package session

import (
	"encoding/binary"
	"time"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
)

// A queue holds a connection's unanswered requests, in order. Its front is always a write, except
// while Complete runs. Entries are encoded into one pooled buffer, so an idle queue holds no memory.
type queue struct {
	buf   *proto.Buffer
	start int // of the front entry
	ready int // bytes from there on whose nodes were prefetched

	writeBytes, readBytes int // the entries' costs
	largestWrite          int // since the queue was last empty
	createBytes           int // the requests that may create nodes, whose names are no longer than they are
	ranBytes              int // replies to queued reads since the last turn
}

type entry struct {
	write   bool
	cost    int
	arrived time.Duration
	frame   []byte
}

// An entry is stored as a frame: write bool | cost int32 | arrived int64 | the request.
const entryHeaderBytes = 1 + 4 + 8

func (e *entry) createBytes() int {
	if _, op, _ := splitRequest(e.frame); op.IsCreate() || op == proto.OpMulti {
		return e.cost - writeOverheadBytes
	}
	return 0
}

func (q *queue) empty() bool { return q.buf == nil }

func (q *queue) push(e entry) {
	if q.buf == nil {
		q.buf = proto.NewBuffer()
	} else if q.start > q.buf.Len()/2 {
		q.buf.B, q.start = append(q.buf.B[:0], q.buf.B[q.start:]...), 0
	}
	b := proto.AppendInt32(q.buf.B, int32(entryHeaderBytes+len(e.frame)))
	b = proto.AppendInt64(proto.AppendInt32(proto.AppendBool(b, e.write), int32(e.cost)), e.arrived)
	q.buf.B = append(b, e.frame...)
	if e.write {
		q.writeBytes += e.cost
		q.createBytes += e.createBytes()
		q.largestWrite = max(q.largestWrite, e.cost-writeOverheadBytes)
	} else {
		q.readBytes += e.cost
	}
}

// front returns the oldest entry. Its frame is valid until the next push or pop.
func (q *queue) front() entry {
	b := q.buf.B[q.start:]
	b = b[proto.LengthBytes:][:proto.FrameLength(b)]
	return entry{
		write: b[0] != 0, cost: int(binary.BigEndian.Uint32(b[1:])),
		arrived: time.Duration(binary.BigEndian.Uint64(b[5:])), frame: b[entryHeaderBytes:],
	}
}

// prefetch readies the nodes of the reads at the front, unless that was done.
func (q *queue) prefetch(tree *engine.Tree) {
	if q.ready == 0 {
		q.ready = tree.Prefetch(q.buf.B[q.start:], entryHeaderBytes+proto.RequestHeaderBytes)
	}
}

func (q *queue) pop(front entry) {
	if front.write {
		q.writeBytes -= front.cost
		q.createBytes -= front.createBytes()
	} else {
		q.readBytes -= front.cost
	}
	size := proto.LengthBytes + entryHeaderBytes + len(front.frame)
	q.ready = max(q.ready-size, 0)
	if q.start += size; q.start == q.buf.Len() {
		q.release()
	}
}

func (q *queue) release() {
	q.buf.Release()
	*q = queue{ranBytes: q.ranBytes}
}
