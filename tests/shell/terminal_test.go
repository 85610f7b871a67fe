package shell

import (
	"strings"
	"syscall"
	"testing"

	"github.com/paddock-zk/paddock/tests/rig"
)

const (
	ctrlA, ctrlC, ctrlD = "\x01", "\x03", "\x04"
	up, left, backspace = "\x1b[A", "\x1b[D", "\x7f"
)

// enter types keys and Enter, and waits for a result and the next prompt.
func (d *dialogue) enter(keys, result string) {
	d.t.Helper()
	d.send(keys + "\r")
	d.expect(result)
	d.expect("[zk: ")
	d.expect("] ")
}

func TestEditingHistoryAndCompletion(t *testing.T) {
	u := start(t)
	u.prints(`create -p /app/alpha one; create /app/alps two; create "/app/b c" three`)
	s := u.terminal()
	s.enter("et /app/alphxa"+left+backspace+ctrlA+"g", "\none\r\n")
	s.enter(up+backspace+backspace+"s", "\ntwo\r\n")
	s.enter("getAl\t/a\t", "\n3\r\n")
	s.send("get /a\t\ta\t\t")
	s.expect("alpha  alps\r\n")
	s.enter("h\t", "\none\r\n")
	s.enter("get /app/b\t\t", "\nthree\r\n")
	s.enter("get /app/b\t", "\nthree\r\n")
	s.enter("create -e /mine", "Created /mine")
	s.enter("deleteall /app"+ctrlC+"ls /", "[app, mine, zookeeper]")
	s.enter("get /missing", "Node does not exist")
	s.send(ctrlD)
	s.exits(0)
	u.prints("ls /", "[app, zookeeper]")
}

func TestAnEventLeavesTheTypedLineWhole(t *testing.T) {
	u := start(t)
	s := u.terminal()
	s.enter("addWatch /test", "\n")
	s.send("get /te")
	s.expect("get /te")
	u.prints("create /test value")
	if before := s.expect(event("NodeCreated", "/test")); !strings.Contains(before, "\x1b[K") {
		t.Errorf("the line was not erased: %q", before)
	}
	s.expect("(CONNECTED) 1] get /te")
	s.enter("st", "\nvalue\r\n")
}

func TestThePromptFollowsTheConnection(t *testing.T) {
	server := rig.Start(t)
	s := newUser(t, server.Addr).terminal()
	s.enter("create -e /mine", "Created /mine")
	server.Kill()
	s.expect("(CONNECTING) 1] ")
	s.send("ls /\r")
	s.expect("Waiting for " + server.Addr)
	s.send(ctrlC)
	s.expect("Interrupted")
	s.expect("(CONNECTING) 2] ")
	rig.Must(t, server.Restart())
	s.expect("(CONNECTED) 2] ")
	s.enter("getEphemerals", "[/mine]")

	// Outside a command, SIGINT is that of a Ctrl-C that came just too late for one.
	rig.Must(t, s.Process.Signal(syscall.SIGINT))
	s.send("getEphemerals\r")
	// Nothing shows when a signal has arrived. If that is only during the command, it rightly interrupts it.
	if printed := s.expect("(CONNECTED) 4] "); strings.Contains(printed, "Interrupted") {
		s.enter("getEphemerals", "[/mine]")
	} else if !strings.Contains(printed, "[/mine]") {
		t.Errorf("after the signal, zk-cli printed %q", printed)
	}
}
