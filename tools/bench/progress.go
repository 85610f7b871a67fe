package bench

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

const progressInterval = 500 * time.Millisecond

// Progress says how far a run has come.
type Progress struct {
	Phase string
	// The rest is set only under load.
	Elapsed, Total time.Duration
	PerSecond      float64 // since the last report
	P99Micros      float64 // since the measurement began, and 0 in the warm-up
}

func (p Progress) String() string {
	if p.Total == 0 {
		return p.Phase
	}
	const cells = 16
	filled := int(cells * min(p.Elapsed.Seconds()/p.Total.Seconds(), 1))
	text := fmt.Sprintf("%s [%s%s] %v of %v  %s", p.Phase, strings.Repeat("#", filled), strings.Repeat("-", cells-filled),
		p.Elapsed.Truncate(time.Second), p.Total, FormatRate(p.PerSecond))
	if p.P99Micros > 0 {
		text += "  p99 " + FormatMicros(p.P99Micros)
	}
	return text
}

func (o *Options) report(p Progress) {
	if o.Progress != nil {
		o.Progress(p)
	}
}

// runPhase turns the loop for the span, and reports now and then.
func (d *driver) runPhase(ctx context.Context, o *Options, phase string, span time.Duration) error {
	for start := d.now; d.now-start < span && ctx.Err() == nil; {
		from, operations := d.now, d.latency.operations
		if err := d.runFor(ctx, min(span-(d.now-start), progressInterval)); err != nil {
			return err
		}
		if o.Progress == nil || d.now == from {
			continue
		}
		d.latency.endRun()
		p := Progress{phase, d.now - start, span, float64(d.latency.operations-operations) / (d.now - from).Seconds(), 0}
		if whole := d.latency.whole; whole != nil {
			p.P99Micros = whole.micros(99)
		}
		o.Progress(p)
	}
	return nil
}

// ShowProgress keeps one line of a terminal up to date until erase is called. If out is not a terminal, show is nil.
// Another goroutine does the writing, because a slow terminal must not hold up the load.
func ShowProgress(out *os.File, title string) (show func(Progress), erase func()) {
	const eraseLine = "\r\x1b[K"
	if !term.IsTerminal(int(out.Fd())) || os.Getenv("TERM") == "dumb" {
		return nil, func() {}
	}
	updates, done := make(chan Progress, 8), make(chan struct{})
	go func() {
		defer close(done)
		for p := range updates {
			line := []rune(title + ": " + p.String())
			if width, _, _ := term.GetSize(int(out.Fd())); width > 0 { // a wrapped line could not be erased
				line = line[:min(len(line), width-1)]
			}
			fmt.Fprint(out, eraseLine, string(line))
		}
		fmt.Fprint(out, eraseLine)
	}()
	show = func(p Progress) {
		select {
		case updates <- p:
		default:
		}
	}
	return show, func() {
		close(updates)
		<-done
	}
}
