// Command scale measures Paddock and Debian's ZooKeeper at large sizes and at a tenth of them, and prints
// Markdown tables. A cost per item that grows between the two is the fault that it looks for.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/paddock-zk/paddock/benchmarks/internal/testbed"
	"github.com/paddock-zk/paddock/tools/bench"
)

// A scenario is one table. Its cases share a server and whatever they have loaded into it.
type scenario struct {
	cases       []string
	title, item string
	fullSize    int
	jvmFlags    []string
	reuse       reuse
	measure     func(*trial) error
}

// Scenarios with the same flags are neighbours, so that one warm JVM serves them.
var scenarios = []scenario{
	{[]string{"connections"}, "Connections", "connections", 10_000, testbed.TunedForReads, warmJVM, connections},
	{[]string{"watches"}, "Watches", "watches", 1_000_000, testbed.TunedForReads, warmJVM, watches},
	{[]string{"children"}, "One directory", "children", 1_000_000, testbed.TunedForWrites, warmJVM, children},
	{[]string{"sessions"}, "Sessions", "sessions", 10_000, testbed.TunedForWrites, warmJVM, sessions},
	{[]string{"acls"}, "Distinct digest ACLs", "ACLs", 10_000, testbed.TunedForWrites, warmJVM, acls},
	{[]string{"quotas"}, "Quotas in force", "quotas", 10_000, testbed.TunedForWrites, warmJVM, quotas},
	{[]string{"flood"}, "A flood beside a light session", "requests in flight", 10_000, testbed.TunedForWrites, warmJVM, flood},
	{[]string{"locks"}, "A lock through go-zookeeper", "contenders", 50, testbed.TunedForWrites, warmJVM, goLocks},
	{[]string{"curator"}, "A lock through Curator", "contenders", 50, testbed.TunedForWrites, warmJVM, curatorLocks},
	{[]string{"values"}, "Values of 1 MB", "nodes", 500, testbed.TunedForWrites, warmJVM, values},
	{[]string{"idle"}, "An idle ensemble", "nodes", 100_000, testbed.Stock, noServer, idle},
	{[]string{"tree", "snapshot", "copy"}, "A large tree", "nodes", 10_000_000, tunedForLargeTree, newServer, largeTree},
	{[]string{"churn"}, "Churn", "paths", churnPaths, testbed.TunedForWrites, newServer, churn},
}

// A plan is what the flags ask for.
type plan struct {
	testbed.Bed
	cases, servers  []string
	scale           float64
	warmup, timeCap time.Duration
	progress        io.Writer

	warm *warmServer // kept from the last trial, if any
}

func allCases() (names []string) {
	for _, s := range scenarios {
		names = append(names, s.cases...)
	}
	return names
}

func main() {
	p := plan{cases: allCases(), servers: []string{testbed.ZooKeeper, testbed.Paddock}, progress: os.Stderr}
	testbed.ListFlag("cases", &p.cases)
	testbed.ListFlag("servers", &p.servers)
	flag.Float64Var(&p.scale, "scale", 1, "a `factor` on all sizes and durations")
	flag.DurationVar(&p.warmup, "warmup", 12*time.Second, "how long a new ZooKeeper is warmed up, before -scale")
	flag.DurationVar(&p.timeCap, "cap", 2*time.Minute, "the longest that one step may take, beyond any set duration")
	p.DefineFlags()
	flag.Parse()
	if flag.NArg() > 0 || !(p.scale > 0 && p.scale <= 10) || p.timeCap <= 0 || p.warmup < 0 {
		fmt.Fprintln(os.Stderr, "scale takes only flags; -scale must be above 0 and at most 10, "+
			"-cap positive and -warmup not negative")
		os.Exit(2)
	}

	// A generator keeps its processor while it waits. With spare ones, a light session never queues behind it.
	runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 3)
	err := testbed.RequireDisk(p.Dir)
	if err == nil {
		err = p.run(bench.Interruptible(), func(r report) { fmt.Print(r.markdown()) })
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "scale:", err)
		os.Exit(1)
	}
}

// run measures the plan, and hands over each table as soon as it is complete. A failed trial does not end it.
func (p plan) run(ctx context.Context, done func(report)) (err error) {
	if p.Dir, err = os.MkdirTemp(p.Dir, "paddock-scale-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.dropWarmServer(), os.RemoveAll(p.Dir)) }()
	p.Config = serverConfig
	if err := p.FindServers(p.servers); err != nil {
		return err
	}
	failures := 0
	for _, s := range scenarios {
		if !slices.ContainsFunc(s.cases, p.wants) {
			continue
		}
		r := report{scenario: s}
		for _, server := range p.servers {
			for _, share := range []float64{0.1, 1} {
				t := p.try(ctx, s, server, share)
				r.trials, failures = append(r.trials, t), failures+len(t.failures)
			}
		}
		if done(r); ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	if failures > 0 {
		return fmt.Errorf("steps that did not finish: %d", failures)
	}
	return nil
}

func (p *plan) wants(name string) bool { return slices.Contains(p.cases, name) }

// span scales a duration, but leaves it long enough to measure something.
func (p *plan) span(full time.Duration) time.Duration {
	return max(time.Duration(float64(full)*p.scale), 50*time.Millisecond)
}
