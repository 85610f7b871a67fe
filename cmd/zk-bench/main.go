// Command zk-bench measures a ZooKeeper-protocol server and checks every reply.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/paddock-zk/paddock/tools/bench"
	"github.com/paddock-zk/paddock/tools/bench/report"
)

const (
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

func main() {
	p, err := parseArguments()
	if err != nil {
		exit(exitUsage, err)
	}
	ctx := bench.Interruptible()
	if err := p.run(ctx); err != nil && ctx.Err() != nil {
		exit(exitInterrupted, err)
	} else if err != nil {
		exit(exitFailed, err)
	}
}

// A plan is what the arguments ask for.
type plan struct {
	workloads []bench.Options
	rates     []float64 // of each workload's runs; 0 is the closed loop
	sweep     bool
	output    bench.Report
	page      report.Page    // with the saved results
	results   []bench.Result // of the runs so far
	pagePath  string
}

func (p *plan) run(ctx context.Context) error {
	if err := p.savePage(); err != nil { // so that a bad path shows before the runs
		return err
	}
	for _, o := range p.workloads {
		rates := p.rates
		if p.sweep {
			peak, err := p.measure(ctx, o)
			if err != nil {
				return err
			}
			rates = bench.SweepRates(peak.PerSecond)
		}
		for _, o.Rate = range rates {
			if _, err := p.measure(ctx, o); err != nil {
				return err
			}
		}
	}
	return nil
}

// measure does one run and reports it at once, so that an interrupt loses no finished run.
func (p *plan) measure(ctx context.Context, o bench.Options) (bench.Result, error) {
	title := o.Workload.Name
	if o.Rate > 0 {
		title += " at " + bench.FormatRate(o.Rate)
	}
	show, erase := bench.ShowProgress(os.Stderr, title)
	o.Progress = show
	result, err := bench.Run(ctx, o)
	erase()
	if err != nil {
		return result, fmt.Errorf("%s: %w", title, err)
	}
	if err := p.output.Add(result); err != nil {
		return result, err
	}
	p.results = append(p.results, result)
	return result, p.savePage()
}

func (p *plan) savePage() error {
	if p.pagePath == "" {
		return nil
	}
	page := p.page
	page.Add("this run", p.results)
	return report.Save(p.pagePath, page.WriteHTML)
}

func exit(code int, err error) {
	fmt.Fprintln(os.Stderr, "zk-bench:", err)
	os.Exit(code)
}
