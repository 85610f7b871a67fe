package standalone

import (
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/disk/twin"
	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/server/config"
	"github.com/paddock-zk/paddock/tests/rig"
)

func shortSessions(cfg *config.Config) { cfg.MinSessionTimeout = 100 * time.Millisecond }

// outwait returns once the server has counted more than this much time against silent sessions.
func outwait(t *testing.T, addr string, timeout time.Duration, meanwhile func()) {
	t.Helper()
	silent, observer := dialFor(t, addr, timeout), dial(t, addr)
	path, err := silent.Create("/silent", nil, proto.ModeEphemeralSequential)
	must(t, err)
	eventually(t, "a silent session to expire", func() bool {
		meanwhile()
		return !exists(t, observer, path)
	})
}

func TestTimeoutsAreNegotiated(t *testing.T) {
	s := serve(t)
	for asked, want := range map[time.Duration]int32{0: 6000, 7 * time.Second: 7000, time.Hour: 60_000} {
		if got := dialFor(t, s.Addr, asked).Granted.TimeoutMs; got != want {
			t.Errorf("asked for %v and got %d ms, want %d", asked, got, want)
		}
	}
}

func TestASilentSessionExpiresAndNotEarly(t *testing.T) {
	t.Parallel()
	s := serve(t, shortSessions)
	const timeout = time.Second
	c, observer := dialFor(t, s.Addr, timeout), dial(t, s.Addr)
	must(t, observer.AddWatch("/e", proto.AddWatchPersistent))
	lastHeard := time.Now()
	create(t, c, "/e", nil, proto.ModeEphemeral)
	wantClosed(t, c.Socket())
	if silence := time.Since(lastHeard); silence < timeout {
		t.Errorf("expired after %v", silence)
	}
	for _, want := range []proto.EventType{proto.EventCreated, proto.EventDeleted} {
		reply, err := observer.Next()
		must(t, err)
		if event, err := reply.Event(); err != nil || event.Type != want {
			t.Fatalf("got %+v and %v, want an event of type %v", event, err, want)
		}
	}
	_, err := c.Resume(s.Addr)
	wantError(t, err, client.ErrExpired)
	awaitLine(t, s, "session expired", c.Granted.Session.String())
	awaitLine(t, s, "refusing to resume", c.Granted.Session.String(), "expired")
}

func TestPingsKeepASessionAlive(t *testing.T) {
	t.Parallel()
	s := serve(t, shortSessions)
	c := dialFor(t, s.Addr, time.Second)
	outwait(t, s.Addr, 2*time.Second, func() {
		_, err := c.Call(proto.OpPing, nil)
		must(t, err)
	})
	wantServed(t, c)
}

func TestResumeNeedsThePasswordAndEndsTheOldConnection(t *testing.T) {
	s := serve(t)
	first := dial(t, s.Addr)
	create(t, first, "/e", nil, proto.ModeEphemeral)
	second := resume(t, first, s.Addr)
	wantClosed(t, first.Socket())
	if second.Granted != first.Granted || dial(t, s.Addr).Granted.Password == first.Granted.Password {
		t.Errorf("%+v was resumed as %+v, or shares its password", first.Granted, second.Granted)
	}

	first.Granted.Password[15]++
	_, err := first.Resume(s.Addr)
	wantError(t, err, client.ErrExpired)
	awaitLine(t, s, "wrong password", first.Granted.Session.String())
	third := resume(t, second, s.Addr)
	if !exists(t, third, "/e") {
		t.Error("the ephemeral node is gone")
	}
	must(t, third.Close())
	_, err = third.Resume(s.Addr)
	wantError(t, err, client.ErrExpired)
}

// Nothing connects to the second server before the expiry, so only its own timer can bring that about.
func TestSessionsSurviveARestartAndThenExpire(t *testing.T) {
	t.Parallel()
	fs := twin.New(1)
	s := serveOn(t, fs, shortSessions)
	lasting, brief := dial(t, s.Addr), dialFor(t, s.Addr, time.Second)
	create(t, lasting, "/lasting", nil, proto.ModeEphemeral)
	create(t, brief, "/brief", nil, proto.ModeEphemeral)
	must(t, s.Stop())

	restarted := time.Now()
	s = serveOn(t, fs, shortSessions)
	awaitLine(t, s, "session expired", brief.Granted.Session.String())
	if given := time.Since(restarted); given < time.Second {
		t.Errorf("the session was given only %v", given)
	}
	if c := resume(t, lasting, s.Addr); !exists(t, c, "/lasting") || exists(t, c, "/brief") {
		t.Error("the wrong ephemeral nodes are left")
	}
}

