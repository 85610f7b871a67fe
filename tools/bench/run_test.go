package bench

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/launch"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

// small returns a brief run of a workload in a shape that is quick to set up.
func small(t *testing.T, addr, name string) Options {
	w, err := Lookup(name)
	must(t, err)
	w.Sessions, w.Depth, w.Nodes, w.Watchers = 2, min(w.Depth, 8), 4, min(w.Watchers, 3)
	return Options{Servers: []string{addr}, Prefix: DefaultPrefix, Workload: w, Duration: 50 * time.Millisecond}
}

// ownSubtrees lists the paths of the subtrees that runs have made.
func ownSubtrees(c *client.Conn) (paths []string, err error) {
	names, err := c.Children("/")
	for _, name := range names {
		if strings.HasPrefix("/"+name, DefaultPrefix) {
			paths = append(paths, "/"+name)
		}
	}
	return paths, err
}

func wantClean(t *testing.T, addr string) {
	t.Helper()
	must(t, withSession(addr, func(c *client.Conn) error {
		left, err := ownSubtrees(c)
		if len(left) > 0 {
			t.Errorf("left on the server: %v", left)
		}
		return err
	}))
}

// testAgainst runs all the tests that need a server.
func testAgainst(t *testing.T, program launch.Program) {
	server, err := launch.Start(launch.Options{
		Program: program, Dir: t.TempDir(), Config: []string{"maxClientCnxns=100"},
	})
	must(t, err)
	defer server.Kill()
	for name, test := range map[string]func(*testing.T, string){
		"workloads": testWorkloads, "shapes": testShapes, "lies": testLies, "audit": testAudit, "spread": testSpread,
		"pings": testPings, "cancel": testCancel, "limits": testLimits,
		"rate": testFixedRate, "stall": testStall, "during": testDuring, "progress": testProgress, "slow audit": testSlowAudit,
	} {
		t.Run(name, func(t *testing.T) { test(t, server.Addr) })
	}
}

// start opens a run's sessions and puts them under load, for tests that turn the loop themselves.
func start(t *testing.T, o Options) (d *driver, finish func()) {
	setup, err := dial(o.Servers[0])
	must(t, err)
	root, err := setup.Create(o.Prefix, nil, proto.ModePersistentSequential)
	must(t, err)
	d, err = prepare(t.Context(), setup, newModel(root, o.Workload), o)
	must(t, err)
	must(t, d.load())
	return d, func() {
		defer d.close()
		_, err := d.measure(t.Context(), o)
		must(t, err)
		must(t, withSession(o.Servers[0], func(c *client.Conn) error { return d.tree.audit(t.Context(), c) }))
		must(t, d.askAll(proto.OpCloseSession))
		must(t, removeTree(o.Servers[0], root))
	}
}

// complete turns the loop until each session that sends has had this many more replies.
func complete(t *testing.T, d *driver, replies int) {
	for _, s := range d.sessions[:d.tree.Sessions] {
		for goal := s.answered + replies; s.answered < goal; {
			must(t, d.round())
		}
	}
}

const everyOperation = "get=1,exists=1,children=1,set=1,multi=1,ephemeral=1"

func testWorkloads(t *testing.T, addr string) {
	for _, name := range append(Names(), everyOperation) {
		t.Run(name, func(t *testing.T) {
			o := small(t, addr, name)
			o.Workload.Nodes = 9
			if name == everyOperation {
				o.Workload.Variety = Variety{Skew: 0.99, MaxValueBytes: 300}
			}
			d, finish := start(t, o)
			defer finish()
			complete(t, d, 40)
			// Buffers may still grow now and then, which the average rounds away.
			if allocs := testing.AllocsPerRun(20, func() { complete(t, d, 1) }); allocs != 0 {
				t.Errorf("%v allocations for a reply on each session, want none", allocs)
			}

			must(t, d.askAll(proto.OpSync))
			want := 0
			for _, s := range d.sessions[:o.Workload.Sessions] {
				want += (s.answered - 1) * max(o.Workload.Watchers, 1) // less the sync
			}
			if got := d.read().operations; got != int64(want) {
				t.Errorf("%d operations were recorded, want %d", got, want)
			}
		})
	}
	wantClean(t, addr)
}

// testShapes reaches frames that span reads, writes that the socket takes in part, and empty values.
func testShapes(t *testing.T, addr string) {
	for _, c := range []struct {
		name  string
		shape Shape
	}{
		{"set", Shape{Sessions: 1, Depth: 16, Nodes: 2, ValueBytes: 900_000}},
		{"get", Shape{Sessions: 2, Depth: 4, Nodes: 2, ValueBytes: 900_000}},
		{"mix", Shape{Sessions: 3, Depth: 500, Nodes: 1000}},
		{"multi", Shape{Sessions: 1, Depth: 3, Nodes: 1, ValueBytes: 1}},
	} {
		o := small(t, addr, c.name)
		o.Workload.Shape = c.shape
		d, finish := start(t, o)
		complete(t, d, c.shape.Depth)
		finish()
	}
}

// runBriefly allows for a machine so busy that nothing is answered in a short measurement.
func runBriefly(t *testing.T, o Options) error {
	result, err := Run(t.Context(), o)
	if errors.Is(err, errNoOperations) {
		return nil
	}
	if l := result.Latency; err == nil && (result.Seconds < o.Duration.Seconds() || result.PerSecond <= 0 ||
		l.P50 <= 0 || !slices.IsSorted([]float64{l.P50, l.P90, l.P99, l.P999, l.Max})) {
		t.Errorf("impossible figures: %+v", result)
	}
	return err
}

