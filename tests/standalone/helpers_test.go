// Package standalone tests one whole server from outside, under bad input, hostile limits and signals.
package standalone

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/disk/twin"
	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/server/config"
	"github.com/paddock-zk/paddock/tests/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const patience = rig.Patience

var must, eventually, awaitLine, scaled = rig.Must, rig.Eventually, rig.AwaitLine, rig.Scaled

// serve returns an embedded server on a new disk.
func serve(t *testing.T, adjust ...func(*config.Config)) *rig.Embedded {
	t.Helper()
	return serveOn(t, twin.New(1), adjust...)
}

func serveOn(t *testing.T, fs disk.FS, adjust ...func(*config.Config)) *rig.Embedded {
	t.Helper()
	cfg := config.Default(rig.DataDir)
	for _, f := range adjust {
		f(cfg)
	}
	s := rig.Embed(t, fs, cfg, 0)
	must(t, s.WaitServing())
	return s
}

// A gate holds up the changes to a disk that match, from shut until open.
type gate struct {
	matches func(rig.Change) bool

	mu      sync.Mutex
	opened  chan struct{} // nil while open
	waiting int
}

func (g *gate) on(fs disk.FS) disk.FS {
	return rig.Tap{FS: fs, Around: func(c rig.Change, do func() error) error {
		g.mu.Lock()
		opened := g.opened
		hold := opened != nil && g.matches(c)
		if hold {
			g.waiting++
		}
		g.mu.Unlock()
		if hold {
			<-opened
		}
		return do()
	}}
}

func (g *gate) shut() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.opened = make(chan struct{})
}

func (g *gate) open() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.opened != nil {
		close(g.opened)
	}
	g.opened, g.waiting = nil, 0
}

func (g *gate) holding() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.waiting > 0
}

// from is how the log names the client at this socket.
func from(socket net.Conn) string { return "client=" + socket.LocalAddr().String() }

func dial(t *testing.T, addr string) *client.Conn {
	t.Helper()
	return dialFor(t, addr, client.DefaultTimeout)
}

func dialFor(t *testing.T, addr string, timeout time.Duration) *client.Conn {
	t.Helper()
	c, err := client.Connect(addr, proto.ConnectRequest{TimeoutMs: int32(timeout.Milliseconds()), HasReadOnly: true})
	must(t, err)
	t.Cleanup(c.Drop)
	return c
}

func resume(t *testing.T, c *client.Conn, addr string) *client.Conn {
	t.Helper()
	resumed, err := c.Resume(addr)
	must(t, err)
	t.Cleanup(resumed.Drop)
	return resumed
}

// dialRaw opens a connection and sends nothing.
func dialRaw(t *testing.T, addr string) *net.TCPConn {
	t.Helper()
	socket, err := net.Dial("tcp", addr)
	must(t, err)
	t.Cleanup(func() { socket.Close() })
	must(t, socket.SetDeadline(time.Now().Add(patience)))
	return socket.(*net.TCPConn)
}

func send(t *testing.T, socket net.Conn, bytes []byte) {
	t.Helper()
	_, err := socket.Write(bytes)
	must(t, err)
}

