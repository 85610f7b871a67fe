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
	paddockWarmup = time.Second
	// reshapeWarmup lets a warm JVM adjust to another number of sessions and requests in flight.
	reshapeWarmup = 2 * time.Second
	// rerunWarmup lets a warm server take up the new sessions and nodes of a later run.
	rerunWarmup = 500 * time.Millisecond
)

// A load is one server's figures for one workload.
type load struct {
	bench.Result
	cpuMicros float64 // the server's, for one operation
}

func (p *plan) warmupOf(name string) time.Duration {
	if name == testbed.Paddock {
		return min(p.warmup, paddockWarmup)
	}
	return p.warmup
}

// measureFamily measures rows that share a server. Only the first has the full warm-up.
func (p *plan) measureFamily(ctx context.Context, name string, family []loadRow) (loads []load, err error) {
	jvmFlags, warmup := testbed.TunedForWrites, p.warmupOf(name)
	if family[0].workload().MostlyReads {
		jvmFlags = testbed.TunedForReads
	}
	err = p.withServers(name, jvmFlags, family[0].onEnsemble(), func(servers []*launch.Server) error {
		for _, r := range family {
			measured, err := p.measureLoad(ctx, name, servers, r.workload(), warmup)
			if err != nil {
				return err
			}
			loads, warmup = append(loads, measured), min(warmup, reshapeWarmup)
		}
		return nil
	})
	return loads, err
}

func (p *plan) measureLoad(
	ctx context.Context, name string, servers []*launch.Server, w bench.Workload, warmup time.Duration,
) (load, error) {
	var runs []load
	for range p.runs {
		result, cpu, err := runOnce(ctx, servers, bench.Options{
			Prefix: bench.DefaultPrefix, Workload: w, Warmup: warmup, Duration: p.duration, Label: testbed.Titles[name],
		})
		if err != nil {
			return load{}, err
		}
		runs = append(runs, load{result, float64(cpu.Microseconds()) / float64(result.Operations)})
		fmt.Fprintf(p.progress, progressPrefix+"  p99 %-8s  CPU: server %3.0f%%, generator %3.0f%%\n", w.Name, name,
			bench.FormatRate(result.PerSecond), bench.FormatMicros(result.Latency.P99),
			100*cpu.Seconds()/result.Seconds, 100*result.GeneratorCores)
		warmup = min(warmup, rerunWarmup)
	}
	return medianLoad(runs), nil
}

// medianLoad takes the median of each figure that is reported.
func medianLoad(runs []load) load {
	fields := func(l *load) []*float64 {
		t := &l.Latency
		return []*float64{&l.PerSecond, &l.cpuMicros, &l.GeneratorCores, &t.P50, &t.P90, &t.P99, &t.P999, &t.Max}
	}
	middle := runs[0]
	for i, field := range fields(&middle) {
		*field = median(each(runs, func(run load) float64 { return *fields(&run)[i] }))
	}
	return middle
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
