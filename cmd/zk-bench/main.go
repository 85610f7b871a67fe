// Command zk-bench measures a ZooKeeper-protocol server and checks every reply.
package main

import (
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/paddock-zk/paddock/server"
	"github.com/paddock-zk/paddock/tools/bench"
)

const (
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

func main() {
	var o bench.Options
	report := bench.Report{To: os.Stdout}
	servers := flag.String("servers", "127.0.0.1:2181", "comma-separated `HOST:PORT` addresses of one ensemble")
	flag.StringVar(&o.Prefix, "prefix", bench.DefaultPrefix, "`path` of the subtree to work in, less its sequence number")
	flag.DurationVar(&o.Duration, "duration", 10*time.Second, "how long to measure each workload")
	flag.DurationVar(&o.Warmup, "warmup", 2*time.Second, "how long to run each workload before measuring")
	flag.BoolVar(&report.JSON, "json", false, "print one JSON object for each workload")
	var overrides []func(*bench.Shape)
	shapeFlag := func(name, help string, set func(*bench.Shape, int)) {
		flag.Func(name, help+" (default: the workload's)", func(text string) error {
			n, err := strconv.Atoi(text)
			overrides = append(overrides, func(s *bench.Shape) { set(s, n) })
			return err
		})
	}
	shapeFlag("sessions", "`number` of sessions that send requests", func(s *bench.Shape, n int) { s.Sessions = n })
	shapeFlag("depth", "`number` of requests in flight in each session", func(s *bench.Shape, n int) { s.Depth = n })
	shapeFlag("nodes", "`number` of nodes", func(s *bench.Shape, n int) { s.Nodes = n })
	shapeFlag("size", "`bytes` in a value", func(s *bench.Shape, n int) { s.ValueBytes = n })
	shapeFlag("watchers", "`number` of watchers in the watch workload", func(s *bench.Shape, n int) {
		if s.Watchers > 0 {
			s.Watchers = n
		}
	})
	version := flag.Bool("version", false, "print the version")
	flag.Usage = usage
	flag.Parse()
	if *version {
		fmt.Println(server.Version)
		return
	}
	o.Servers = strings.Split(*servers, ",")

	var runs []bench.Options
	for _, name := range flag.Args() {
		if strings.HasPrefix(name, "-") {
			exit(exitUsage, fmt.Errorf("%q must come before the workloads", name))
		}
		var err error
		if o.Workload, err = bench.Lookup(name); err != nil {
			exit(exitUsage, err)
		}
		for _, override := range overrides {
			override(&o.Workload.Shape)
		}
		if err := o.Validate(); err != nil {
			exit(exitUsage, err)
		}
		runs = append(runs, o)
	}
	if len(runs) == 0 {
		usage()
		os.Exit(exitUsage)
	}

	ctx := bench.Interruptible()
	for _, o := range runs {
		result, err := bench.Run(ctx, o)
		if err == nil {
			err = report.Add(result)
		}
		if err != nil && ctx.Err() != nil {
			exit(exitInterrupted, err)
		}
		if err != nil {
			exit(exitFailed, fmt.Errorf("%s: %w", o.Workload.Name, err))
		}
	}
}

func usage() {
	fmt.Fprint(os.Stderr, "Usage: zk-bench [FLAGS] WORKLOAD...\n\nWorkloads, with sessions x requests in flight:\n")
	for _, w := range bench.Workloads {
		fmt.Fprintf(os.Stderr, "  %-10s %-8v %s\n", w.Name, w.Shape, w.Title)
	}
	fmt.Fprint(os.Stderr, "\nFlags:\n")
	flag.PrintDefaults()
}

func exit(code int, err error) {
	fmt.Fprintln(os.Stderr, "zk-bench:", err)
	os.Exit(code)
}
