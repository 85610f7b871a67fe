package ensemble

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
)

// A register is one node. Its version counts its writes, so a write that is lost or repeated shows in
// every later answer, even if it was overwritten at once.
type register struct {
	value   string
	version int32
}

type action uint8

const (
	write action = iota
	compareAndSet
	syncAndRead
)

type request struct {
	action   action
	path     string
	register // the value to write, and the version to compare with
}

type outcome uint8

const (
	succeeded outcome = iota
	mismatched
	unanswered
)

type response struct {
	outcome
	register // after a success
}

// successors returns the states in which a request with this response can leave a register.
func successors(now register, req request, res response) []any {
	next, allowed := now, req.action != compareAndSet || req.version == now.version
	if allowed && req.action != syncAndRead {
		next = register{req.value, now.version + 1}
	}
	switch {
	case res.outcome == unanswered:
		return []any{now, next}
	case res.outcome == mismatched && !allowed, res.outcome == succeeded && allowed && res.register == next:
		return []any{next}
	}
	return nil
}

var registers = (&porcupine.NondeterministicModel{
	Init:              func() []any { return []any{register{}} },
	Step:              func(state, req, res any) []any { return successors(state.(register), req.(request), res.(response)) },
	DescribeOperation: func(req, res any) string { return fmt.Sprintf("%+v: %+v", req, res) },
}).ToModel()

// unlinearizable returns the operations on the first register that has no legal order, or nil. Registers can
// be judged apart because linearizability is a local property.
func unlinearizable(t *testing.T, history []porcupine.Operation) []porcupine.Operation {
	t.Helper()
	byPath := map[string][]porcupine.Operation{}
	for _, op := range history {
		path := op.Input.(request).path
		byPath[path] = append(byPath[path], op)
	}
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		switch porcupine.CheckOperationsTimeout(registers, byPath[path], time.Minute) {
		case porcupine.Illegal:
			return byPath[path]
		case porcupine.Unknown:
			t.Fatalf("the checker could not decide on the %d operations of %s", len(byPath[path]), path)
		}
	}
	return nil
}

func TestTheCheckerTellsGoodHistoriesFromBad(t *testing.T) {
	type op struct {
		call, end int64
		request
		response
	}
	set := func(value string) request { return request{write, "/r", register{value: value}} }
	swap := func(version int32, value string) request {
		return request{compareAndSet, "/r", register{value, version}}
	}
	gave := func(value string, version int32) response { return response{succeeded, register{value, version}} }
	read, silence, mismatch := request{action: syncAndRead, path: "/r"}, response{outcome: unanswered}, response{outcome: mismatched}
	first := op{1, 2, set("a"), gave("a", 1)}
	for _, c := range []struct {
		name  string
		legal bool
		then  []op
	}{
		{"a fresh read", true, []op{{3, 4, read, gave("a", 1)}}},
		{"a stale read", false, []op{{3, 4, read, gave("", 0)}}},
		{"an old value during the write", true, []op{{0, 4, read, gave("", 0)}}},
		{"a lost write, overwritten", false, []op{{3, 4, set("b"), gave("b", 1)}}},
		{"a write done twice", false, []op{{3, 4, set("b"), gave("b", 3)}}},
		{"one winner", true, []op{{3, 6, swap(1, "b"), mismatch}, {4, 5, swap(1, "c"), gave("c", 2)}}},
		{"two winners", false, []op{{3, 6, swap(1, "b"), gave("b", 2)}, {4, 5, swap(1, "c"), gave("c", 3)}}},
		{"a false mismatch", false, []op{{3, 4, swap(1, "b"), mismatch}}},
		{"unanswered and done", true, []op{{3, 4, set("b"), silence}, {5, 6, read, gave("b", 2)}}},
		{"unanswered and not done", true, []op{{3, 4, set("b"), silence}, {5, 6, read, gave("a", 1)}}},
		{"unanswered, seen and then lost", false,
			[]op{{3, 9, set("b"), silence}, {4, 5, read, gave("b", 2)}, {6, 7, read, gave("a", 1)}}},
		{"unanswered, and done after its session had resumed", false,
			[]op{{3, 4, set("b"), silence}, {5, 6, read, gave("a", 1)}, {7, 8, read, gave("b", 2)}}},
	} {
		var history []porcupine.Operation
		for _, o := range append(c.then, first) {
			history = append(history, porcupine.Operation{Call: o.call, Return: o.end, Input: o.request, Output: o.response})
		}
		if legal := unlinearizable(t, history) == nil; legal != c.legal {
			t.Errorf("%s: legal is %v", c.name, legal)
		}
	}
}
