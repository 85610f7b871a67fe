//go:build interop

package differential

import (
	"fmt"
	"strings"

	"github.com/paddock-zk/paddock/proto"
)

// A request is kept as fields, so that it can be printed, and encoded with either server's zxids.
type request struct {
	op    proto.Op
	path  []byte
	watch bool
	kind  int32         // addWatch's mode, or the type for checkWatches and removeWatches
	steps []proto.Write // a lone write, or the steps of a multi or multiRead
	since proto.Zxid    // for setWatches
	lists [][]string    // for setWatches; nil is a null list
	other []byte        // the body of any other opcode

	cut     int    // bytes missing from the end
	padding int    // bytes added to the end
	frame   []byte // sent as it is, in place of a request

	alone bool // its outcome in a pipeline would depend on timing
	ends  bool // the server should close the connection after it
}

var ping = request{op: proto.OpPing}

func write(w proto.Write) request { return request{op: w.Op, steps: []proto.Write{w}} }

func read(op proto.Op, path string) request { return request{op: op, path: []byte(path)} }

func auth(scheme string, credential []byte) request {
	body := proto.AppendBytes(proto.AppendString(proto.AppendInt32(nil, int32(0)), scheme), credential)
	return request{op: proto.OpAuth, other: body, alone: true} // its reply jumps the queue
}

func (q request) isMulti() bool { return q.op == proto.OpMulti || q.op == proto.OpMultiRead }

func (q request) isSetWatches() bool {
	return q.op == proto.OpSetWatches || q.op == proto.OpSetWatches2
}

// body encodes the request for a server whose first transaction follows base.
func (q request) body(base proto.Zxid) (b []byte) {
	switch q.op {
	case proto.OpExists, proto.OpGetData, proto.OpGetChildren, proto.OpGetChildren2:
		b = proto.AppendBool(proto.AppendBytes(b, q.path), q.watch)
	case proto.OpGetACL, proto.OpSync, proto.OpGetEphemerals, proto.OpGetAllChildrenNumber:
		b = proto.AppendBytes(b, q.path)
	case proto.OpAddWatch, proto.OpCheckWatches, proto.OpRemoveWatches:
		b = proto.AppendInt32(proto.AppendBytes(b, q.path), q.kind)
	case proto.OpSetWatches, proto.OpSetWatches2:
		b = proto.AppendInt64(b, base+q.since)
		for _, list := range q.lists {
			if list == nil {
				b = proto.AppendInt32(b, int32(-1))
			} else {
				b = proto.AppendStrings(b, list)
			}
		}
	case proto.OpMulti, proto.OpMultiRead:
		for _, step := range q.steps {
			b = step.Append(proto.AppendStepRequest(b, step.Op))
			if step.Op == proto.OpGetData || step.Op == proto.OpGetChildren || step.Op == proto.OpExists {
				b = proto.AppendBool(b, q.watch)
			}
		}
		b = proto.AppendStepsEnd(b)
	default:
		b = append(b, q.other...)
		for _, step := range q.steps {
			b = step.Append(b)
		}
	}
	return append(b[:max(len(b)-q.cut, 0)], make([]byte, q.padding)...)
}

func (q request) String() string {
	if q.frame != nil {
		return fmt.Sprintf("bytes %x", q.frame)
	}
	var s strings.Builder
	s.WriteString(q.op.String())
	note := func(applies bool, format string, values ...any) {
		if applies {
			fmt.Fprintf(&s, format, values...)
		}
	}
	note(q.path != nil, " %q", q.path)
	note(q.watch, " watch")
	note(q.kind != 0, " type=%d", q.kind)
	note(q.lists != nil, " since=%v %q", q.since, q.lists)
	note(q.other != nil, " %q", q.other)
	for _, w := range q.steps {
		note(true, " {%v %s", w.Op, showBytes(w.Path))
		note(w.Data != nil, " data=%s", showBytes(w.Data))
		note(w.ACL != nil, " acl=%s", showACL(w.ACL))
		note(w.Op.IsCreate(), " mode=%d ttl=%d}", w.Mode, w.TTLMs)
		note(!w.Op.IsCreate(), " version=%d}", w.Version)
	}
	note(q.cut > 0, " cut=%d", q.cut)
	note(q.padding > 0, " padding=%d", q.padding)
	return s.String()
}
