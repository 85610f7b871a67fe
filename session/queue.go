package session

import (
	"time"

	"github.com/paddock-zk/paddock/proto"
)

// A queue holds a connection's unanswered requests, in order. Its front is always a write, except
// while Complete runs. Entries are encoded into one pooled buffer, so an idle queue holds no memory.
type queue struct {
	buf   *proto.Buffer
	start int // of the front entry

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

const entryHeaderBytes = 1 + 4 + 8 + proto.LengthBytes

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
	b := proto.AppendInt32(proto.AppendBool(q.buf.B, e.write), int32(e.cost))
	q.buf.B = proto.AppendBytes(proto.AppendInt64(b, e.arrived), e.frame)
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
	r := proto.NewReader(q.buf.B[q.start:])
	return entry{write: r.Bool(), cost: int(r.Int32()), arrived: time.Duration(r.Int64()), frame: r.Bytes()}
}

func (q *queue) pop(front entry) {
	if front.write {
		q.writeBytes -= front.cost
		q.createBytes -= front.createBytes()
	} else {
		q.readBytes -= front.cost
	}
	if q.start += entryHeaderBytes + len(front.frame); q.start == q.buf.Len() {
		q.release()
	}
}

func (q *queue) release() {
	q.buf.Release()
	*q = queue{ranBytes: q.ranBytes}
}
