package engine

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/proto"
)

func TestMultiReadStepsAreIndependentAndSetNoWatch(t *testing.T) {
	u := newWorld(t).user()
	u.must(create("/a", "x"), createAs("/a/shut", 0, anyone(0)))
	got := u.must(multiRead(read(proto.OpGetData, "/missing"), watching(proto.OpGetData, "/a"),
		read(proto.OpGetData, "/a/shut"), watching(proto.OpGetChildren, "/a")))
	stat := u.stat("/a")
	want := proto.AppendStepResult(proto.AppendStepError(nil, proto.NoNode), proto.OpGetData)
	want = proto.AppendStepError(proto.AppendStat(proto.AppendString(want, "x"), &stat), proto.NoAuth)
	want = proto.AppendStrings(proto.AppendStepResult(want, proto.OpGetChildren), []string{"shut"})
	equal(t, "results", string(got.Rest()), string(proto.AppendStepsEnd(want)))
	u.expect(proto.NoWatcher, watchOp(proto.OpCheckWatches, "/a", proto.WatchTypeAny))
	u.expect(proto.MarshallingError, multiRead(read(proto.OpGetData, "/a"), remove("/a")))
}

func TestMultiReadReplyIsBounded(t *testing.T) {
	u := newWorld(t).user()
	u.must(create("/a", strings.Repeat("x", 1<<20)))
	c := multiRead(slices.Repeat([]call{read(proto.OpGetData, "/a")}, 50_000)...)
	room := make([]byte, 0, MaxMultiReadBytes+2<<20)
	out, _ := u.Read(room, 1, c.op, c.body)
	equal(t, "reply", string(out), string(proto.AppendReply(nil, 1, 2, proto.MarshallingError, nil)))
	equal(t, "buffer", cap(out), cap(room))
	u.must(set("/a", "the locks were released"))
}

func TestEstimateCoversTheReply(t *testing.T) {
	u := newWorld(t).user(strings.Repeat("n", 500) + ":secret")
	u.must(createAs("/a", 0, creatorOnly), set("/a", strings.Repeat("x", 999)), create("/a/"+strings.Repeat("n", 777), ""))
	for _, c := range []call{
		read(proto.OpGetData, "/a"), read(proto.OpGetChildren2, "/a"), read(proto.OpGetACL, "/a"),
		read(proto.OpExists, "/a"), multiRead(read(proto.OpGetData, "/a"), read(proto.OpGetChildren, "/a")),
	} {
		out, _ := u.Read(nil, 1, c.op, c.body)
		if size, _, ok := u.tree.EstimateReply(c.op, c.body); !ok || size < len(out) || size > len(out)+200 {
			t.Errorf("%v: estimated %d bytes of %d", c, size, len(out))
		}
	}
}

func TestRepeatedListsFollowEveryChange(t *testing.T) {
	for _, size := range []int{cacheAboveChildren, cloneAboveChildren} {
		u := newWorld(t).user()
		u.must(create("/d", ""))
		var names []string
		add := func() {
			names = append(names, fmt.Sprintf("%05d", u.w.prepared))
			u.must(create("/d/"+names[len(names)-1], ""))
		}
		for range size {
			add()
		}
		drop := func() {
			u.must(remove("/d/" + names[0]))
			names = names[1:]
		}
		for _, change := range []func(){add, add, runtime.GC, drop, func() { drop(); add() }, drop, add} {
			change()
			for range 3 {
				equal(t, "children", u.children("/d"), strings.Join(names, " "))
			}
		}
	}
}

// hotPaths are the operations that must not allocate, each ready to be repeated.
func hotPaths(t testing.TB) map[string]func() {
	w := newWorld(t)
	u := w.user()
	u.must(create("/d", ""))
	for i := range 100 {
		u.must(create(fmt.Sprint("/d/", i), strings.Repeat("x", 100)))
	}
	var out []byte
	reading := func(c call) func() { return func() { out, _ = u.Read(out[:0], 1, c.op, c.body) } }
	writing := func(calls ...call) func() {
		return func() {
			for _, c := range calls {
				u.send(c)
			}
			if w.commit(0); w.result.Code != proto.OK {
				t.Fatal(w.result.Code)
			}
		}
	}
	return map[string]func(){
		"getData":       reading(read(proto.OpGetData, "/d/7")),
		"getChildren":   reading(read(proto.OpGetChildren2, "/d")),
		"setData":       writing(set("/d/7", strings.Repeat("y", 100))),
		"create+delete": writing(create("/d/new", "x"), remove("/d/new")),
		"multi":         writing(multi(versioned(proto.OpCheck, "/d/1", 0), set("/d/2", "x"), set("/d/3", "x"))),
	}
}

func TestHotPathsDoNotAllocate(t *testing.T) {
	for name, run := range hotPaths(t) {
		for range minPendingSlots {
			run()
		}
		equal(t, name, testing.AllocsPerRun(100, run), 0)
	}
}

func BenchmarkHotPaths(b *testing.B) {
	for name, run := range hotPaths(b) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				run()
			}
		})
	}
}
