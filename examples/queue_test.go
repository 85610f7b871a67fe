package examples

import (
	"slices"
	"strconv"
	"testing"

	"github.com/paddock-zk/paddock/proto"
)

const working, finished = "working on", "finished"

func TestQueueGivesEachItemToOneWorkerInOrder(t *testing.T) {
	s := newStage(t, "queue")
	var workers []*actor
	for range 3 {
		workers = append(workers, s.join("/idle", "-takes=0", "work"))
	}
	s.run("put", "100")
	workers[0].await(finished, 1)
	s.awaitChildren("/items", 0)
	if n := workers[2].events.Load(); n != 0 {
		t.Fatalf("one item sent %d events to the third idle worker", n)
	}

	args, want := []string{"put"}, []string{`"100"`}
	for i := 101; i < 140; i++ {
		args, want = append(args, strconv.Itoa(i)), append(want, strconv.Quote(strconv.Itoa(i)))
	}
	s.run(args...)
	s.awaitChildren("/items", 0)
	var all []string
	for _, w := range workers {
		done := w.said(finished)
		if !slices.IsSorted(done) {
			t.Errorf("a worker got %s", done)
		}
		all = append(all, done...)
		w.stop(0)
	}
	if slices.Sort(all); !slices.Equal(all, want) {
		t.Fatalf("finished %s, want %s", all, want)
	}
}

func TestQueueHandsOnTheItemOfAWorkerThatDies(t *testing.T) {
	s := newStage(t, "queue")
	s.run("put", "a", "b", "c")
	dying := s.start("-takes=1h", mortal, "work")
	dying.await(working, 1)
	heir := s.start("-takes=0", "work")
	heir.await(finished, 2)
	dying.kill()
	s.awaitChildren("/items", 0)
	if got := heir.said(finished); !slices.Equal(got, []string{`"b"`, `"c"`, `"a"`}) {
		t.Fatalf("the survivor finished %s", got)
	}
}

func TestQueueRepeatsAndLosesNothingWhenRepliesAreLost(t *testing.T) {
	s := newStage(t, "queue")
	producer := s.startVia(s.newRelay().loseReply(proto.OpMulti, "/items/"), mortal, "put", "a", "b")
	producer.awaitCut(t)

	worker := s.startVia(s.newRelay().loseReply(proto.OpMulti, "/idle/"), "-takes=0", "work")
	worker.awaitCut(t) // at its claim
	worker.loseReply(proto.OpMulti, "/items/").heal()
	worker.awaitCut(t) // at the item's removal
	worker.heal()

	s.expire(producer.relay)
	producer.exits(0)
	s.awaitChildren("/items", 0)
	if got := worker.said(working); !slices.Equal(got, []string{`"a"`, `"b"`}) {
		t.Fatalf("worked on %s", got)
	}
	if left := s.children("/receipts"); len(left) > 0 {
		t.Fatalf("receipts are left: %q", left)
	}
}
