package launch_test

import (
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/server/config"
	"github.com/paddock-zk/paddock/tools/launch"
)

func configure(t *testing.T, o launch.EnsembleOptions) *launch.Ensemble {
	t.Helper()
	o.Dir = t.TempDir()
	e, err := launch.ConfigureEnsemble(o)
	must(t, err)
	t.Cleanup(e.Close)
	return e
}

func load(t *testing.T, m *launch.Member) *config.Config {
	t.Helper()
	c, err := config.Load([]string{m.ConfigPath}, func(string) string { return "" })
	must(t, err)
	return c
}

var neverRun = launch.Options{Program: launch.Paddock("/bin/false")}

func TestEnsembleFiles(t *testing.T) {
	o := launch.EnsembleOptions{Options: neverRun, Voters: 3, Observers: 1}
	o.Config = []string{"syncLimit=2"}
	e := configure(t, o)
	last := e.Members[3]
	must(t, os.WriteFile(last.DataDir+"/log", nil, 0o600))
	must(t, last.Wipe())
	if files, _ := os.ReadDir(last.DataDir); len(files) != 1 {
		t.Errorf("after Wipe: %v", files)
	}
	for i, m := range e.Members {
		c := load(t, m)
		if c.ServerID != int64(i+1) || c.Membership.Votes(m.ID) != (i < 3) || c.SyncLimit != 4*time.Second ||
			c.Membership.String() != load(t, last).Membership.String() || len(c.Warnings) > 0 {
			t.Errorf("member %d: %+v", m.ID, c)
		}
	}
	if _, err := e.WaitLeader(); err == nil {
		t.Error("a leader without a process")
	}
}

// connect stands in for two members: the first dials the second's port, as its zoo.cfg names it.
func connect(t *testing.T, e *launch.Ensemble, port string, via func(proto.Peer) proto.Endpoint, hello string) (
	dialler, target net.Conn,
) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:"+port)
	must(t, err)
	defer listener.Close()
	dialler, err = net.Dial("tcp", via(load(t, e.Members[0]).Membership.Members[1].Peers[0]).String())
	must(t, err)
	t.Cleanup(func() { dialler.Close() })
	say(t, dialler, hello)
	target, err = listener.Accept()
	must(t, err)
	t.Cleanup(func() { target.Close() })
	return dialler, target
}

func say(t *testing.T, conn net.Conn, text string) {
	t.Helper()
	_, err := io.WriteString(conn, text)
	must(t, err)
}

func hear(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	got := make([]byte, len(want))
	must(t, conn.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, err := io.ReadFull(conn, got); err != nil || string(got) != want {
		t.Fatalf("got %q, %v; want %q", got, err, want)
	}
}

func TestProxyPausesOneDirectionAndCutsBoth(t *testing.T) {
	e := configure(t, launch.EnsembleOptions{Options: neverRun, Voters: 3, Proxied: true})
	a, b := e.Members[0], e.Members[1]
	dialler, target := connect(t, e, b.Ports.Quorum, proto.Peer.Quorum, "hello")
	hear(t, target, "hello")

	e.Pause(b, a)
	say(t, target, "held")
	say(t, dialler, "flows")
	hear(t, target, "flows")
	must(t, dialler.SetReadDeadline(time.Now().Add(50*time.Millisecond)))
	if _, err := dialler.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("while paused: %v", err)
	}
	e.Heal()
	hear(t, dialler, "held")

	e.Cut(b, a)
	for _, conn := range []net.Conn{dialler, target} {
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
			t.Errorf("after the cut: %v", err)
		}
	}
}

func TestProxyKeepsADialBackFromGoingAround(t *testing.T) {
	e := configure(t, launch.EnsembleOptions{Options: neverRun, Voters: 3, Proxied: true})
	header := func(address string) string { return string(proto.AppendString(make([]byte, 16), address)) + "vote" }
	_, target := connect(t, e, e.Members[1].Ports.Election, proto.Peer.Election, header("127.0.0.1:3888"))
	hear(t, target, header("0.0.0.0:1"))
}
