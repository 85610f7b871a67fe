package engine

import (
	"iter"

	"github.com/paddock-zk/paddock/proto"
)

// MaxMultiReadBytes bounds the reply to one multiRead, which could otherwise ask for the same
// megabyte fifty thousand times. It is 64 times what a Java client accepts by default.
const MaxMultiReadBytes = 64 << 20

// readSteps yields the steps of a multiRead. Their watch flags are ignored, as in ZooKeeper.
func readSteps(r *proto.Reader) iter.Seq2[proto.Op, []byte] {
	return func(yield func(proto.Op, []byte) bool) {
		for op, ok := r.Step(); ok; op, ok = r.Step() {
			path, _ := r.Bytes(), r.Bool()
			if op != proto.OpGetData && op != proto.OpGetChildren || path == nil {
				r.Fail()
			}
			if r.Err() != nil || !yield(op, path) {
				return
			}
		}
	}
}

// multiRead reads all its nodes from one state (T1).
func (c *Client) multiRead(dst []byte, xid int32, body []byte) []byte {
	t := c.tree
	stripes, derived := make([]int, 0, 32), false
	r := proto.NewReader(body)
	for _, path := range readSteps(&r) {
		stripes = append(stripes, stripeOf(orRoot(path)))
		_, usage := usageSubject(path)
		derived = derived || usage
	}
	if r.Err() != nil {
		return c.AppendReply(dst, xid, proto.MarshallingError, nil)
	}
	if derived {
		t.txnMu.Lock()
		defer t.txnMu.Unlock()
	}
	stripes = lockOrder(stripes)
	for _, i := range stripes {
		t.stripes[i].mu.RLock()
	}
	defer func() {
		for _, i := range stripes {
			t.stripes[i].mu.RUnlock()
		}
	}()

	dst, start := c.beginReply(dst, xid, proto.OK)
	r = proto.NewReader(body)
	for op, path := range readSteps(&r) {
		if len(dst)-start > MaxMultiReadBytes {
			return c.AppendReply(dst[:start], xid, proto.MarshallingError, nil)
		}
		if n, code := c.open(t.key(orRoot(path)), op); code == proto.OK {
			dst = c.appendResult(proto.AppendStepResult(dst, op), op, n)
		} else {
			dst = proto.AppendStepError(dst, code)
		}
	}
	return proto.EndFrame(proto.AppendStepsEnd(dst), start)
}
