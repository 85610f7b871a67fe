package engine

import (
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/paddock-zk/paddock/proto"
)

// race calls write the given number of times while each reader is called over and over, until it
// fails. The writer waits for them now and then, so that they overlap however busy the machine is.
func race(t *testing.T, writes int, write func(i int), readers ...func()) {
	var done atomic.Bool
	var reads atomic.Int64
	var running sync.WaitGroup
	defer running.Wait()
	defer done.Store(true)
	for _, read := range readers {
		running.Go(func() {
			for ; !done.Load() && !t.Failed(); reads.Add(1) {
				read()
			}
		})
	}
	for i := 0; i < writes && !t.Failed(); i++ {
		for seen := reads.Load(); i%(writes/20) == 0 && reads.Load() == seen && !t.Failed(); {
			runtime.Gosched()
		}
		write(i)
	}
}

func TestNoReaderSeesPartOfATxn(t *testing.T) { // T1
	w := newWorld(t)
	u, one, many := w.user(), w.user(), w.user()
	var sets, gets []call
	for i := range 8 {
		path := fmt.Sprint("/", i)
		u.must(create(path, ""))
		sets, gets = append(sets, set(path, "")), append(gets, read(proto.OpGetData, path))
	}
	setAll, getAll := multi(sets...), multiRead(gets...)
	race(t, scaled(5000), func(int) { u.send(setAll); w.commit(0) }, func() {
		if first, last := one.stat("/0").Mzxid, one.stat("/7").Mzxid; last < first {
			t.Errorf("read the first step of %v, then the last of %v", first, last)
		}
		r, seen := many.must(getAll), map[proto.Zxid]bool{}
		for _, ok := r.Step(); ok; _, ok = r.Step() {
			r.Bytes()
			if stat := r.Stat(); stat.Version > 0 {
				seen[stat.Mzxid] = true
			}
		}
		if len(seen) > 1 {
			t.Errorf("one multiRead saw %v", seen)
		}
	})
}

// The writer wakes a client in the middle of a transaction, which lets a test look at that moment.
func TestTxnIsHiddenWhileItsEventsArePosted(t *testing.T) { // T1, T2
	w := newWorld(t)
	u := w.user()
	for _, path := range []string{"/a", "/b"} {
		wakes := 0
		u.wake = func() {
			wakes++
			equal(t, "published zxid", w.tree.Zxid(), w.prepared-1)
			for _, touched := range []string{"/", "/a", "/b"} {
				if mu := &w.tree.stripes[stripeOf([]byte(touched))].mu; mu.TryRLock() {
					mu.RUnlock()
					t.Errorf("%s can be read during the event of %s", touched, path)
				}
			}
		}
		u.expect(proto.NoNode, watching(proto.OpExists, path))
		u.must(multi(create("/a", ""), create("/b", "")), multi(remove("/a"), remove("/b")))
		equal(t, "wakes", wakes, 1)
	}
}

func TestEventPrecedesAnyReplyThatCarriesItsZxid(t *testing.T) { // T2
	w := newWorld(t)
	u, watcher := w.user(), w.user()
	path := "/" + strings.Repeat("n", 2000) // long events make collecting them slow enough to be overtaken
	watcher.must(create(path, ""), persistentOn(path))
	change, notified := set(path, ""), w.tree.Zxid()
	requests := []call{{op: proto.OpPing}, read(proto.OpExists, "/"), read(proto.OpExists, path)}
	race(t, scaled(50_000), func(int) { u.send(change); w.commit(0) }, func() {
		for _, c := range requests {
			out, _ := watcher.Read(nil, 1, c.op, c.body)
			for header, r := range frames(out).all {
				if header.Xid == proto.XidEvent {
					equal(t, "the next event", header.Zxid, notified+1)
					notified = header.Zxid
				} else if shown := max(header.Zxid, r.Stat().Mzxid); shown > notified {
					t.Errorf("%v showed %v after events through %v", c, shown, notified)
				}
			}
		}
	})
}

func TestWatchFiresAfterItsReplyAndMissesNothing(t *testing.T) { // T3
	w := newWorld(t)
	u, watcher := w.user(), w.user()
	change, watch := set("/", ""), watching(proto.OpExists, "/")
	u.must(change)
	var out []byte
	var watched proto.Zxid // the node's mzxid in the reply that set the watch, until it fires
	race(t, scaled(50_000), func(int) { u.send(change); w.commit(0) }, func() {
		out, _ = watcher.Read(out[:0], 1, watch.op, watch.body)
		for header, r := range frames(out).all {
			if header.Xid == proto.XidEvent {
				equal(t, "the event of the watch", header.Zxid, watched+1)
				watched = 0
			} else if mzxid := r.Stat().Mzxid; watched == 0 {
				watched = mzxid
			} else {
				equal(t, "mzxid without an event", mzxid, watched)
			}
		}
	})
}

func TestLargeListingIsOneStateWhileChildrenGo(t *testing.T) {
	const size = cloneAboveChildren + 500
	w := newWorld(t)
	u := w.user()
	names := make([]string, size+scaled(4000))
	u.must(create("/d", ""))
	for i := range names {
		if names[i] = fmt.Sprintf("%06d", i); i < size {
			u.must(create("/d/"+names[i], ""))
		}
	}
	lister := func(reader *user) func() {
		return func() {
			r := reader.must(read(proto.OpGetChildren2, "/d"))
			got, first := r.Strings(), int(r.Stat().Cversion-size)/2
			if string(got) != string(proto.AppendStrings(nil, names[first:first+size])) {
				t.Errorf("a listing is not the %d names from %s on", size, names[first])
			}
		}
	}
	// The new child is of the old one's size, and would take its memory if that were freed too soon.
	slide := func(i int) { u.must(multi(remove("/d/"+names[i]), create("/d/"+names[i+size], ""))) }
	race(t, len(names)-size, slide, lister(w.user()), lister(w.user()))
	u.must(set("/d", ""), set("/d", ""))
	equal(t, "nodes still pinned", len(w.tree.pins.recent)+len(w.tree.pins.older), 0)
}

func TestPinnedNodesOutliveTheirReadersOnly(t *testing.T) {
	w := newWorld(t)
	u, pins := w.user(), &w.tree.pins
	held := pins.pin()
	for i := range 10 { // listings overlap without end
		path := fmt.Sprint("/", i)
		u.must(create(path, ""))
		n := w.tree.find(w.tree.key([]byte(path)))
		u.must(remove(path), create("/x", ""), remove("/x"), create("/y", ""), remove("/y"))
		equal(t, "the pinned path", string(n.path()), path)
		next := pins.pin()
		pins.unpin(held)
		held = next
	}
	if waiting := len(pins.recent) + len(pins.older); waiting > 6 {
		t.Errorf("%d nodes wait to be freed", waiting)
	}
}

func TestSnapshotBesideTheWriter(t *testing.T) {
	c := newCrowd(t, 1)
	var sections [][]byte
	var start proto.Zxid
	race(t, 4000, func(int) { c.send(); c.w.commit(0) }, func() {
		if taken, from, to := snapshot(c.w.tree, 1<<10, func() {}); sections == nil || to > from {
			sections, start = taken, from
		}
	})
	sameTree(t, mustRestore(t, sections, c.w.log[start:]).Dump(), c.w.tree.Dump())
}
