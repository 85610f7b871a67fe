// Package bench puts a ZooKeeper-protocol server under load, checks every reply, and measures.
//
// A rate means nothing if the answers are wrong, or if the generator is the bottleneck. So the generator
// keeps a model of its nodes that makes a check a few comparisons (model.go), and spends as little as it can
// on the rest: one thread polls all sockets, a read takes every reply that has arrived, one write replaces
// them all, and no request allocates or reads the clock (driver.go). A goroutine per session would take from
// the server the cores that the two often share.
//
// It uses only the client protocol, and assumes only what ZooKeeper guarantees.
package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
)

// ErrWrong reports that the server broke one of ZooKeeper's guarantees.
var ErrWrong = errors.New("wrong reply")

var errNoOperations = errors.New("nothing was answered during the measurement; use a longer duration")

func wrong(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrWrong, fmt.Sprintf(format, args...))
}

// Options describe one run.
type Options struct {
	// Servers holds HOST:PORT addresses of one ensemble. Sessions take them in turn.
	Servers []string
	// Prefix starts the path of the run's own subtree. The server appends a sequence number.
	Prefix           string
	Workload         Workload
	Warmup, Duration time.Duration
	// Rate is the operations a second to send whatever the server does, and latency then counts from when a
	// request was due. Workload.Depth still bounds the requests in flight. 0 is the closed loop.
	Rate float64
	// Mark, if set, is called when the measurement starts and when it ends.
	Mark func()
	// During, if set, runs in its own goroutine from the start of the measurement, and may cut it into laps.
	// The measurement ends when it returns, or else after Duration, which ends ctx. Its error fails the run.
	During func(ctx context.Context, lap Lap) error
	// Progress, if set, is called at each phase and twice a second under load. The load waits for it.
	Progress func(Progress)
	// Label names the server or the run in the Result.
	Label string
}

// DefaultPrefix gives nodes paths of 34 bytes.
const DefaultPrefix = "/zk-bench-"

// Run creates a subtree, drives the workload in it, and removes it. Removal is tried after any error too,
// and after ctx is cancelled.
func Run(ctx context.Context, o Options) (result Result, err error) {
	if err := o.Validate(); err != nil {
		return Result{}, err
	}
	setup, err := dial(o.Servers[0])
	if err != nil {
		return Result{}, err
	}
	root, err := setup.Create(o.Prefix, nil, proto.ModePersistentSequential)
	if err != nil {
		_ = setup.Close()
		return Result{}, fmt.Errorf("make a subtree to work in: %w", err)
	}
	defer func() {
		o.report(Progress{Phase: "removing the nodes"})
		if failure := removeTree(o.Servers[0], root); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s is left on the server; delete it by hand: %w", root, failure))
		}
	}()

	o.report(Progress{Phase: "creating the nodes"})
	tree := newModel(root, o.Workload)
	d, err := prepare(ctx, setup, tree, o)
	if err != nil {
		return Result{}, err
	}
	defer d.close()
	if result, err = d.measure(ctx, o); err != nil {
		return Result{}, err
	}
	if err = context.Cause(ctx); err == nil {
		o.report(Progress{Phase: "reading the nodes back"})
		err = d.keepAlive(func() error {
			return withSession(o.Servers[0], func(c *client.Conn) error { return tree.audit(ctx, c) })
		})
	}
	if err == nil && result.Operations == 0 {
		err = errNoOperations
	}
	return result, errors.Join(err, d.askAll(proto.OpCloseSession))
}

// prepare creates the nodes and opens the sessions. It closes setup last, so that a server's connection
// limit is met now, and not when the audit needs one more connection.
func prepare(ctx context.Context, setup *client.Conn, tree *model, o Options) (*driver, error) {
	defer setup.Close()
	d := newDriver(tree, o)
	if err := tree.populate(ctx, setup); err != nil {
		return nil, err
	}
	for i := range o.Workload.Sessions + o.Workload.Watchers {
		err := context.Cause(ctx)
		if err == nil {
			err = d.open(o.Servers[i%len(o.Servers)])
		}
		if err != nil {
			_ = d.askAll(proto.OpCloseSession) // those that stay open expire
			d.close()
			return nil, err
		}
	}
	return d, nil
}

// Validate reports the first option that Run would refuse.
func (o *Options) Validate() error {
	switch {
	case len(o.Servers) == 0:
		return errors.New("no server to drive")
	case o.Duration <= 0 || o.Warmup < 0:
		return fmt.Errorf("the duration (%v) must be positive, and the warm-up (%v) not negative", o.Duration, o.Warmup)
	case o.Rate != 0 && checkRate(o.Rate) != nil:
		return checkRate(o.Rate)
	case !proto.ValidPath([]byte(o.Prefix + "0")):
		return fmt.Errorf("the prefix %q does not start a valid path; %q does", o.Prefix, DefaultPrefix)
	}
	return o.Workload.validate()
}

func dial(addr string) (*client.Conn, error) {
	c, err := client.Dial(addr)
	if errors.Is(err, client.ErrRefused) {
		err = fmt.Errorf("%w. Either it is not serving, or it allows too few connections from one address: "+
			"maxClientCnxns is 60 by default, and maxClientCnxns=0 in zoo.cfg lifts the limit", err)
	}
	return c, err
}

func withSession(addr string, use func(*client.Conn) error) error {
	c, err := dial(addr)
	if err != nil {
		return err
	}
	defer c.Close()
	return use(c)
}
