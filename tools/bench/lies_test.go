package bench

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

// Offsets in a reply frame, and in a Stat counted back from its end.
const (
	atZxid, atCode, atBody                         = 4, 12, proto.ReplyHeaderBytes
	atMzxid, atVersion, atDataLength, atChildCount = 8 - proto.StatBytes, 32 - proto.StatBytes, -16, -12
)

func honest(e exchange) [][]byte { return [][]byte{e.frame} }

// once lies about the tenth frame for op on the sessions under load.
func once(op proto.Op, tell lie) lie {
	seen := 0
	return func(e exchange) [][]byte {
		if e.op == op && e.conn > 0 {
			if seen++; seen == 10 {
				return tell(e)
			}
		}
		return honest(e)
	}
}

// put overwrites an int32. A negative offset counts from the frame's end.
func put(at int, value int32) lie {
	return func(e exchange) [][]byte {
		binary.BigEndian.PutUint32(e.frame[(at+len(e.frame))%len(e.frame):], uint32(value))
		return honest(e)
	}
}

func drop(exchange) [][]byte { return nil }

func repeat(e exchange) [][]byte { return [][]byte{e.frame, e.frame} }

func withBody(body []byte) lie {
	return func(e exchange) [][]byte { return [][]byte{append(e.frame[:atBody], body...)} }
}

// freeze answers the first session's reads of one node with the first answer.
func freeze(name string) lie {
	var first []byte
	return func(e exchange) [][]byte {
		if e.conn != 1 || e.op != proto.OpGetData || !bytes.Contains(e.request, []byte(name)) {
			return honest(e)
		}
		if first == nil {
			first = e.frame[atBody:]
		}
		return withBody(first)(e)
	}
}

// shortSessions claims a session timeout of 300 ms for the sessions under load, and leaves the rest to tell.
func shortSessions(tell lie) lie {
	return func(e exchange) [][]byte {
		if e.op == proto.OpCreateSession && e.conn > 0 {
			return put(4, 300)(e)
		}
		return tell(e)
	}
}

func testLies(t *testing.T, addr string) {
	const get, set, junk = proto.OpGetData, proto.OpSetData, 0x2d2d2d2d
	failure := proto.AppendStepsEnd(proto.AppendStepError(proto.AppendStepError(nil, proto.OK), proto.NodeExists))
	for _, c := range []struct {
		name, workload string
		lie            lie
		want           string
	}{
		{"lost reply", "get", once(get, drop), "was due"},
		{"repeated reply", "set", once(set, repeat), "came when"},
		{"error code", "get", once(get, put(atCode, int32(proto.NoNode))), "getData failed with NoNode"},
		{"old zxid", "get", once(get, put(atZxid, -1)), "the zxid went back"},
		{"other data", "get", once(get, put(atBody+20, junk)), "are not those written as version 0"},
		{"other length", "get", once(get, put(atDataLength, 99)), "dataLength 99"},
		{"child count", "get", once(get, put(atChildCount, 3)), "numChildren 3"},
		{"future version", "get", once(get, put(atVersion, 1)), "has version 1, want 0 to 0"},
		{"future mzxid", "get", once(get, put(atMzxid, junk)), "after the reply's zxid"},
		{"no body", "get", once(get, withBody(nil)), "malformed"},
		{"spare bytes", "ephemeral", once(proto.OpDelete, withBody([]byte{0})), "malformed"},
		{"no header", "get", once(get, func(e exchange) [][]byte { return [][]byte{e.frame[:3]} }), "a frame of 3 bytes"},
		{"endless frame", "get", once(get, withBody(make([]byte, 1<<20))), "a frame of 1048592 bytes"},
		{"own write unseen", "mix", freeze("node-00000000"), "node-00000000 has version"},
		{"other's write unseen", "mix", freeze("node-00000001"), "node-00000001 has version"},
		{"written version", "set", once(set, put(atVersion, 1000)), "has version 1000"},
		{"old mzxid", "set", once(set, put(atMzxid, -1)), "before its last write"},
		{"created path", "ephemeral", once(proto.OpCreate, put(-4, junk)), `----", want`},
		{"failed multi", "multi", once(proto.OpMulti, withBody(failure)), "step 2 failed with NodeExists"},
		{"empty multi", "multi", once(proto.OpMulti, withBody(proto.AppendStepsEnd(nil))), "no result of type check"},
		{"version in multi", "multi", once(proto.OpMulti, put(atVersion-2*9, 1000)), "has version 1000"},
		{"no children", "children", once(proto.OpGetChildren, withBody(make([]byte, 4))), "0 children, want 4"},
		{"other child", "children", once(proto.OpGetChildren, put(-4, junk)), "has the child"},
		{"data in a mix", everyOperation, once(get, put(atBody+20, junk)), "are not those written"},
		{"exists in a mix", everyOperation, once(proto.OpExists, put(atVersion, junk)), "has version 757935405"},
		{"length in exists", "exists=1", once(proto.OpExists, put(atDataLength, 99)), "dataLength 99"},
		{"child in a mix", everyOperation, once(proto.OpGetChildren, put(-4, junk)), "has the child"},
		{"create in a mix", everyOperation, once(proto.OpCreate, put(-4, junk)), `----", want`},
		{"lost event", "watch", once(opEvent, drop), "not the next one due"},
		{"repeated event", "watch", once(opEvent, repeat), "not the next one due"},
		{"event type", "watch", once(opEvent, put(atBody, int32(proto.EventDeleted))), "an event of type 2"},
		{"unasked event", "get", once(get, put(0, proto.XidEvent)), "set no watch"},
	} {
		t.Run(c.name, func(t *testing.T) {
			o := small(t, startLiar(t, addr, c.lie), c.workload)
			o.Duration = time.Minute // the lie ends the run
			_, err := Run(t.Context(), o)
			if !errors.Is(err, ErrWrong) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want a wrong reply with %q", err, c.want)
			}
			wantClean(t, addr)
		})
	}

	without := func(op proto.Op) lie {
		return func(e exchange) [][]byte {
			if e.op == op {
				return nil
			}
			return honest(e)
		}
	}
	t.Run("no events at all", func(t *testing.T) {
		_, err := Run(t.Context(), small(t, startLiar(t, addr, without(opEvent)), "watch"))
		wantError(t, err, "watcher 1 is missing")
	})
	t.Run("silence", func(t *testing.T) {
		_, err := Run(t.Context(), small(t, startLiar(t, addr, shortSessions(without(set))), "set"))
		wantError(t, err, "no reply to setData within the session timeout of 300ms")
		wantClean(t, addr)
	})
}
