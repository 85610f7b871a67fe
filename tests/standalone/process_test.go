package standalone

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/disk/twin"
	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/server/config"
	"github.com/paddock-zk/paddock/tests/rig"
)

const exitFailure, exitDataDir = 1, 3

func TestASecondServerOnTheSameDirectoryStops(t *testing.T) {
	first := rig.Start(t)
	for _, key := range []string{"dataDir", "dataLogDir"} {
		second := rig.Configure(t, "", key+"="+first.DataDir)
		wantExit(t, second.Restart(), exitDataDir)
		awaitLine(t, second, key+" "+first.DataDir+" is in use", "stop the other server")
	}
	wantServed(t, dial(t, first.Addr))
}

func stopUnderLoad(t *testing.T, addr string, stop func() error) int32 {
	t.Helper()
	const timeout = 40 * time.Second
	idle, silent := dialFor(t, addr, timeout), dialRaw(t, addr)
	create(t, idle, "/n", nil, proto.ModePersistent)
	clog(t, addr, timeout)
	var acked atomic.Int32
	var running sync.WaitGroup
	for range 4 {
		c := dialFor(t, addr, timeout)
		running.Go(func() {
			for {
				var xids []int32
				for range 20 {
					xids = append(xids, queueSet(c, "/n", megabyte[:20_000]))
					xids = append(xids, c.Queue(proto.OpGetData, client.AppendRead(nil, "/n", true)))
				}
				if c.Flush() != nil {
					return
				}
				for i, xid := range xids {
					if _, err := c.Await(xid); err != nil {
						return
					} else if i%2 == 0 {
						acked.Add(1)
					}
				}
			}
		})
	}
	eventually(t, "the load to build up", func() bool { return acked.Load() > 200 })
	start := time.Now()
	must(t, stop())
	took := time.Since(start)
	if t.Logf("stopped in %v", took); took > timeout/5 {
		t.Error("the stop waited for a client")
	}
	running.Wait()
	wantClosed(t, idle.Socket())
	wantClosed(t, silent)
	return acked.Load()
}

func wantCleanRestart(t *testing.T, addr, log string, acked int32) {
	t.Helper()
	if _, stat, err := dial(t, addr).Get("/n"); err != nil || stat.Version < acked {
		t.Errorf("%d writes of %d are left: %v", stat.Version, acked, err)
	}
	if !strings.Contains(log, "msg=stopped") ||
		strings.Contains(log, "level=ERROR") || strings.Contains(log, "unfinished") {
		t.Errorf("the stop was not clean:\n%s", log)
	}
}

func TestSIGTERMStopsCleanly(t *testing.T) {
	p := rig.Start(t, "paddock.snapshotLogBytes=4096")
	must(t, p.Stop())
	must(t, p.Restart())
	acked := stopUnderLoad(t, p.Addr, p.Stop)
	must(t, p.Restart())
	wantCleanRestart(t, p.Addr, p.Log(), acked)
}

// The same inside the test, where the race detector sees the order of the shutdown.
func TestAnEmbeddedServerStopsCleanly(t *testing.T) {
	fs := twin.New(1)
	s := serveOn(t, fs, func(cfg *config.Config) { cfg.SnapshotLogBytes = 4096 })
	acked := stopUnderLoad(t, s.Addr, s.Stop)
	next := serveOn(t, fs.Crash())
	wantCleanRestart(t, next.Addr, s.Log()+next.Log(), acked)
}
