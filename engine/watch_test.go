package engine

import (
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/proto"
)

func persistentOn(path string) call { return watchOp(proto.OpAddWatch, path, proto.AddWatchPersistent) }
func recursiveOn(path string) call  { return watchOp(proto.OpAddWatch, path, proto.AddWatchRecursive) }

func TestWhatEachWatchHears(t *testing.T) {
	const (
		created, changed, deleted = "created /a/p @3", "changed /a/p @4", "deleted /a/p @6"
		gained, lost              = "children /a @3", "children /a @6"
	)
	for _, c := range []struct {
		before, after []call // the node is created
		want          []string
	}{
		{before: []call{watching(proto.OpExists, "/a/p")}, want: []string{created}},
		{before: []call{watching(proto.OpGetData, "/a/p"), watching(proto.OpGetChildren, "/a/p")}},
		{after: []call{watching(proto.OpGetData, "/a/p")}, want: []string{changed}},
		{after: []call{watching(proto.OpGetChildren2, "/a/p")}, want: []string{deleted}},
		{before: []call{watching(proto.OpGetChildren, "/a")}, want: []string{gained}},
		{before: []call{persistentOn("/a/p")}, want: []string{created, changed, deleted}},
		{before: []call{persistentOn("/a")}, want: []string{gained, lost}},
		{before: []call{recursiveOn("/")}, want: []string{created, changed, deleted}},
		{before: []call{recursiveOn("/a/p/below"), recursiveOn("/a/pp")}},
		{
			before: []call{persistentOn("/a/p"), recursiveOn("/a/p"), recursiveOn("/a"), persistentOn("/a")},
			after:  []call{watching(proto.OpGetData, "/a/p"), watching(proto.OpGetChildren, "/a/p")},
			want:   []string{created, gained, changed, deleted, lost},
		},
	} {
		u := newWorld(t).user()
		for _, request := range slices.Concat([]call{create("/a", "")}, c.before, []call{create("/a/p", "")}, c.after) {
			_, _ = u.do(request) // some set a watch on a missing node
		}
		u.must(set("/a/p", ""), setACL("/a/p", anyone(proto.PermRead)), remove("/a/p"))
		u.heard(c.want...)
	}
}

func TestWatchModesAreRemovedApart(t *testing.T) {
	modes := map[int32]call{
		proto.WatchTypeChildren: watching(proto.OpGetChildren, "/"), proto.WatchTypeData: watching(proto.OpGetData, "/"),
		proto.WatchTypePersistent: persistentOn("/"), proto.WatchTypeRecursive: recursiveOn("/"),
	}
	for removed := int32(1); removed <= 5; removed++ {
		u := newWorld(t).user()
		for _, c := range modes {
			u.must(c)
		}
		u.must(watchOp(proto.OpRemoveWatches, "/", removed))
		for kind := range modes {
			want := proto.OK
			if removed == kind || removed == proto.WatchTypeAny {
				want = proto.NoWatcher
			}
			u.expect(want, watchOp(proto.OpCheckWatches, "/", kind), watchOp(proto.OpRemoveWatches, "/", kind))
		}
		u.expect(proto.MarshallingError, watchOp(proto.OpRemoveWatches, "/", 6), watchOp(proto.OpAddWatch, "/", 2))
		u.must(set("/", ""), create("/a", ""))
		u.heard()
	}
}

func TestClosingAClientLeavesOthersWatches(t *testing.T) {
	w := newWorld(t)
	users := []*user{w.user(), w.user(), w.user()}
	for _, u := range users {
		u.must(watching(proto.OpGetData, "/"), watching(proto.OpGetData, ""), persistentOn("/a"), recursiveOn("/b"))
	}
	users[0].Close()
	users[2].Close()
	users[1].must(multi(set("/", ""), create("/a", ""), create("/b", "")))
	users[1].heard("changed / @4", "created /a @4", "created /b @4")
	users[0].heard()
	users[2].heard()
	users[1].Close()
	left := len(w.tree.recursive.points)
	for i := range w.tree.stripes {
		left += len(w.tree.stripes[i].watches.points)
	}
	equal(t, "watched paths", left, 0)
}

func TestEventsNeedReadPermission(t *testing.T) {
	w := newWorld(t)
	owner, u := w.user("ann:secret"), w.user()
	u.must(recursiveOn("/a"), watching(proto.OpGetData, "/"))
	owner.must(createAs("/a", 0, creatorOnly), create("/a/open", ""), set("/a", ""))
	u.heard("created /a/open @4")
	u.expect(proto.NoAuth, watching(proto.OpExists, "/a"))
	u.expect(proto.NoWatcher, watchOp(proto.OpCheckWatches, "/a", proto.WatchTypeData))
	owner.must(setACL("/", creatorOnly), set("/", ""), setACL("/", proto.OpenACL), set("/", ""))
	u.heard() // the filtered event used the watch up
}

func TestSetWatchesSendsWhatWasMissed(t *testing.T) {
	u := newWorld(t).user()
	u.must(create("/same", ""), create("/new", ""), set("/new", ""), create("/new/c", ""))
	body := proto.AppendInt64(nil, proto.Zxid(3))
	for _, list := range []string{"/gone /same /new", "/same /later", "/gone /same /new", "/p", "/r"} {
		body = proto.AppendStrings(body, strings.Fields(list))
	}
	u.must(call{proto.OpSetWatches2, body})
	u.heard("deleted /gone @-1", "changed /new @-1", "created /same @-1", "deleted /gone @-1", "children /new @-1")
	u.must(multi(set("/new", ""), set("/same", ""), create("/same/c", ""), create("/later", ""), create("/p", ""),
		create("/r", "")))
	u.heard("changed /same @6", "children /same @6", "created /later @6", "created /p @6", "created /r @6")
}

func TestUnreadEventsAreBounded(t *testing.T) {
	w := newWorld(t)
	u, idle := w.user(), w.user()
	path := "/" + strings.Repeat("n", 1<<20)
	u.must(create(path, ""))
	idle.must(persistentOn(path))
	change := set(path, "")
	for range MaxUnreadEventBytes >> 20 {
		u.must(change)
	}
	equal(t, "overrun at the limit", idle.Overrun(), false)
	u.must(change)
	equal(t, "overrun past the limit", idle.Overrun(), true)
	equal(t, "MiB held", idle.mail.Len()>>20, MaxUnreadEventBytes>>20)
}
