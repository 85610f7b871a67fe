// Package ensemble tests ensembles of real processes from outside, as their clients and operators see them.
//
// GOFLAGS=-race builds the servers with the race detector too. With -artifacts their files are kept.
package ensemble

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tests/rig"
	"github.com/paddock-zk/paddock/tools/launch"
)

func TestMain(m *testing.M) { rig.Main(m) }

var must = rig.Must

// opened returns a function that takes the outcome of a handshake, and drops the connection with the test.
func opened(t *testing.T) func(*client.Conn, error) *client.Conn {
	return func(c *client.Conn, err error) *client.Conn {
		t.Helper()
		must(t, err)
		t.Cleanup(c.Drop)
		return c
	}
}

func dial(t *testing.T, m *launch.Member) *client.Conn {
	t.Helper()
	return opened(t)(client.Dial(m.Addr))
}

// resume retries while the server refuses, as it does until it has caught up with the client.
func resume(t *testing.T, c *client.Conn, m *launch.Member) *client.Conn {
	t.Helper()
	var resumed *client.Conn
	var err error
	rig.Eventually(t, "the server to take the client", func() bool {
		resumed, err = c.Resume(m.Addr)
		return !errors.Is(err, client.ErrRefused)
	})
	return opened(t)(resumed, err)
}

func create(t *testing.T, c *client.Conn, path, data string, mode proto.CreateMode) {
	t.Helper()
	_, err := c.Create(path, []byte(data), mode)
	must(t, err)
}

// wantData checks what a sync and a read give.
func wantData(t *testing.T, c *client.Conn, path, want string) {
	t.Helper()
	must(t, c.Sync())
	if data, _, err := c.Get(path); err != nil || string(data) != want {
		t.Fatalf("%s holds %q, want %q: %v", path, data, want, err)
	}
}

// wantServed checks that what each connection writes, all can read.
func wantServed(t *testing.T, conns ...*client.Conn) {
	t.Helper()
	for _, writer := range conns {
		path, err := writer.Create("/served", []byte("x"), proto.ModePersistentSequential)
		must(t, err)
		for _, reader := range conns {
			wantData(t, reader, path, "x")
		}
	}
}

func dialAll(t *testing.T, members []*launch.Member) (conns []*client.Conn) {
	t.Helper()
	for _, m := range members {
		conns = append(conns, dial(t, m))
	}
	return conns
}

// wantRefusal starts a member that must end at once with this exit code, and say why.
func wantRefusal(t *testing.T, m *launch.Member, code int, why ...string) {
	t.Helper()
	must(t, m.Spawn())
	rig.AwaitLine(t, rig.Logs(m), why...)
	if exit, ok := errors.AsType[*exec.ExitError](m.Wait()); !ok || exit.ExitCode() != code {
		t.Fatalf("got %v, want exit status %d", m.Wait(), code)
	}
}

// editConfig replaces text in a member's zoo.cfg. The arguments are pairs of old and new.
func editConfig(t *testing.T, m *launch.Member, pairs ...string) {
	t.Helper()
	before, err := os.ReadFile(m.ConfigPath)
	must(t, err)
	after := strings.NewReplacer(pairs...).Replace(string(before))
	if after == string(before) {
		t.Fatalf("%q changes nothing in\n%s", pairs, before)
	}
	must(t, os.WriteFile(m.ConfigPath, []byte(after), 0o600))
}

// wantNoLine checks that no line of the members' logs contains text.
func wantNoLine(t *testing.T, text string, members ...*launch.Member) {
	t.Helper()
	for _, m := range members {
		if lines := rig.Lines(rig.Logs(m).Log(), text); len(lines) > 0 {
			t.Errorf("server %d logged %q", m.ID, lines)
		}
	}
}

// callAll sends requests a window at a time, and hands over each reply, which must be a success.
func callAll(c *client.Conn, op proto.Op, count int, body func(i int) []byte, use func(i int, r proto.Reader)) error {
	const window = 512
	xids := make([]int32, 0, window)
	for first := 0; first < count; first += window {
		xids = xids[:0]
		for i := first; i < min(first+window, count); i++ {
			xids = append(xids, c.Queue(op, body(i)))
		}
		if err := c.Flush(); err != nil {
			return err
		}
		for i, xid := range xids {
			reply, err := c.Await(xid)
			if err != nil {
				return err
			}
			if reply.Code != proto.OK {
				return reply.Code
			}
			if use != nil {
				use(first+i, proto.NewReader(reply.Body))
			}
		}
	}
	return nil
}
