package engine

import (
	"fmt"
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/proto"
)

// Each request has the fault that is expected, and where it can also those that are checked later.
func TestOrderOfErrors(t *testing.T) {
	w := newWorld(t)
	u, gone := w.user(), w.user()
	u.must(create("/a", ""), create("/a/b", ""), createAs("/e", proto.ModeEphemeral, proto.OpenACL),
		create("/shut", ""), create("/shut/b", ""), setACL("/shut", anyone(0)))
	gone.must(closeSession)
	noACL := proto.MakeACL()

	gone.expect(proto.BadArguments, createAs("/x", 7, noACL), createTTL("/x", proto.ModeTTL, 0),
		createTTL("/x", proto.ModeTTL, 1<<40), createTTL("/x", proto.ModePersistent, 1),
		createAs("/x", proto.ModeTTL, noACL))
	gone.expect(proto.SessionExpired, createAs("x", 0, noACL), remove("/"), set("x", ""), setACL("x", noACL))
	u.expect(proto.BadArguments, createAs("x", 0, noACL), createAs("/\x00", 0, noACL), create("/e/.", ""),
		remove("/zookeeper"), remove("/zookeeper/quota"), remove("/zookeeper/config"), setACL("/x/", noACL))
	u.expect(proto.InvalidACL, createAs("/x/y", 0, noACL), createAs("/x/y", 0, creatorOnly), setACL("/x", noACL))
	u.expect(proto.NoNode, create("/x/.", ""), remove("/x/y"), versioned(proto.OpDelete, "/x", 9),
		versioned(proto.OpSetData, "/x", 9), versioned(proto.OpSetACL, "/x", 9))
	u.expect(proto.NoAuth, create("/shut/.", ""), create("/shut/b", ""), remove("/shut/x"),
		versioned(proto.OpSetData, "/shut", 9), versioned(proto.OpSetACL, "/shut", 9), set("/zookeeper/config", ""))
	u.expect(proto.NodeExists, create("/a", ""))
	u.expect(proto.NoChildrenForEphemerals, create("/e/x", ""))
	u.expect(proto.BadVersion, versioned(proto.OpDelete, "/a", 9), versioned(proto.OpSetData, "/a", 9),
		versioned(proto.OpSetACL, "/a", 9))
	u.expect(proto.NotEmpty, versioned(proto.OpDelete, "/a", 0))
	u.expect(proto.ReconfigDisabled, call{op: proto.OpReconfig})

	plain := newWorld(t, func(r *Rules) { r.ExtendedTypes = false }).user()
	plain.expect(proto.Unimplemented, createTTL("x", proto.ModeTTL, 0))
}

func TestOddPaths(t *testing.T) {
	u := newWorld(t).user()
	u.must(create("/a", ""))
	for path, want := range map[string][5]proto.Code{ // create, exists, getData, setData, delete
		"":       {-8, 0, 0, -8, -8},
		"a":      {-8, -101, -101, -8, -8},
		"/":      {-110, 0, 0, 0, -8},
		"/a/":    {-8, -101, -101, -8, -101},
		"//x":    {-8, -101, -101, -8, -101},
		"/\x01":  {-8, -101, -101, -8, -101},
		"/a//b":  {-101, -101, -101, -8, -101},
		"/a\x00": {-8, -8, -101, -8, -8},
	} {
		calls := []call{
			create(path, ""), read(proto.OpExists, path), read(proto.OpGetData, path), set(path, ""), remove(path),
		}
		for i, c := range calls {
			u.expect(want[i], c)
		}
	}
}

