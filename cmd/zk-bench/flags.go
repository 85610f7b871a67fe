package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/paddock-zk/paddock/server"
	"github.com/paddock-zk/paddock/tools/bench"
)

// savedSuffix tells a file of results from a workload.
const savedSuffix = ".json"

func parseArguments() (*plan, error) {
	p := &plan{output: bench.Report{To: os.Stdout}, rates: []float64{0}}
	var o bench.Options
	servers := flag.String("servers", "127.0.0.1:2181", "comma-separated `HOST:PORT` addresses of one ensemble")
	flag.StringVar(&o.Prefix, "prefix", bench.DefaultPrefix, "`path` of the subtree to work in, less its sequence number")
	flag.DurationVar(&o.Duration, "duration", 10*time.Second, "how long each run measures")
	flag.DurationVar(&o.Warmup, "warmup", 2*time.Second, "how long each run loads the server before measuring")
	flag.Func("rate", "send fixed `rates` of operations a second, one run each, as in 500,20k,1.5M (default: a closed loop)",
		func(text string) (err error) {
			p.rates, err = bench.ParseRates(text)
			return err
		})
	flag.BoolVar(&p.sweep, "sweep", false, "run a closed loop, then fixed rates from 5% to 100% of what it reached")
	flag.BoolVar(&p.output.JSON, "json", false, "print one JSON object for each run")
	flag.StringVar(&p.pagePath, "html", "", "write a report with plots to this `file`")
	flag.StringVar(&p.page.Title, "title", "zk-bench report", "the report's `heading`")
	flag.StringVar(&o.Label, "label", "", "the `name` of these runs in JSON and in a report (default: the servers)")
	version := flag.Bool("version", false, "print the version")
	reshape := workloadFlags()
	flag.Usage = usage
	flag.Parse()
	o.Servers, o.Label = strings.Split(*servers, ","), cmp.Or(o.Label, *servers)
	switch {
	case *version:
		fmt.Println(server.Version)
		os.Exit(0)
	case flag.NArg() == 0:
		usage()
		os.Exit(exitUsage)
	case p.sweep && p.rates[0] > 0:
		return nil, errors.New("-sweep chooses its own rates; give either it or -rate")
	case strings.HasSuffix(p.pagePath, savedSuffix):
		return nil, fmt.Errorf("-html would overwrite %q; name an HTML file", p.pagePath)
	}
	for _, arg := range flag.Args() {
		var err error
		switch {
		case strings.HasPrefix(arg, "-"):
			err = fmt.Errorf("%q must come before the workloads", arg)
		case strings.HasSuffix(arg, savedSuffix):
			err = p.addSaved(arg)
		default:
			err = p.addWorkload(arg, o, reshape)
		}
		if err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *plan) addWorkload(name string, o bench.Options, reshape func(*bench.Workload)) (err error) {
	if o.Workload, err = bench.Lookup(name); err != nil {
		return err
	}
	reshape(&o.Workload)
	p.workloads, p.output.NameWidth = append(p.workloads, o), max(p.output.NameWidth, len(o.Workload.Name))
	return o.Validate()
}

func (p *plan) addSaved(path string) error {
	if p.pagePath == "" {
		return fmt.Errorf("%q can only go into a report; add -html FILE", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	results, err := bench.ReadResults(file)
	if err != nil {
		return fmt.Errorf("%q is not the output of -json: %w", path, err)
	}
	p.page.Add(path, results)
	return nil
}

// workloadFlags defines the flags whose default is the workload's own, and returns what applies those given.
func workloadFlags() (reshape func(*bench.Workload)) {
	const asWorkload = " (default: the workload's)"
	var changes []func(*bench.Workload)
	count := func(name, help string, set func(*bench.Workload, int)) {
		flag.Func(name, help+asWorkload, func(text string) error {
			n, err := strconv.Atoi(text)
			changes = append(changes, func(w *bench.Workload) { set(w, n) })
			return err
		})
	}
	count("sessions", "`number` of sessions that send requests", func(w *bench.Workload, n int) { w.Sessions = n })
	count("depth", "`number` of requests in flight in each session", func(w *bench.Workload, n int) { w.Depth = n })
	count("nodes", "`number` of nodes", func(w *bench.Workload, n int) { w.Nodes = n })
	count("watchers", "`number` of watchers in the watch workload", func(w *bench.Workload, n int) {
		if w.Watchers > 0 {
			w.Watchers = n
		}
	})
	flag.Func("size", "`bytes` in a value, or a range such as 10-4096"+asWorkload, func(text string) error {
		from, to, isRange := strings.Cut(text, "-")
		low, err := strconv.Atoi(from)
		high := 0
		if isRange && err == nil {
			high, err = strconv.Atoi(to)
		}
		if err != nil || isRange && high < low {
			return errors.New("want a number of bytes, or a rising range such as 10-4096")
		}
		changes = append(changes, func(w *bench.Workload) { w.ValueBytes, w.MaxValueBytes = low, high })
		return nil
	})
	skew := flag.Float64("skew", 0, "Zipf `exponent` of the choice of nodes, such as 0.99 (default: all alike)")
	return func(w *bench.Workload) {
		w.Skew = *skew
		for _, change := range changes {
			change(w)
		}
	}
}

func usage() {
	fmt.Fprint(os.Stderr, "Usage: zk-bench [FLAGS] WORKLOAD...\n       zk-bench -html FILE [FLAGS] SAVED.json... [WORKLOAD...]\n",
		"\nWorkloads, with sessions x requests in flight:\n")
	for _, w := range bench.Workloads {
		fmt.Fprintf(os.Stderr, "  %-10s %-8v %s\n", w.Name, w.Shape, w.Title)
	}
	fmt.Fprintf(os.Stderr, "or a mix by weight, such as get=70,set=25,multi=5, of %s.\n\nFlags:\n",
		strings.Join(bench.Operations(), ", "))
	flag.PrintDefaults()
}
