package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/paddock-zk/paddock/benchmarks/internal/testbed"
	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/bench"
	"github.com/paddock-zk/paddock/tools/launch"
)

const (
	// retryPause is the resolution of a failover time. Without it the client would take a core from the servers.
	retryPause       = time.Millisecond
	failoverPatience = time.Minute
)

// measureFailover returns microseconds. Each run has an ensemble of its own, so that every member is warm.
func (p *plan) measureFailover(ctx context.Context, name string, f failure) (float64, error) {
	// A heavy warm-up would leave a long log, and ZooKeeper reads its log again when it changes role.
	light, err := bench.Lookup("lone")
	if err != nil {
		return 0, err
	}
	light.Sessions = 2 // ZooKeeper can sleep through a commit until its next request
	var times []float64
	for range p.runs {
		err := p.WithEnsemble(name, testbed.Stock, func(e *launch.Ensemble) error {
			leader, err := e.WaitLeader()
			if err != nil {
				return err
			}
			// Among equal logs the highest id is elected, so this one has to join the new leader as well.
			survivor := e.Members[slices.IndexFunc(e.Members, func(m *launch.Member) bool { return m != leader })]
			if warmup := p.warmupOf(name); warmup > 0 {
				o := bench.Options{Servers: []string{survivor.Addr}, Prefix: bench.DefaultPrefix, Workload: light, Duration: warmup}
				if _, err := bench.Run(ctx, o); err != nil {
					return err
				}
			}
			took, err := failOver(ctx, survivor.Addr, func() error { return leader.Signal(f.signal) })
			if err != nil {
				return err
			}
			micros := float64(took.Microseconds())
			times = append(times, micros)
			fmt.Fprintf(p.progress, progressPrefix+"\n", f.name, name, bench.FormatMicros(micros))
			return nil
		})
		if err != nil {
			return 0, err
		}
	}
	return median(times), nil
}

// failOver times the span from the fault until a session on addr has a write of a later epoch answered. The
// epoch matters because a signal takes a moment, in which the old leader may still commit.
func failOver(ctx context.Context, addr string, fault func() error) (time.Duration, error) {
	const path = "/failover"
	c, err := client.Dial(addr)
	if err != nil {
		return 0, err
	}
	defer func() { c.Drop() }()
	if _, err := c.Create(path, nil, proto.ModeEphemeral); err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, failoverPatience, errors.New("no new leader has committed a write"))
	defer cancel()
	epoch, start := c.LastZxid.Epoch(), time.Now()
	if err := fault(); err != nil {
		return 0, err
	}
	for ctx.Err() == nil {
		stat, err := c.Set(path, nil, proto.AnyVersion)
		if _, refused := errors.AsType[proto.Code](err); refused {
			return 0, err
		}
		if err != nil {
			if c, err = reconnect(ctx, c, addr); err != nil {
				return 0, err
			}
		} else if stat.Mzxid.Epoch() > epoch {
			return time.Since(start), nil
		}
	}
	return 0, context.Cause(ctx)
}

// reconnect resumes c's session as soon as addr takes it. With an error it returns c.
func reconnect(ctx context.Context, c *client.Conn, addr string) (*client.Conn, error) {
	for c.Drop(); ; time.Sleep(retryPause) {
		resumed, err := c.Resume(addr)
		if err == nil {
			return resumed, nil
		}
		if errors.Is(err, client.ErrExpired) || ctx.Err() != nil {
			return c, errors.Join(context.Cause(ctx), err)
		}
	}
}