func TestAPauseOfTheServerExpiresNobody(t *testing.T) { // Q4
	t.Parallel()
	p := rig.Start(t, "minSessionTimeout=100")
	const timeout = 2 * time.Second
	connected, away := dialFor(t, p.Addr, timeout), dialFor(t, p.Addr, timeout)
	away.Drop()
	// Let ticks pass, or the first after the pause would renew both for their handshakes.
	outwait(t, p.Addr, 100*time.Millisecond, func() {})
	must(t, p.Signal(syscall.SIGSTOP))
	time.Sleep(timeout + timeout/4) // the pause under test
	must(t, p.Signal(syscall.SIGCONT))
	// Neither has spoken, and the server has now had ticks in which to judge them.
	outwait(t, p.Addr, 100*time.Millisecond, func() {})
	wantServed(t, connected)
	wantServed(t, resume(t, away, p.Addr))
}

func TestAConnectionLeftUnreadKeepsItsSession(t *testing.T) { // Q4
	t.Parallel()
	g := &gate{matches: rig.Change.ToLog}
	s := serveOn(t, g.on(twin.New(1)), shortSessions)
	defer g.open()
	c, silent := dialFor(t, s.Addr, time.Second), dialFor(t, s.Addr, 2*time.Second)
	g.shut()
	var xids []int32
	for range 5 { // more than the server takes in at once
		xids = append(xids, queueSet(c, "/", megabyte))
	}
	sent := make(chan error, 1)
	go func() { sent <- c.Flush() }()
	awaitLine(t, s, "session expired", silent.Granted.Session.String())
	g.open()
	must(t, <-sent)
	for _, xid := range xids {
		await(t, c, xid)
	}
}

func TestClosingASessionWithVeryManyEphemerals(t *testing.T) {
	for name, duringSnapshot := range map[string]bool{"alone": false, "during a snapshot": true} {
		t.Run(name, func(t *testing.T) {
			fs := twin.New(1)
			// The snapshot stops with some stripes copied and most not.
			g := &gate{matches: func(c rig.Change) bool { return c.ToSnapshot() && c.Offset > 4096 }}
			g.shut()
			s := serveOn(t, g.on(fs), func(cfg *config.Config) { cfg.SnapshotLogBytes = 16 << 20 })
			defer g.open()
			owner, other := dial(t, s.Addr), dial(t, s.Addr)
			// Either way the paths take 3 MB, and so do not fit into one transaction.
			createChildren(t, owner, "/e", scaled(100_000, 10_000), scaled(30, 300), proto.ModeEphemeral)
			create(t, other, "/e/other", nil, proto.ModeEphemeral)
			eventually(t, "a snapshot to begin", func() bool {
				_, err := other.Set("/e", megabyte, proto.AnyVersion)
				must(t, err)
				return !duringSnapshot || g.holding()
			})
			must(t, owner.Close())
			_, closed, err := other.Get("/e")
			must(t, err)
			if g.open(); duringSnapshot {
				eventually(t, "the snapshot to be published", func() bool {
					names, err := fs.List(filepath.Join(rig.DataDir, "paddock", "snapshots-1"))
					must(t, err)
					return slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, ".snap") })
				})
			}
			must(t, s.Stop())

			s = serveOn(t, fs.Crash())
			if loaded := !strings.Contains(s.Log(), "snapshot=0x0 "); loaded != duringSnapshot {
				t.Errorf("a snapshot was loaded: %v\n%s", loaded, s.Log())
			}
			other = resume(t, other, s.Addr)
			names, err := other.Children("/e")
			must(t, err)
			if _, stat, err := other.Get("/e"); err != nil || stat != closed || !slices.Equal(names, []string{"other"}) {
				t.Errorf("%d children are left; the directory was %+v and is %+v: %v", len(names), closed, stat, err)
			}
			_, err = owner.Resume(s.Addr)
			wantError(t, err, client.ErrExpired)
		})
	}
}
