package ensemble

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tests/rig"
	"github.com/paddock-zk/paddock/tools/bench"
	"github.com/paddock-zk/paddock/tools/launch"
)

var missedWrites = flag.Int("missed", 0, "writes that a follower misses; a copy needs 100000 or more")

// A shelf is some nodes, and a source of values for them that cannot be compressed.
type shelf struct {
	path  string
	nodes int
	value []byte
	noise *rand.ChaCha8
}

func newShelf(t *testing.T, c *client.Conn, path string, nodes, valueBytes int) *shelf {
	t.Helper()
	s := &shelf{path, nodes, make([]byte, valueBytes), rand.NewChaCha8([32]byte{})}
	create(t, c, path, "", proto.ModePersistent)
	s.write(t, c, proto.OpCreate, nodes)
	return s
}

// write takes the nodes in turn.
func (s *shelf) write(t *testing.T, c *client.Conn, op proto.Op, count int) {
	t.Helper()
	w := proto.Write{Op: op, Data: s.value, ACL: proto.OpenACL, Version: proto.AnyVersion}
	var body []byte
	must(t, callAll(c, op, count, func(i int) []byte {
		_, _ = s.noise.Read(s.value) // never fails
		w.Path = fmt.Appendf(w.Path[:0], "%s/%d", s.path, i%s.nodes)
		body = w.Append(body[:0])
		return body
	}, nil))
}

// underLoad runs f while sessions on a server write, and returns their figures for that time.
func underLoad(t *testing.T, m *launch.Member, sessions, depth int, f func()) bench.Result {
	t.Helper()
	w, err := bench.Lookup("set")
	must(t, err)
	w.Sessions, w.Depth = sessions, depth
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var result bench.Result
	measuring, ended := make(chan struct{}), make(chan error, 1)
	go func() {
		var err error
		result, err = bench.Run(ctx, bench.Options{
			Servers: []string{m.Addr}, Prefix: bench.DefaultPrefix, Workload: w, Duration: time.Hour,
			Mark: sync.OnceFunc(func() { close(measuring) }),
		})
		ended <- err
	}()
	select {
	case err := <-ended:
		t.Fatal(err)
	case <-measuring:
	}
	f()
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) || errors.Is(err, bench.ErrWrong) || result.Operations == 0 {
		t.Fatalf("the load ended after %d writes: %v", result.Operations, err)
	}
	return result
}

func TestAFollowerCatchesUpUnderLoad(t *testing.T) {
	const logBytesPerWrite, ballastBytes = 200, 50_000
	for _, c := range []struct {
		by                      string
		writes, sessions, depth int
	}{
		{"DIFF", 40_000, 4, 4}, // more than the leader keeps in memory
		{"COPY", rig.Scaled(500_000, 120_000), 16, 64},
	} {
		t.Run(c.by, func(t *testing.T) {
			t.Parallel()
			writes := cmp.Or(*missedWrites, c.writes)
			e := rig.StartEnsemble(t, 3)
			leader, followers := e.Roles()
			absent, writer := followers[0], dial(t, leader)
			s := newShelf(t, writer, "/small", writes/50, 100)
			if c.by == "DIFF" { // the leader sends the log only while that is smaller than the tree
				newShelf(t, writer, "/ballast", (writes*logBytesPerWrite*5/4+24<<20)/ballastBytes, ballastBytes)
			}
			must(t, dial(t, absent).Sync())
			absent.Kill()
			s.write(t, writer, proto.OpSetData, writes)

			logged := len(rig.Logs(leader).Log())
			load := underLoad(t, leader, c.sessions, c.depth, func() {
				must(t, e.Start(absent))
				wantServed(t, dial(t, absent))
			})
			t.Logf("caught up on %d writes in %.2f s; meanwhile %v writers on the leader saw %s and, in µs, %+v",
				writes, load.Seconds, load.Shape, bench.FormatRate(load.PerSecond), load.Latency)
			syncs := rig.Lines(rig.Logs(leader).Log()[logged:], "syncing a learner")
			if len(syncs) != 1 || len(rig.Lines(syncs[0], "by="+c.by)) == 0 {
				t.Errorf("want one sync, by %s; got %q", c.by, syncs)
			}
			wantOneTree(t, e.Members)
		})
	}
}

func TestAFrozenFollowerCostsTheLeaderBoundedMemory(t *testing.T) {
	t.Parallel()
	const nodes, valueBytes = 512, 8 << 10
	e := rig.StartEnsemble(t, 3, "paddock.failoverTimeout=600000", "syncLimit=300") // so that it is not dropped
	leader, followers := e.Roles()
	c := dial(t, leader)
	s := newShelf(t, c, "/large", nodes, valueBytes)
	// peak writes this many bytes, and returns the most that the leader held meanwhile.
	peak := func(bytes int) (resident int64) {
		for range bytes / (nodes * valueBytes) {
			s.write(t, c, proto.OpSetData, nodes)
			usage, err := leader.Usage()
			if errors.Is(err, errors.ErrUnsupported) {
				t.Skip(err)
			}
			must(t, err)
			resident = max(resident, usage.ResidentBytes)
		}
		return resident
	}
	missed := rig.Scaled(512, 192) << 20
	before := peak(64 << 20)
	must(t, followers[0].Signal(syscall.SIGSTOP))
	during := peak(missed)
	t.Logf("the leader held %d MiB before, and %d MiB while a follower missed %d MiB", before>>20, during>>20, missed>>20)
	if during-before > int64(missed/2) {
		t.Error("the leader's memory grows with the follower's lag")
	}

	must(t, followers[0].Signal(syscall.SIGCONT))
	followers[1].Kill() // nothing commits now until the other has caught up
	wantServed(t, c)
	wantOneTree(t, e.Without(followers[1]))
	wantNoLine(t, fmt.Sprintf(`"lost a learner" server=%d`, followers[0].ID), leader)
}
