// Package examples tests the example programs as their users run them: as processes, against a real server.
package examples

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/paddock-zk/paddock/tests/rig"
)

// mortal is for a participant whose session is to expire. The others' outlast any wait of a test.
const mortal = "-timeout=3s"

var programs string

func TestMain(m *testing.M) {
	var err error
	if programs, err = os.MkdirTemp("", "examples"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(programs)
	if out, err := exec.Command("go", "build", "-o", programs, "./...").CombinedOutput(); err != nil {
		log.Panicf("%v: %s", err, out)
	}
	// The tests spend their time waiting for sessions to expire, not computing.
	if err := flag.Set("test.parallel", "8"); err != nil {
		log.Panic(err)
	}
	rig.Main(m)
}

// A stage is a server for one test of one program, and the test's own client.
type stage struct {
	*zk.Conn
	t             *testing.T
	server        string
	program, path string
}

func newStage(t *testing.T, program string) stage {
	t.Parallel()
	server := rig.Start(t, "tickTime=100", "maxSessionTimeout=60000")
	conn, _, err := zk.Connect([]string{server.Addr}, time.Minute, zk.WithLogInfo(false))
	rig.Must(t, err)
	t.Cleanup(conn.Close)
	return stage{conn, t, server.Addr, program, "/examples/" + program}
}

// children lists a node under the program's own.
func (s stage) children(under string) []string {
	s.t.Helper()
	names, _, err := s.Children(s.path + under)
	if !errors.Is(err, zk.ErrNoNode) {
		rig.Must(s.t, err)
	}
	return names
}

func (s stage) awaitChildren(under string, n int) {
	s.t.Helper()
	rig.Eventually(s.t, fmt.Sprintf("%d nodes in %s", n, s.path+under), func() bool { return len(s.children(under)) == n })
}

// join starts a participant, and waits until it has added its node.
func (s stage) join(under string, args ...string) *actor {
	s.t.Helper()
	n := len(s.children(under))
	a := s.start(args...)
	s.awaitChildren(under, n+1)
	return a
}

// An actor is a running program, with its own relay to the server.
type actor struct {
	*relay
	t      *testing.T
	cmd    *exec.Cmd
	output string
	ended  chan struct{}
}

func (s stage) start(args ...string) *actor { return s.startVia(s.newRelay(), args...) }

func (s stage) startVia(r *relay, args ...string) *actor {
	output, err := os.Create(filepath.Join(s.t.TempDir(), "output"))
	rig.Must(s.t, err)
	defer output.Close()
	cmd := exec.Command(filepath.Join(programs, s.program), append([]string{"-zk", r.addr, "-timeout=1m"}, args...)...)
	cmd.Stdout, cmd.Stderr = output, output
	rig.Must(s.t, cmd.Start())
	a := &actor{r, s.t, cmd, output.Name(), make(chan struct{})}
	go func() {
		_ = cmd.Wait() // exits checks it
		close(a.ended)
	}()
	s.t.Cleanup(func() {
		a.kill()
		if text := a.Log(); s.t.Failed() {
			s.t.Logf("%s ended with:\n%s", args, text[max(0, len(text)-1000):])
		}
	})
	return a
}

// run runs a program to its end, which must be a success.
func (s stage) run(args ...string) {
	s.t.Helper()
	s.start(args...).exits(0)
}

func (a *actor) Log() string {
	text, err := os.ReadFile(a.output)
	rig.Must(a.t, err)
	return string(text)
}

// said returns what follows prefix in each whole line that starts with it.
func (a *actor) said(prefix string) (rests []string) {
	for _, line := range rig.Lines(a.Log(), "\n") {
		if rest, ok := strings.CutPrefix(line, prefix); ok {
			rests = append(rests, strings.TrimSpace(rest))
		}
	}
	return rests
}

// await waits for the nth such line, counted from 1.
func (a *actor) await(prefix string, n int) string {
	a.t.Helper()
	rig.Eventually(a.t, fmt.Sprintf("line %d with %q", n, prefix), func() bool { return len(a.said(prefix)) >= n })
	return a.said(prefix)[n-1]
}

// number is await for a line that ends in a number.
func (a *actor) number(prefix string, n int) (value int64) {
	a.t.Helper()
	_, err := fmt.Sscan(a.await(prefix, n), &value)
	rig.Must(a.t, err)
	return value
}

func (a *actor) hasSaid(prefix string, n int) {
	a.t.Helper()
	if got := a.said(prefix); len(got) != n {
		a.t.Fatalf("got %d lines with %q, want %d: %q", len(got), prefix, n, got)
	}
}

// kill leaves the session open.
func (a *actor) kill() {
	_ = a.cmd.Process.Kill() // fails only if it has ended
	<-a.ended
}

func (a *actor) stop(exitCode int) {
	a.t.Helper()
	rig.Must(a.t, a.cmd.Process.Signal(syscall.SIGTERM))
	a.exits(exitCode)
}

func (a *actor) exits(want int) {
	a.t.Helper()
	select {
	case <-a.ended:
	case <-time.After(rig.Patience):
		a.t.Fatal("the program did not end")
	}
	if got := a.cmd.ProcessState.ExitCode(); got != want {
		a.t.Fatalf("exit code %d, want %d", got, want)
	}
}

// expire keeps a mortal participant from the server until its session has expired. That shows in a session
// with a longer timeout, abandoned later.
func (s stage) expire(r *relay) {
	s.t.Helper()
	r.cut()
	path := s.newRelay()
	witness, _, err := zk.Connect([]string{path.addr}, 3500*time.Millisecond, zk.WithLogger(log.New(io.Discard, "", 0)))
	rig.Must(s.t, err)
	defer witness.Close()
	node, err := witness.Create("/witness", nil, zk.FlagEphemeral, zk.WorldACL(zk.PermAll))
	rig.Must(s.t, err)
	path.cut()
	rig.Eventually(s.t, "an expiry", func() bool {
		exists, _, err := s.Exists(node)
		return err == nil && !exists
	})
	r.heal()
}