// testAudit changes the subtree behind a workload that would not notice.
func testAudit(t *testing.T, addr string) {
	for _, c := range []struct {
		workload, want string
		meddle         func(c *client.Conn, root string) error
	}{
		{"children", "has version 1, want 0", func(c *client.Conn, root string) error {
			_, err := c.Set(root+"/node-00000002", nil, 0)
			return err
		}},
		{"get", "has 5 children after the run, want 4", func(c *client.Conn, root string) error {
			_, err := c.Create(root+"/extra", nil, proto.ModePersistent)
			return err
		}},
	} {
		o, meddled := small(t, addr, c.workload), false
		o.Mark = func() {
			if !meddled {
				meddled = true
				must(t, withSession(addr, func(conn *client.Conn) error {
					roots, err := ownSubtrees(conn)
					must(t, err)
					return c.meddle(conn, roots[0])
				}))
			}
		}
		_, err := Run(t.Context(), o)
		wantError(t, err, c.want)
		wantClean(t, addr)
	}
}

func testSpread(t *testing.T, addr string) {
	o := small(t, addr, "mix")
	o.Servers, o.Workload.Sessions, o.Workload.Nodes = nil, 6, 12
	opened := make(chan int, 100)
	for i := range 3 {
		o.Servers = append(o.Servers, startLiar(t, addr, func(e exchange) [][]byte {
			if e.op == proto.OpCreateSession {
				opened <- i
			}
			return honest(e)
		}))
	}
	must(t, runBriefly(t, o))
	var counts [3]int
	for len(opened) > 0 {
		counts[<-opened]++
	}
	if want := [3]int{2 + 3, 2, 2}; counts != want { // the first also gets the set-up, the audit and the removal
		t.Errorf("sessions on each server: %v, want %v", counts, want)
	}
}

func testPings(t *testing.T, addr string) {
	d, finish := start(t, small(t, addr, "watch"))
	defer finish()
	d.start = d.start.Add(-client.DefaultTimeout / 2) // as if that much time had passed
	watcher := d.sessions[len(d.sessions)-1]
	complete(t, d, 1)
	if watcher.made != 1 || watcher.slot(0).op != proto.OpPing {
		t.Errorf("an idle watcher made %d requests, want one ping", watcher.made)
	}
}

// testSlowAudit has a task outlast the time after which idle sessions must ping.
func testSlowAudit(t *testing.T, addr string) {
	pinged := make(chan struct{}, 10)
	d, finish := start(t, small(t, startLiar(t, addr, func(e exchange) [][]byte {
		if e.op == proto.OpPing {
			pinged <- struct{}{}
		}
		return honest(e)
	}), "get"))
	defer finish()
	must(t, d.askAll(proto.OpSync))
	d.start = d.start.Add(-client.DefaultTimeout / 2) // as if that much time had passed
	must(t, d.keepAlive(func() error {
		for range d.sessions {
			<-pinged
		}
		return nil
	}))
}

func testProgress(t *testing.T, addr string) {
	o := small(t, addr, "get")
	var phases []string
	o.Warmup, o.Progress = time.Millisecond, func(p Progress) { phases = append(phases, p.Phase) }
	must(t, runBriefly(t, o))
	want := []string{"creating the nodes", "warming up", "measuring", "reading the nodes back", "removing the nodes"}
	if !slices.Equal(slices.Compact(phases), want) {
		t.Errorf("got %q, want %q", phases, want)
	}
}

func testCancel(t *testing.T, addr string) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	o := small(t, addr, "ephemeral")
	o.Duration, o.Mark = time.Hour, cancel
	for range 2 { // under load, then before the nodes exist
		if _, err := Run(ctx, o); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want the context's error", err)
		}
		wantClean(t, addr)
	}
}

func testLimits(t *testing.T, addr string) {
	o := small(t, addr, "get")
	o.Workload.ValueBytes = 1 << 20
	_, err := Run(t.Context(), o)
	wantError(t, err, "jute.maxbuffer")

	o.Workload.Shape = Shape{Sessions: 110, Depth: 1, Nodes: 110}
	_, err = Run(t.Context(), o)
	wantError(t, err, "maxClientCnxns")
	wantClean(t, addr)
}

func TestBadOptions(t *testing.T) {
	for want, spoil := range map[string]func(*Options){
		"no server":                              func(o *Options) { o.Servers = nil },
		"must be positive":                       func(o *Options) { o.Duration = 0 },
		"rate must be":                           func(o *Options) { o.Rate = -1 },
		"skew must be":                           func(o *Options) { o.Workload.Skew = math.NaN() },
		"takes no skew":                          func(o *Options) { o.Workload.Name, o.Workload.Skew = "children", 1 },
		"largest value's bytes must be from 100": func(o *Options) { o.Workload.MaxValueBytes = 99 },
		"valid path":                             func(o *Options) { o.Prefix = "bench" },
		"sessions must be from 1":                func(o *Options) { o.Workload.Sessions = 0 },
		"depth must be from 1":                   func(o *Options) { o.Workload.Depth = 0 },
		"one for each session":                   func(o *Options) { o.Workload.Nodes = 1 },
		"value bytes must be from 0":             func(o *Options) { o.Workload.ValueBytes = 1 << 30 },
		"watchers must be from 0 to 0":           func(o *Options) { o.Workload.Watchers = 1 },
	} {
		o := small(t, "unused", "get")
		must(t, o.Validate())
		spoil(&o)
		wantError(t, o.Validate(), want)
	}
	_, err := Lookup("gte")
	wantError(t, err, "there are get, set")
}
