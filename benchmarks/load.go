package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/paddock-zk/paddock/tools/bench"
	"github.com/paddock-zk/paddock/tools/launch"
)

const (
	// paddockWarmup is shorter than ZooKeeper's because there is no JIT compiler to wait for.
	paddockWarmup = 2 * time.Second
	// rerunWarmup lets a warm server take up the new sessions and nodes of a later run.
	rerunWarmup = 500 * time.Millisecond
)

// A load is one server's figures for one workload.
type load struct{ perSecond, p99Micros, cpuMicros float64 }

func (p *plan) measureLoad(ctx context.Context, name string, w bench.Workload) (load, error) {
	jvmFlags, warmup := tunedForWrites, p.warmup
	if w.MostlyReads {
		jvmFlags = tunedForReads
	}
	if name == paddock {
		warmup = min(warmup, paddockWarmup)
	}
	var rates, p99s, cpus []float64
	err := p.withServer(name, jvmFlags, func(server *launch.Server) error {
		for range p.runs {
			result, cpu, err := runOnce(ctx, server, bench.Options{
				Servers: []string{server.Addr}, Prefix: bench.DefaultPrefix, Workload: w,
				Warmup: warmup, Duration: p.duration,
			})
			if err != nil {
				return err
			}
			cpuMicros := float64(cpu.Microseconds()) / float64(result.Operations)
			rates, p99s, cpus = append(rates, result.PerSecond), append(p99s, result.Latency.P99), append(cpus, cpuMicros)
			fmt.Fprintf(p.progress, "%-9s %-9s %8s  p99 %-8s  CPU: server %3.0f%%, generator %3.0f%%\n", w.Name, name,
				bench.FormatRate(result.PerSecond), bench.FormatMicros(result.Latency.P99),
				100*cpu.Seconds()/result.Seconds, 100*result.GeneratorCores)
			warmup = min(warmup, rerunWarmup)
		}
		return nil
	})
	if err != nil {
		return load{}, err
	}
	return load{median(rates), median(p99s), median(cpus)}, nil
}

// runOnce also returns the CPU time that the server used during the measurement.
func runOnce(ctx context.Context, server *launch.Server, o bench.Options) (bench.Result, time.Duration, error) {
	var marks []time.Duration
	var markErr error
	o.Mark = func() {
		usage, err := server.Usage()
		marks, markErr = append(marks, usage.CPU), errors.Join(markErr, err)
	}
	result, err := bench.Run(ctx, o)
	if err = errors.Join(err, markErr); err != nil {
		return result, 0, err
	}
	return result, marks[1] - marks[0], nil
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
