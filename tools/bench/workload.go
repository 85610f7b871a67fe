package bench

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// A Shape is the size of a workload.
type Shape struct {
	Sessions   int `json:"sessions"`
	Depth      int `json:"depth"` // requests that each session keeps in flight
	Nodes      int `json:"nodes"`
	ValueBytes int `json:"value_bytes"`
	Watchers   int `json:"watchers"` // sessions that only receive events
}

func (s Shape) String() string { return fmt.Sprintf("%d x %d", s.Sessions, s.Depth) }

// operationsPerRequest is 1, unless the operations are the events that a write causes.
func (s Shape) operationsPerRequest() int64 { return int64(max(s.Watchers, 1)) }

// A Variety makes nodes differ. In its zero value, all are as likely to be picked and all values have one size.
type Variety struct {
	// Skew is a Zipf exponent: the k-th node is picked in proportion to 1/k^Skew.
	Skew float64 `json:"skew,omitempty"`
	// MaxValueBytes, unless 0, gives each write a size from ValueBytes up to this.
	MaxValueBytes int `json:"max_value_bytes,omitempty"`
}

// A Workload is a pattern of requests. Its shape and variety may be changed.
type Workload struct {
	Name, Title string
	Shape
	Variety
	MostlyReads bool

	script func(*model) script
}

func (w *Workload) largestValue() int { return max(w.ValueBytes, w.MaxValueBytes) }

var mixShape = Shape{16, 64, 4096, 100, 0}

// Workloads lists every workload in its usual shape.
var Workloads = []Workload{
	{"get", "getData", Shape{16, 64, 4096, 100, 0}, Variety{}, true, readsAndWrites(0)},
	{"set", "setData", Shape{16, 64, 4096, 100, 0}, Variety{}, false, readsAndWrites(100)},
	{"mix", "90% getData, 10% setData", mixShape, Variety{}, true, readsAndWrites(10)},
	{"ephemeral", "Ephemeral create and delete", Shape{16, 64, 4096, 100, 0}, Variety{}, false, newEphemerals},
	{"multi", "multi of check, create, two sets, delete", Shape{16, 16, 4096, 100, 0}, Variety{}, false, newMultis},
	{"set-4k", "setData of 4 KiB", Shape{16, 16, 4096, 4096, 0}, Variety{}, false, readsAndWrites(100)},
	{"children", "getChildren of 512 names", Shape{16, 4, 512, 100, 0}, Variety{}, true, newListings},
	{"watch", "Events to 200 recursive watchers", Shape{1, 16, 4096, 100, 200}, Variety{}, false, newFanout},
	{"get-1", "getData, one at a time", Shape{64, 1, 4096, 100, 0}, Variety{}, true, readsAndWrites(0)},
	{"set-1", "setData, one at a time", Shape{64, 1, 4096, 100, 0}, Variety{}, false, readsAndWrites(100)},
	{"lone", "A lone writer", Shape{1, 1, 4096, 100, 0}, Variety{}, false, readsAndWrites(100)},
}

// Names lists the names of Workloads.
func Names() (names []string) {
	for _, w := range Workloads {
		names = append(names, w.Name)
	}
	return names
}

// Lookup finds a workload by name, or makes one of Operations and weights, as in "get=70,set=25,multi=5".
func Lookup(name string) (Workload, error) {
	if strings.Contains(name, "=") {
		return parseMix(name)
	}
	i := slices.Index(Names(), name)
	if i < 0 {
		return Workload{}, fmt.Errorf("no workload is called %q; there are %s", name, strings.Join(Names(), ", "))
	}
	return Workloads[i], nil
}

// Bounds on a shape, which keep a mistyped flag from exhausting memory.
const (
	maxSessions  = 1 << 15
	maxDepth     = maxEventLag / 4
	maxNodes     = 10_000_000
	maxSkew      = 10
	maxDataBytes = 1 << 32
)

func (w *Workload) validate() error {
	minWatchers, maxWatchers := 0, 0
	if w.Name == "watch" {
		minWatchers, maxWatchers = 1, maxSessions
	}
	switch {
	case !(w.Skew >= 0 && w.Skew <= maxSkew):
		return fmt.Errorf("workload %s: the skew must be from 0 to %d, not %v", w.Name, maxSkew, w.Skew)
	case w.Skew > 0 && (w.Name == "watch" || w.Name == "children"):
		return fmt.Errorf("workload %s picks no nodes at random, so it takes no skew", w.Name)
	}
	maxValueBytes := maxDataBytes / max(w.Nodes, w.Sessions*w.Depth, 1)
	for _, b := range []struct {
		what            string
		value, low, top int
	}{
		{"sessions", w.Sessions, 1, maxSessions},
		{"depth", w.Depth, 1, maxDepth},
		{"nodes (at least one for each session)", w.Nodes, w.Sessions, maxNodes},
		{"value bytes", w.ValueBytes, 0, maxValueBytes},
		{"the largest value's bytes", cmp.Or(w.MaxValueBytes, w.ValueBytes), w.ValueBytes, maxValueBytes},
		{"watchers", w.Watchers, minWatchers, maxWatchers},
	} {
		if b.value < b.low || b.value > b.top {
			return fmt.Errorf("workload %s: %s must be from %d to %d, not %d", w.Name, b.what, b.low, b.top, b.value)
		}
	}
	return nil
}
