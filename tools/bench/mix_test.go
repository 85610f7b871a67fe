package bench

import (
	"math"
	"testing"

	"github.com/paddock-zk/paddock/proto"
)

// The generator has a fixed seed, so these shares are the same in every run.
func wantShare(t *testing.T, what any, count, total int, want float64) {
	t.Helper()
	if got := float64(count) / float64(total); math.Abs(got-want) > 0.01 {
		t.Errorf("%v has a share of %.3f, want %.3f", what, got, want)
	}
}

const draws = 50_000

func TestMixFollowsItsWeights(t *testing.T) {
	w, err := Lookup("multi=1,set=3,children=2,get=10,exists=4")
	must(t, err)
	if w.Name != "get=10,exists=4,children=2,set=3,multi=1" || !w.MostlyReads {
		t.Errorf("got %+v", w)
	}
	script, s := w.script(newModel("/r", w)), &session{ring: make([]request, 1)}
	counts := map[proto.Op]int{}
	for range draws {
		s.out = s.out[:0]
		script.next(s)
		counts[s.ring[0].op]++
	}
	for op, weight := range map[proto.Op]float64{
		proto.OpGetData: 10, proto.OpExists: 4, proto.OpGetChildren: 2, proto.OpSetData: 3, proto.OpMulti: 1,
	} {
		wantShare(t, op, counts[op], draws, weight/20)
	}
}

func TestSkew(t *testing.T) {
	m := newModel("/r", Workload{Sessions: 2, Nodes: 5, Skew: 1})
	var read, written [5]int
	for range draws {
		read[m.pick()]++
		written[m.pickOwn(&session{index: 1})]++
	}
	const total = 1 + 1/2.0 + 1/3.0 + 1/4.0 + 1/5.0
	for n, own := range []float64{0, 1 + 1/2.0, 0, 1/3.0 + 1/4.0 + 1/5.0, 0} {
		wantShare(t, n, read[n], draws, 1/float64(n+1)/total)
		wantShare(t, n, written[n], draws, own/total)
	}
}

func TestValueSizesCoverTheirRange(t *testing.T) {
	m := newModel("/r", Workload{Nodes: 3, ValueBytes: 2, MaxValueBytes: 5})
	var counts [6]int
	for version := range int32(draws) {
		counts[len(m.value(revision{2, version}))]++
	}
	for size, want := range []float64{0, 0, 0.25, 0.25, 0.25, 0.25} {
		wantShare(t, size, counts[size], draws, want)
	}
}

func TestBadMixes(t *testing.T) {
	for text, want := range map[string]string{
		"get=1,put=1": `no operation "put"`, "get=1,": `no operation ""`, "get=1,set": "weight of set",
		"get=0": "from 1", "get=0.5": "whole number", "get=1,get=2": "get twice",
	} {
		_, err := Lookup(text)
		wantError(t, err, want)
	}
}

// FuzzArguments holds what the parsers accept to be fit to run.
func FuzzArguments(f *testing.F) {
	f.Add(everyOperation)
	f.Add("500,20k,1.5M")
	f.Fuzz(func(t *testing.T, text string) {
		o := small(t, "unused", "get")
		rates, _ := ParseRates(text)
		for _, o.Rate = range rates {
			must(t, o.Validate())
		}
		if w, err := Lookup(text); err == nil {
			must(t, w.validate())
			if again, err := Lookup(w.Name); err != nil || again.Name != w.Name {
				t.Errorf("%q is named %q, which gives %q, %v", text, w.Name, again.Name, err)
			}
		}
	})
}
