package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/paddock-zk/paddock/benchmarks/internal/testbed"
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

// A loadRow is a workload, on a standalone server or on an ensemble.
type loadRow struct {
	bench.Workload
	ensemble bool
}

// ensembleSessions names the workloads that also run on an ensemble, with sessions that it can share evenly.
var ensembleSessions = map[string]int{"set": 18, "mix": 18, "set-1": 63}

func loadRows() []loadRow {
	var alone, together []loadRow
	for _, w := range bench.Workloads {
		alone = append(alone, loadRow{w, false})
		if sessions, ok := ensembleSessions[w.Name]; ok {
			w.Name, w.Title, w.Sessions = "ensemble-"+w.Name, "Three servers, "+w.Title, sessions
			together = append(together, loadRow{w, true})
		}
	}
	return append(alone, together...)
}

func (p *plan) warmupOf(name string) time.Duration {
	if name == testbed.Paddock {
		return min(p.warmup, paddockWarmup)
	}
	return p.warmup
}

func (p *plan) measureLoad(ctx context.Context, name string, w loadRow) (load, error) {
	jvmFlags, warmup := testbed.TunedForWrites, p.warmupOf(name)
	if w.MostlyReads {
		jvmFlags = testbed.TunedForReads
	}
	var rates, p99s, cpus []float64
	err := p.withServers(name, jvmFlags, w.ensemble, func(servers []*launch.Server) error {
		for range p.runs {
			result, cpu, err := runOnce(ctx, servers, bench.Options{
				Prefix: bench.DefaultPrefix, Workload: w.Workload, Warmup: warmup, Duration: p.duration,
			})
			if err != nil {
				return err
			}
			cpuMicros := float64(cpu.Microseconds()) / float64(result.Operations)
			rates, p99s, cpus = append(rates, result.PerSecond), append(p99s, result.Latency.P99), append(cpus, cpuMicros)
			fmt.Fprintf(p.progress, progressPrefix+"  p99 %-8s  CPU: server %3.0f%%, generator %3.0f%%\n", w.Name, name,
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

// runOnce loads the servers, and also returns the CPU time that they used together during the measurement.
func runOnce(ctx context.Context, servers []*launch.Server, o bench.Options) (bench.Result, time.Duration, error) {
	var marks []time.Duration
	var markErr error
	o.Servers = each(servers, func(server *launch.Server) string { return server.Addr })
	o.Mark = func() {
		var cpu time.Duration
		for _, server := range servers {
			usage, err := server.Usage()
			cpu, markErr = cpu+usage.CPU, errors.Join(markErr, err)
		}
		marks = append(marks, cpu)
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

// withServers is WithServer or WithEnsemble.
func (p *plan) withServers(name string, jvmFlags []string, ensemble bool, use func([]*launch.Server) error) error {
	if !ensemble {
		return p.WithServer(name, jvmFlags, func(server *launch.Server) error { return use([]*launch.Server{server}) })
	}
	return p.WithEnsemble(name, jvmFlags, func(e *launch.Ensemble) error {
		return use(each(e.Members, func(m *launch.Member) *launch.Server { return m.Server }))
	})
}