func TestStatFields(t *testing.T) {
	w := newWorld(t)
	u := w.user()
	want := proto.Stat{Czxid: 2, Mzxid: 2, Pzxid: 2, Ctime: 1001, Mtime: 1001}
	for _, step := range []struct {
		call
		change func()
	}{
		{createAs("/a", 0, proto.OpenACL), func() {}},
		{set("/a", "xyz"), func() { want.Mzxid, want.Mtime, want.Version, want.DataLength = 3, 1002, 1, 3 }},
		{set("/a", "xyz"), func() { want.Mzxid, want.Mtime, want.Version = 4, 1003, 2 }},
		{setACL("/a", proto.OpenACL), func() { want.Aversion = 1 }},
		{create("/a/b", ""), func() { want.Pzxid, want.Cversion, want.NumChildren = 6, 1, 1 }},
		{set("/a/b", ""), func() {}},
		{remove("/a/b"), func() { want.Pzxid, want.Cversion, want.NumChildren = 8, 2, 0 }},
	} {
		w.nowMs++
		u.must(step.call)
		step.change()
		equal(t, step.String(), u.stat("/a"), want)
	}

	for mode, owner := range map[proto.CreateMode]proto.SessionID{proto.ModeEphemeral: 1, proto.ModeContainer: 0} {
		r := u.must(createAs(fmt.Sprint("/", mode), mode, proto.OpenACL))
		r.Bytes()
		equal(t, "owner", r.Stat().EphemeralOwner, owner)
	}
	u.must(createTTL("/ttl", proto.ModeTTL, 5))
	equal(t, "owner of a TTL node", u.stat("/ttl").EphemeralOwner, 0)
	equal(t, "null data is null", u.must(read(proto.OpGetData, "/ttl")).Bytes() == nil, true)
	equal(t, "empty data is null", u.must(set("/ttl", ""), read(proto.OpGetData, "/ttl")).Bytes() == nil, false)
}

func TestSequenceCountsCreatesAndSticksAtItsEnd(t *testing.T) {
	w := newWorld(t)
	u := w.user()
	next := createAs("/q/", proto.ModePersistentSequential, proto.OpenACL)
	u.must(create("/q", ""), next, create("/q/plain", ""), remove("/q/plain"), next)
	equal(t, "names", u.children("/q"), "0000000000 0000000002")

	w.tree.find(w.tree.key([]byte("/q"))).creates = math.MaxInt32 - 1
	u.must(next, next)
	u.expect(proto.NodeExists, next)
	u.must(remove("/q/2147483647"), next, create("/q/plain", ""))
	equal(t, "names", u.children("/q"), "0000000000 0000000002 2147483646 2147483647 plain")
}

func TestMultiAnswersEachStepAsOfThatStep(t *testing.T) {
	u := newWorld(t).user()
	got := u.must(multi(create("/a", ""), createAs("/a/b", 0, proto.OpenACL), set("/a", "x"),
		versioned(proto.OpCheck, "/a", 1), remove("/a/b")))

	stat := proto.Stat{Czxid: 2, Mzxid: 2, Pzxid: 2, Ctime: 1000, Mtime: 1000}
	want := proto.AppendString(proto.AppendStepResult(nil, proto.OpCreate), "/a")
	want = proto.AppendStat(proto.AppendString(proto.AppendStepResult(want, proto.OpCreate2), "/a/b"), &stat)
	stat.Version, stat.DataLength, stat.Cversion, stat.NumChildren = 1, 1, 1, 1
	want = proto.AppendStat(proto.AppendStepResult(want, proto.OpSetData), &stat)
	want = proto.AppendStepResult(proto.AppendStepResult(want, proto.OpCheck), proto.OpDelete)
	equal(t, "results", string(got.Rest()), string(proto.AppendStepsEnd(want)))
}

func TestFailedMultiLeavesNoTrace(t *testing.T) {
	u := newWorld(t).user()
	u.must(watching(proto.OpGetChildren, "/"))
	failing := multi(create("/a", ""), remove("/x"), create("/b", ""))
	want := proto.AppendStepError(proto.AppendStepError(nil, proto.OK), proto.NoNode)
	want = proto.AppendStepsEnd(proto.AppendStepError(want, proto.RuntimeInconsistency))
	equal(t, "results", string(u.must(failing).Rest()), string(want))
	u.expect(proto.MarshallingError, multi(create("/a", ""), read(proto.OpGetData, "/a")))
	u.heard()
	u.send(failing)
	u.must(create("/a", "")) // while the multi is still in flight
	equal(t, "cversion", u.stat("/").Cversion, 0)
}

