package main

import (
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/benchmarks/internal/testbed"
	"github.com/paddock-zk/paddock/tools/bench"
)

func TestTables(t *testing.T) {
	both := tables{servers: []string{testbed.ZooKeeper, testbed.Paddock}}
	both.addLoad(bench.Workloads[0], []load{{100e3, 20e3, 15}, {2.5e6, 700, 0.4}})
	both.addTree([]string{rowMemory, rowRestart}, 1000, []tree{{900e6, 4e6}, {300e6, 500e3}})
	both.addFailover(failures[0], []float64{600e3, 20e3})
	one := tables{servers: []string{testbed.Paddock}}
	one.addTree([]string{rowRestart}, 5, []tree{{300e6, 999.7}})
	var got strings.Builder
	for _, tables := range []tables{both, one} {
		if err := tables.print(&got); err != nil {
			t.Fatal(err)
		}
	}
	const want = `
| Workload | Sessions x in flight | ZooKeeper | Paddock | Ratio | ZooKeeper p99 | Paddock p99 ` +
		`| ZooKeeper CPU µs/op | Paddock CPU µs/op |
|---|--:|--:|--:|--:|--:|--:|--:|--:|
| getData | 16 x 64 | 100k/s | 2.5M/s | 25.0x | 20 ms | 700 µs | 15.00 | 0.40 |

| Large tree | ZooKeeper | Paddock | Ratio |
|---|--:|--:|--:|
| Resident memory, 1000 nodes | 900 MB | 300 MB | 3.0x |
| kill -9 to serving, 1000 nodes | 4 s | 500 ms | 8.0x |

| To the next committed write | ZooKeeper | Paddock | Ratio |
|---|--:|--:|--:|
| Leader killed | 600 ms | 20 ms | 30.0x |

| Large tree | Paddock |
|---|--:|
| kill -9 to serving, 5 nodes | 1 ms |
`
	if got.String() != want {
		t.Errorf("got%swant%s", &got, want)
	}
}

func TestMedian(t *testing.T) {
	if odd, even := median([]float64{9, 1, 2}), median([]float64{9, 1, 2, 4}); odd != 2 || even != 3 {
		t.Errorf("got %v and %v, want 2 and 3", odd, even)
	}
}

func TestPathsHave34Bytes(t *testing.T) {
	for _, node := range []int{0, 999_999} {
		if path := nodePath(node); len(path) != 34 {
			t.Errorf("%s has %d bytes", path, len(path))
		}
	}
}