// wantClosed checks that the server closes the connection without another byte.
func wantClosed(t *testing.T, socket net.Conn) {
	t.Helper()
	must(t, socket.SetReadDeadline(time.Now().Add(patience)))
	if rest, err := io.ReadAll(socket); len(rest) > 0 || err != nil && !client.Closed(err) {
		t.Fatalf("want a closed connection, got %x and %v", rest, err)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func wantExit(t *testing.T, err error, code int) {
	t.Helper()
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != code {
		t.Fatalf("got %v, want exit status %d", err, code)
	}
}

// wantServed checks that a connection can write and read.
func wantServed(t *testing.T, c *client.Conn) {
	t.Helper()
	path, err := c.Create("/served", []byte("x"), proto.ModeEphemeralSequential)
	must(t, err)
	if data, _, err := c.Get(path); err != nil || string(data) != "x" {
		t.Fatalf("read back %q and %v", data, err)
	}
}

func create(t *testing.T, c *client.Conn, path string, data []byte, mode proto.CreateMode) {
	t.Helper()
	_, err := c.Create(path, data, mode)
	must(t, err)
}

// createChildren makes a directory and count children, whose names sort in order and have nameBytes each.
func createChildren(t *testing.T, c *client.Conn, dir string, count, nameBytes int, mode proto.CreateMode) {
	t.Helper()
	create(t, c, dir, nil, proto.ModePersistent)
	for i := 0; i < count; {
		var steps []proto.Write
		for ; i < count && len(steps) < 500; i++ {
			path := fmt.Appendf(nil, "%s/%0*d", dir, nameBytes, i)
			steps = append(steps, proto.Write{Op: proto.OpCreate, Path: path, ACL: proto.OpenACL, Mode: mode})
		}
		_, err := c.Call(proto.OpMulti, client.AppendMulti(nil, steps...))
		must(t, err)
	}
	if _, stat, err := c.Get(dir); err != nil || int(stat.NumChildren) != count {
		t.Fatalf("made %d children of %d: %v", stat.NumChildren, count, err)
	}
}

func exists(t *testing.T, c *client.Conn, path string) bool {
	t.Helper()
	_, _, err := c.Get(path)
	if !errors.Is(err, proto.NoNode) {
		must(t, err)
	}
	return err == nil
}

func queueSet(c *client.Conn, path string, data []byte) int32 {
	w := proto.Write{Op: proto.OpSetData, Path: []byte(path), Data: data, Version: proto.AnyVersion}
	return c.Queue(w.Op, w.Append(nil))
}

// await returns a reader of the next reply, which must be a success.
func await(t *testing.T, c *client.Conn, xid int32) *proto.Reader {
	t.Helper()
	reply, err := c.Await(xid)
	if err != nil || reply.Code != proto.OK {
		t.Fatalf("request %d: %v, %v", xid, reply.Code, err)
	}
	r := proto.NewReader(reply.Body)
	return &r
}

// srvr returns the server's figures, as go-zookeeper parses them.
func srvr(t *testing.T, addr string) *zk.ServerStats {
	t.Helper()
	stats, _ := zk.FLWSrvr([]string{addr}, patience)
	must(t, stats[0].Error)
	return stats[0]
}

// awaitStall waits until the server takes no more requests from anyone.
func awaitStall(t *testing.T, addr string) {
	t.Helper()
	last, calm := int64(-1), 0
	eventually(t, "the server to stop reading", func() bool {
		received := srvr(t, addr).Received
		if calm++; received != last+1 { // srvr counts itself
			calm = 0
		}
		last = received
		return calm == 25
	})
}

// megabyte is close to the most data that a node can be given. No part of it resembles another.
var megabyte = func() []byte {
	var text strings.Builder
	for i := 0; text.Len() < 1_000_000; i++ {
		fmt.Fprintf(&text, "%09d,", i)
	}
	return []byte(text.String())
}()

// clog returns a connection whose server is stuck sending it replies.
func clog(t *testing.T, addr string, timeout time.Duration) *client.Conn {
	t.Helper()
	c := dialFor(t, addr, timeout)
	path, err := c.Create("/clog", megabyte, proto.ModeEphemeralSequential)
	must(t, err)
	for range clogReads {
		c.Queue(proto.OpGetData, client.AppendRead(nil, path, false))
	}
	must(t, c.Flush())
	awaitStall(t, addr)
	return c
}

// clogReads megabytes are more than the kernel buffers.
const clogReads = 64

// unclog reads the replies that clog left.
func unclog(t *testing.T, c *client.Conn) {
	t.Helper()
	for range clogReads {
		if reply, err := c.Next(); err != nil || len(reply.Body) < len(megabyte) {
			t.Fatalf("a reply of %d bytes: %v", len(reply.Body), err)
		}
	}
}
