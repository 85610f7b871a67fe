package main

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/benchmarks/internal/testbed"
	"github.com/paddock-zk/paddock/tools/launch"
)

var figuresOf = map[string]int{
	"connections": 7, "watches": 3, "children": 9, "sessions": 4, "acls": 4, "quotas": 5, "flood": 6,
	"locks": 1, "curator": 1, "values": 3, "idle": 1, "tree": 17, "churn": 9,
}

func tinyPlan(t *testing.T, binary string, cases ...string) plan {
	return plan{
		Dir: t.TempDir(), Binary: binary, cases: cases, servers: []string{testbed.Paddock},
		scale: 0.0005, timeCap: 2 * time.Minute, progress: t.Output(),
	}
}

func expectSoundFigures(t *testing.T, p plan) {
	var trials []*trial
	if err := p.run(t.Context(), func(r report) { trials = append(trials, r.trials...) }); err != nil {
		t.Fatal(err)
	}
	if want := 2 * len(p.servers); len(trials) != want {
		t.Errorf("%d trials, want %d", len(trials), want)
	}
	for _, one := range trials {
		if want := figuresOf[p.cases[0]]; len(one.figures) != want {
			t.Errorf("%d figures, want %d", len(one.figures), want)
		}
		for _, f := range one.figures {
			mayBeNothing := f.unit == growthBytes || f.unit == percent
			if math.IsNaN(f.value) || math.IsInf(f.value, 0) || f.value <= 0 && !mayBeNothing {
				t.Errorf("%s is %v", f.label, f.value)
			}
		}
	}
	if left, err := os.ReadDir(p.Dir); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestCases(t *testing.T) {
	binary, err := launch.BuildPaddock(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range scenarios {
		if !slices.Contains(s.cases, "curator") { // which needs Java
			t.Run(s.cases[0], func(t *testing.T) {
				t.Parallel()
				expectSoundFigures(t, tinyPlan(t, binary, s.cases...))
			})
		}
	}
	t.Run("the run goes on after a time cap", func(t *testing.T) {
		p := tinyPlan(t, binary, "sessions", "locks")
		p.timeCap = 20 * time.Millisecond // less than either case waits
		var out string
		err := p.run(t.Context(), func(r report) { out += r.markdown() })
		if err == nil || strings.Count(out, "not done within 20ms") != 4 {
			t.Errorf("gave %v after%s", err, out)
		}
	})
}