func TestCloseDeletesWhatTheSessionOwnsEvenInFlight(t *testing.T) {
	w := newWorld(t)
	u, other := w.user(), w.user()
	mine := func(path string) call { return createAs(path, proto.ModeEphemeral, proto.OpenACL) }
	u.must(create("/d", ""), mine("/d/old"), mine("/d/taken"))
	equal(t, "ephemerals", joined(u.must(read(proto.OpGetEphemerals, "/d/o")).Strings()), "/d/old")
	u.send(mine("/d/new"))
	other.send(multi(remove("/d/taken"), mine("/d/taken")))
	u.send(closeSession)
	u.send(mine("/d/late"))
	other.must(create("/d/new", ""))
	equal(t, "children", other.children("/d"), "new taken")
}

func TestNoTxnPassesItsBound(t *testing.T) { // D3
	const bound = 400
	w := newWorld(t, func(r *Rules) { r.MaxTxnBytes = bound })
	w.log = []proto.Txn{}
	codes, next := map[proto.Code]int{}, createAs("/", proto.ModePersistentSequential, creatorOnly)
	for nameBytes := range bound {
		u := w.user(strings.Repeat("n", nameBytes) + ":password")
		code, _ := u.do(next)
		codes[code]++
		u.must(multi(next, next))
	}
	if len(codes) != 2 || codes[proto.OK] == 0 || codes[proto.InvalidACL] == 0 {
		t.Errorf("expanding an ACL gave %v", codes)
	}
	u := w.user()
	u.must(create("/d", ""))
	for range 100 {
		u.must(createAs("/d/", proto.ModeEphemeralSequential, proto.OpenACL))
	}
	u.must(closeSession)
	equal(t, "children", u.children("/d"), "")
	for _, txn := range w.log {
		if len(txn) > bound {
			t.Fatalf("a %v has %d bytes", txn.Header().Op, len(txn))
		}
	}
}

func TestPreparerKeepsNothingOfFinishedRequests(t *testing.T) {
	liveBytes := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	long := strings.Repeat("n", 32<<10)
	undone := func(n int, last call) call {
		var calls []call
		for range n {
			calls = append(calls, createAs("/e", proto.ModeEphemeralSequential, proto.OpenACL))
		}
		return multi(append(calls, last, remove("/missing"))...)
	}
	for name, request := range map[string]func(i int) call{
		"replaced ACLs": func(i int) call {
			large := grant(proto.PermRead, "digest", fmt.Sprint(long, ":", i))
			return setACL("/", proto.MakeACL(grant(proto.PermAll, "world", "anyone"), large))
		},
		"undone paths":      func(i int) call { return undone(120-i, create("/"+long, "")) },
		"undone ephemerals": func(int) call { return undone(1500, create("/a", "")) },
	} {
		u := newWorld(t).user()
		u.must(request(0))
		before := liveBytes()
		for i := range 120 {
			u.must(request(i))
		}
		if grown := liveBytes() - before; grown > 512<<10 {
			t.Errorf("%s hold %d bytes", name, grown)
		}
		runtime.KeepAlive(u)
	}
}

