package main

import (
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/benchmarks/internal/testbed"
	"github.com/paddock-zk/paddock/tools/bench"
)

func measured(perSecond, p99Micros, cpuMicros float64) load {
	w := bench.Workloads[0]
	return load{bench.Result{Title: w.Title, Shape: w.Shape, PerSecond: perSecond, Latency: bench.Latency{P99: p99Micros}}, cpuMicros}
}

func TestTables(t *testing.T) {
	slow := measured(100e3, 20e3, 15)
	both := figures{
		servers: []string{testbed.ZooKeeper, testbed.Paddock}, treeNodes: 1000,
		loads: map[row][]load{
			loadRows[0].row: {slow, measured(2.5e6, 700, 0.4)},
			loadRows[1].row: {slow, measured(599e3, 700, 0.4)},
			loadRows[2].row: {slow, measured(2.5e6, 30e3, 0.4)},
		},
		costs: map[row][]float64{rowMemory: {900e6, 300e6}, rowRestart: {4e6, 1e6}, failures[0].row: {600e3, 20e3}},
	}
	one := figures{servers: []string{testbed.Paddock}, treeNodes: 5, costs: map[row][]float64{rowRestart: {999.7}}}
	var got strings.Builder
	for _, f := range []figures{both, one} {
		if err := printTables(&got, f.page().Tables); err != nil {
			t.Fatal(err)
		}
	}
	const want = `
| Workload | Sessions x in flight | ZooKeeper | Paddock | Ratio | Target | Met | ZooKeeper p99 | Paddock p99 ` +
		`| ZooKeeper CPU µs/op | Paddock CPU µs/op |
|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|
| getData | 16 x 64 | 100k/s | 2.5M/s | 25.0x | 20x | yes | 20 ms | 700 µs | 15.00 | 0.40 |
| getData | 16 x 64 | 100k/s | 599k/s | 5.9x | 6x | no | 20 ms | 700 µs | 15.00 | 0.40 |
| getData | 16 x 64 | 100k/s | 2.5M/s | 25.0x | 12x | no: p99 | 20 ms | 30 ms | 15.00 | 0.40 |

| Large tree | ZooKeeper | Paddock | Ratio | Target | Met |
|---|--:|--:|--:|--:|--:|
| Resident memory, 1000 nodes | 900 MB | 300 MB | 3.0x | 3x | yes |
| kill -9 to serving, 1000 nodes | 4 s | 1 s | 4.0x | 6x | no |

| To the next committed write | ZooKeeper | Paddock | Ratio | Target | Met |
|---|--:|--:|--:|--:|--:|
| Leader killed | 600 ms | 20 ms | 30.0x | 10x | yes |

| Large tree | Paddock |
|---|--:|
| kill -9 to serving, 5 nodes | 1 ms |
`
	if got.String() != want {
		t.Errorf("got%swant%s", &got, want)
	}
	if rows := both.page().Ratios.Rows; len(rows) != 6 || rows[5].Value != 30 || rows[5].Target != 10 {
		t.Errorf("the plot has %v", rows)
	}
}

func TestFamiliesShareOneKindOfServer(t *testing.T) {
	p, rows := plan{rows: rowNames()}, 0
	for _, family := range p.families() {
		for _, r := range family {
			rows++
			w, first := r.workload(), family[0]
			if w.MostlyReads != first.workload().MostlyReads || r.onEnsemble() != first.onEnsemble() {
				t.Errorf("%s needs another server than %s", r.name, first.name)
			}
			if r.onEnsemble() && w.Sessions%3 != 0 {
				t.Errorf("%s has %d sessions for three servers", r.name, w.Sessions)
			}
		}
	}
	if rows != len(loadRows) {
		t.Errorf("the families hold %d rows of %d", rows, len(loadRows))
	}
}

func TestMedian(t *testing.T) {
	if odd, even := median([]float64{9, 1, 2}), median([]float64{9, 1, 2, 4}); odd != 2 || even != 3 {
		t.Errorf("got %v and %v, want 2 and 3", odd, even)
	}
	runs := []load{measured(1, 20, 900), measured(2, 90, 100), measured(9, 10, 200)}
	if got, want := medianLoad(runs), measured(2, 20, 200); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestPathsHave34Bytes(t *testing.T) {
	for _, node := range []int{0, 999_999} {
		if path := nodePath(node); len(path) != 34 {
			t.Errorf("%s has %d bytes", path, len(path))
		}
	}
}
