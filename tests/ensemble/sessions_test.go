package ensemble

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tests/rig"
	"github.com/paddock-zk/paddock/tools/launch"
)

func TestWatchesFireOnEveryServer(t *testing.T) {
	t.Parallel()
	e, _ := startWithObserver(t)
	watchers := dialAll(t, e.Members)
	for i, writer := range dialAll(t, e.Members) {
		path := fmt.Sprintf("/watched-%d", i)
		create(t, writer, path, "old", proto.ModePersistent)
		for _, c := range watchers {
			must(t, c.Sync())
			_, err := c.Call(proto.OpGetData, client.AppendRead(nil, path, true))
			must(t, err)
		}
		stat, err := writer.Set(path, []byte("new"), 0)
		must(t, err)
		for _, c := range watchers {
			reply, err := c.Next() // unasked
			must(t, err)
			want := client.Event{Zxid: stat.Mzxid, Type: proto.EventDataChanged, Path: path}
			if event, err := reply.Event(); err != nil || event != want {
				t.Fatalf("got %+v, want %+v: %v", event, want, err)
			}
			if data, _, err := c.Get(path); err != nil || string(data) != "new" {
				t.Fatalf("after the event: %q, %v", data, err)
			}
		}
	}
}

func TestTheLeaderExpiresOnlySilentSessions(t *testing.T) {
	t.Parallel()
	const timeout = 2 * time.Second
	e, observer := startWithObserver(t, "minSessionTimeout=2000")
	leader, followers := e.Roles()
	open := func(m *launch.Member, path string) *client.Conn {
		c := opened(t)(client.Connect(m.Addr, proto.ConnectRequest{TimeoutMs: int32(timeout.Milliseconds())}))
		create(t, c, path, "", proto.ModeEphemeral)
		return c
	}
	// These are the older, so they would expire first if their reads went unreported.
	readers := []*client.Conn{open(followers[0], "/reader-0"), open(observer, "/reader-1")}
	silent, orphan := open(followers[0], "/silent"), open(followers[1], "/orphan")
	lastHeard := time.Now()
	wantServed(t, silent, orphan)
	followers[1].Kill()

	rig.Eventually(t, "both sessions to expire", func() bool {
		gone := 0
		for _, c := range readers {
			names, err := c.Children("/")
			must(t, err)
			for _, name := range []string{"silent", "orphan"} {
				if !slices.Contains(names, name) && time.Since(lastHeard) >= timeout {
					gone++
				} else if !slices.Contains(names, name) {
					t.Fatalf("/%s is gone after %v", name, time.Since(lastHeard))
				}
			}
		}
		return gone == 2*len(readers)
	})
	wantServed(t, readers...)
	if _, err := silent.Next(); !client.Closed(err) {
		t.Errorf("the expired session's connection: %v", err)
	}
	for _, m := range e.Without(followers[1]) {
		if _, err := readers[0].Call(proto.OpPing, nil); err != nil {
			t.Fatal(err)
		}
		if _, err := orphan.Resume(m.Addr); !errors.Is(err, client.ErrExpired) {
			t.Errorf("a resume on server %d: %v", m.ID, err)
		}
	}
	rig.AwaitLine(t, rig.Logs(leader), "session expired", silent.Granted.Session.String())
	wantNoLine(t, "session expired", e.Without(leader)...)
}

func TestAMovedSessionCannotWriteThroughItsOldServer(t *testing.T) {
	t.Parallel()
	e, observer := startWithObserver(t)
	leader, followers := e.Roles()
	c := dial(t, leader)
	create(t, c, "/mine", "kept", proto.ModeEphemeral)
	for _, m := range []*launch.Member{followers[0], followers[1], observer, observer, leader, leader} {
		old := c
		c = resume(t, old, m)
		if _, err := old.Set("/mine", []byte("stale"), proto.AnyVersion); !client.Closed(err) {
			t.Fatalf("a write on the old connection, after a move to server %d: %v", m.ID, err)
		}
		wantData(t, c, "/mine", "kept")
		wantServed(t, c)
	}
	must(t, resume(t, c, followers[0]).Close())
	if _, kept := wantOneTree(t, e.Members)["/mine"]; kept {
		t.Error("the ephemeral node has outlived its session")
	}
}

func TestAServerThatIsBehindRefusesAClientThatIsAhead(t *testing.T) {
	t.Parallel()
	e := rig.ConfigureEnsemble(t, launch.EnsembleOptions{
		Config: []string{"paddock.failoverTimeout=20000"}, Voters: 3, Proxied: true,
	})
	must(t, e.Start())
	leader, followers := e.Roles()
	c, behind := dial(t, leader), followers[0]
	e.Pause(leader, behind)
	create(t, c, "/new", "seen", proto.ModePersistent)
	if _, err := c.Resume(behind.Addr); !errors.Is(err, client.ErrRefused) {
		t.Fatalf("got %v, want a refusal", err)
	}
	rig.AwaitLine(t, rig.Logs(behind), "has seen a later zxid")
	e.Heal()
	if data, _, err := resume(t, c, behind).Get("/new"); err != nil || string(data) != "seen" {
		t.Errorf("once it had caught up: %q, %v", data, err)
	}
}
