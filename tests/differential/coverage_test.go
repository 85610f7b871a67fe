//go:build interop

package differential

import (
	"fmt"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/proto"
)

// tally counts what a burst reached, so that a generator that has gone blunt fails the test.
func (r *run) tally(burst []call, got []message) {
	for _, m := range got {
		switch {
		case m.event != 0 && m.zxid < 0:
			r.reached[fmt.Sprint("replayed event ", m.event)]++
		case m.event != 0:
			r.reached[fmt.Sprint("event ", m.event)]++
		case m.isReply():
			q := burst[0][paddock]
			burst = burst[1:]
			r.reached[m.code.Error()]++
			if m.code != proto.OK {
				continue
			}
			if q.op == proto.OpMulti && len(q.steps) > 1 {
				r.reached[fmt.Sprint("multi rolled back ", strings.HasPrefix(m.parts[0], "error 0"))]++
			} else if q.op.IsCreate() {
				r.reached[fmt.Sprint("node type ", q.steps[0].Mode)]++
			}
			r.reached[q.op.String()]++
		}
	}
}

// missed lists what a long run should have reached and did not. An opcode counts when it succeeds; the two
// that never do here, reconfig and a lone check, count through their codes.
func (r *run) missed(optionsOn bool) []string {
	goals := []any{
		proto.OpCreate, proto.OpCreate2, proto.OpCreateContainer, proto.OpDelete, proto.OpDeleteContainer,
		proto.OpSetData, proto.OpSetACL, proto.OpMulti, proto.OpMultiRead, proto.OpExists, proto.OpGetData,
		proto.OpGetACL, proto.OpGetChildren, proto.OpGetChildren2, proto.OpGetAllChildrenNumber, proto.OpGetEphemerals,
		proto.OpSync, proto.OpPing, proto.OpAuth, proto.OpSASL, proto.OpWhoAmI, proto.OpAddWatch, proto.OpCheckWatches,
		proto.OpRemoveWatches, proto.OpSetWatches, proto.OpSetWatches2, proto.OpCloseSession,

		proto.MarshallingError, proto.Unimplemented, proto.BadArguments, proto.NoNode, proto.NoAuth, proto.BadVersion,
		proto.NoChildrenForEphemerals, proto.NodeExists, proto.NotEmpty, proto.InvalidACL, proto.AuthFailed,
		proto.NoWatcher, proto.ReconfigDisabled,

		"node type 0", "node type 1", "node type 2", "node type 3", "node type 4",
		"multi rolled back true", "multi rolled back false",
		"open: session", "resume: session", "take over: session", "resume with a wrong password: expired",
		"resume a closed session: expired", "resume an unknown session: expired", "resume from the future: refused",
	}
	for event := proto.EventCreated; event <= proto.EventChildrenChanged; event++ {
		goals = append(goals, fmt.Sprint("event ", event), fmt.Sprint("replayed event ", event))
	}
	if optionsOn {
		goals = append(goals, proto.OpCreateTTL, proto.QuotaExceeded, "node type 5", "node type 6")
	}
	if r.legacy {
		goals = append(goals, allowances...)
	}
	var names []string
	for _, goal := range goals {
		names = append(names, fmt.Sprint(goal))
	}
	return slices.DeleteFunc(names, func(name string) bool { return r.reached[name] > 0 })
}
