package bench

import (
	"errors"
	"testing"

	"github.com/paddock-zk/paddock/proto"
)

// BenchmarkGet is the generator's cost for one getData apart from system calls, plus that of making the reply.
func BenchmarkGet(b *testing.B) {
	w := Workloads[0]
	d := newDriver(newModel(DefaultPrefix+"0000000000", w), Options{Workload: w})
	s := &session{ring: make([]request, w.Depth)}
	stat := proto.AppendStat(nil, &proto.Stat{DataLength: int32(w.ValueBytes)})
	var frame []byte
	for b.Loop() {
		s.out = s.out[:0]
		d.script.next(s)
		req := s.slot(s.answered)
		frame, _ = proto.BeginReply(frame[:0], req.xid, 1, proto.OK)
		frame = append(proto.AppendBytes(frame, d.tree.value(req.first)), stat...)
		if err := d.check(s, frame[proto.LengthBytes:]); err != nil {
			b.Fatal(err)
		}
	}
}

// FuzzCheck gives any frame to any workload's sender or watcher. It must be accepted, or called wrong.
func FuzzCheck(f *testing.F) {
	stat := proto.AppendStat(nil, &proto.Stat{Version: 1})
	for i := range uint8(len(Workloads)) {
		for _, frame := range [][]byte{
			proto.AppendReply(nil, 1, 1, proto.OK, stat),
			proto.AppendReply(nil, 1, 1, proto.OK, proto.AppendStrings(nil, []string{"node-00000000"})),
			proto.AppendReply(nil, 1, 1, proto.OK, proto.AppendStepsEnd(proto.AppendStepError(nil, proto.OK))),
			proto.AppendEvent(nil, 1, proto.EventDataChanged, []byte("/r/node-00000000")),
		} {
			f.Add(i, frame[proto.LengthBytes:])
		}
	}
	f.Fuzz(func(t *testing.T, workload uint8, frame []byte) {
		w := Workloads[int(workload)%len(Workloads)]
		w.Shape = Shape{Sessions: 1, Depth: 1, Nodes: 1, Watchers: min(w.Watchers, 1)}
		d := newDriver(newModel("/r", w), Options{Workload: w})
		sessions := []*session{{depth: 1, ring: make([]request, 1)}, {index: 1}}
		d.script.next(sessions[0])
		for _, s := range sessions[:1+w.Watchers] {
			if err := d.check(s, frame); err != nil && !errors.Is(err, ErrWrong) {
				t.Error(err)
			}
		}
	})
}
