package main

import (
	"errors"
	"testing"

	"github.com/paddock-zk/paddock/benchmarks/internal/testbed"
)

func TestMarkdown(t *testing.T) {
	figures := func(cost, rate float64) []figure {
		return []figure{{"Read", cost, 5, micros}, {"Changes", rate, 0, perSecond}}
	}
	r := report{scenario{title: "Things", item: "things"}, []*trial{
		{kind: testbed.ZooKeeper, size: 10, failures: []error{errors.New("load: it ended\nand its log")}},
		{kind: testbed.ZooKeeper, size: 100, figures: figures(8, 1000)},
		{kind: testbed.Paddock, size: 10, figures: figures(0.25, 6000)},
		{kind: testbed.Paddock, size: 100, figures: figures(0.5, 4000)},
	}}
	const want = `
### Things, by number of things

| Figure | ZooKeeper, 10 | ZooKeeper, 100 | Paddock, 10 | Paddock, 100 | Paddock's growth | Ratio |
|---|--:|--:|--:|--:|--:|--:|
| Read, required under 5 µs | – | 8 µs (over) | 250 ns | 500 ns | 2.0x | 16.0x |
| Changes | – | 1k/s | 6k/s | 4k/s | 1.5x | 4.0x |

Not finished: ZooKeeper, 10 things, load: it ended
`
	if got := r.markdown(); got != want {
		t.Errorf("got%swant%s", got, want)
	}
}