func TestQuotas(t *testing.T) {
	w := newWorld(t)
	u := w.user()
	limit := func(path, limits string) {
		dir := "/zookeeper/quota" + path
		u.must(create(dir, ""), create(dir+"/zookeeper_limits", limits), create(dir+"/zookeeper_stats", ""))
	}
	const usage = "/zookeeper/quota/p/zookeeper_stats"
	u.must(create("/p", "1"), create("/p/sub", "23"))
	limit("/p", "count=-1,bytes=-1=;byteHardLimit=5;countHardLimit=3")
	equal(t, "usage", u.data(usage), "count=2,bytes=3")

	u.must(watching(proto.OpGetData, usage), create("/p/a", "45"), create("/pp", "is not below /p"))
	u.expect(proto.QuotaExceeded, create("/p/b", ""), set("/p/a", "456"),
		write(proto.Write{Op: proto.OpSetData, Path: []byte("/p/a"), Data: []byte("456"), Version: 9}))
	u.must(set("/p/a", "4"))
	equal(t, "usage", u.data(usage), "count=3,bytes=4")
	equal(t, "the usage node", [2]int32{u.stat(usage).Version, u.stat(usage).DataLength}, [2]int32{0, 15})
	u.heard()

	limit("/p/sub", "count=1,bytes=-1") // the deepest quota alone applies, and a soft one only reports
	w.breaches = nil
	u.must(create("/p/sub/c", "over the limits of /p"))
	equal(t, "breaches", fmt.Sprint(w.breaches), "[{/p/sub nodes 2 1 false}]")
	equal(t, "descendants", u.must(read(proto.OpGetAllChildrenNumber, "/p")).Int32(), 3)

	u.expect(proto.QuotaExceeded, create("/p/b", ""))
	u.must(remove("/zookeeper/quota/p/zookeeper_limits"), create("/p/b", ""))
	w.preparer.rules.EnforceQuota = false
	u.must(create("/zookeeper/quota/p/zookeeper_limits", "countHardLimit=1"), create("/p/c", ""))
}

func TestReaping(t *testing.T) {
	const ttlMs, neverUsedMs = 100, 500
	container := createAs("/d/n", proto.ModeContainer, proto.OpenACL)
	timed, child := createTTL("/d/n", proto.ModeTTL, ttlMs), create("/d/n/c", "")
	emptied := []call{container, child, remove("/d/n/c")}
	for name, c := range map[string]struct {
		setup    []call
		afterMs  int64
		meantime call // between the search and the removal
		stays    bool
	}{
		"emptied container":      {setup: emptied},
		"occupied container":     {setup: []call{container, child}, afterMs: 1e6, stays: true},
		"unused container":       {setup: []call{container}, afterMs: neverUsedMs, stays: true},
		"long unused container":  {setup: []call{container}, afterMs: neverUsedMs + 1},
		"container with a child": {setup: emptied, meantime: child, stays: true},
		"replaced container":     {setup: emptied, meantime: multi(remove("/d/n"), container), stays: true},
		"TTL just reached":       {setup: []call{timed}, afterMs: ttlMs, stays: true},
		"TTL passed":             {setup: []call{timed, child, remove("/d/n/c")}, afterMs: ttlMs + 1},
		"TTL occupied":           {setup: []call{timed, child}, afterMs: 1e6, stays: true},
		"TTL renewed":            {setup: []call{timed}, afterMs: 1e6, meantime: set("/d/n", ""), stays: true},
		"TTL with a child":       {setup: []call{timed}, afterMs: 1e6, meantime: child, stays: true},
		"TTL made persistent": {
			setup: []call{timed}, afterMs: 1e6, meantime: multi(remove("/d/n"), create("/d/n", "")), stays: true,
		},
	} {
		for inFlight := range 2 {
			w := newWorld(t, func(r *Rules) { r.MaxNeverUsedMs = neverUsedMs })
			u := w.user()
			u.must(create("/d", ""))
			u.must(c.setup...)
			w.nowMs += c.afterMs
			due := w.preparer.Reapable(w.nowMs, 10)
			equal(t, name+": found", len(due) == 1, !c.stays || c.meantime.op != 0)
			if c.meantime.op != 0 {
				u.send(c.meantime)
				w.commit(inFlight)
			}
			w.reap(due)
			w.commit(0)
			equal(t, name+": stays", u.children("/d") == "n", c.stays)
		}
	}
}

func TestReapableHonoursItsLimitAndKeepsUnusedContainers(t *testing.T) {
	w := newWorld(t)
	w.user().must(createAs("/c", proto.ModeContainer, proto.OpenACL),
		createTTL("/x", proto.ModeTTL, 3), createTTL("/y", proto.ModeTTL, 1), createTTL("/z", proto.ModeTTL, 2))
	equal(t, "first two", fmt.Sprintf("%s", w.preparer.Reapable(1e9, 2)), "[/y /z]")
	equal(t, "all", fmt.Sprintf("%s", w.preparer.Reapable(1e9, 9)), "[/y /z /x]")
}
