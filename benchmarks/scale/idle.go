package main

import (
	"slices"
	"time"

	"github.com/paddock-zk/paddock/tools/launch"
)

const (
	settleTime, idleTime = 2 * time.Second, 4 * time.Second
	maxIdlePercent       = 1
)

func idle(t *trial) error {
	return t.WithEnsemble(t.kind, t.jvmFlags, func(e *launch.Ensemble) error {
		t.server = e.Members[0].Server
		cpu := make([]time.Duration, len(e.Members))
		// A second call leaves what each server has used since the first.
		mark := func() error {
			for i, m := range e.Members {
				usage, err := m.Usage()
				if err != nil {
					return err
				}
				cpu[i] = usage.CPU - cpu[i]
			}
			return nil
		}
		return t.withConn(func(c *conn) error {
			ns := flatNodes(t.root)
			err := inTurn(
				func() error { return ns.fill(c, t.size) },
				func() error { return t.sleep(t.span(settleTime)) },
				mark,
				func() error { return t.sleep(t.span(idleTime)) },
				mark,
				func() error { return ns.checkCount(c, t.size) },
			)
			if err == nil {
				share := 100 * slices.Max(cpu).Seconds() / t.span(idleTime).Seconds()
				t.add(figure{label: "The busiest server's share of a core", value: share, unit: percent, limit: maxIdlePercent})
			}
			return err
		})
	})
}
