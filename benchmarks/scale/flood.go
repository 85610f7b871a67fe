package main

import (
	"fmt"
	"time"

	"github.com/paddock-zk/paddock/tools/bench"
)

const (
	floodTime   = 2 * time.Second
	maxLightP99 = 5 * time.Millisecond
)

var operations = []struct{ workload, noun string }{{"get", "read"}, {"set", "write"}}

func flood(t *trial) error {
	for _, heavy := range operations {
		err := t.beside(t.server.Addr, load{workload: heavy.workload, sessions: 1, depth: t.size}, func(heavyLap bench.Lap) error {
			for _, light := range operations {
				err := t.beside(t.server.Addr, lightLoad(light.workload), func(lap bench.Lap) error {
					latency, err := t.latencyDuring(lap, func() error { return t.sleep(t.span(floodTime)) })
					if err == nil {
						label := fmt.Sprintf("Flood of %ss: light %s p99", heavy.noun, light.noun)
						t.add(figure{label: label, value: latency.P99, unit: micros, limit: toMicros(maxLightP99)})
					}
					return err
				})
				if err != nil {
					return err
				}
			}
			result, err := heavyLap()
			if err == nil {
				t.add(figure{label: fmt.Sprintf("Flood of %ss: its own rate", heavy.noun), value: result.PerSecond, unit: perSecond})
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
