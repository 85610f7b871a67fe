package shell

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/paddock-zk/paddock/tests/rig"
)

// A dialogue is a running zk-cli that gets its input a piece at a time.
type dialogue struct {
	*exec.Cmd
	t      *testing.T
	input  io.Writer
	output *os.File
	read   int // how much of the output expect has passed
}

func (u user) newDialogue() *dialogue {
	output, err := os.Create(filepath.Join(u.T.TempDir(), "output"))
	rig.Must(u.T, err)
	d := &dialogue{Cmd: exec.CommandContext(u.T.Context(), zkCli, "-server", u.servers), t: u.T, output: output}
	u.T.Cleanup(func() {
		_ = d.Wait() // It was killed, or exits has checked its end.
		if u.T.Failed() {
			u.T.Logf("after the last match zk-cli printed %q", d.unread())
		}
		output.Close()
	})
	return d
}

// pipe starts zk-cli as a script would.
func (u user) pipe() *dialogue {
	d := u.newDialogue()
	input, err := d.StdinPipe()
	rig.Must(u.T, err)
	d.input, d.Stdout, d.Stderr = input, d.output, d.output
	rig.Must(u.T, d.Start())
	return d
}

// terminal starts zk-cli on a pseudo-terminal, and waits for its prompt.
func (u user) terminal() *dialogue {
	d := u.newDialogue()
	tty, err := pty.StartWithSize(d.Cmd, &pty.Winsize{Rows: 24, Cols: 200})
	rig.Must(u.T, err)
	u.T.Cleanup(func() { tty.Close() })
	d.input = tty
	go func() { _, _ = io.Copy(d.output, tty) }()
	d.expect("(CONNECTED) 0] ")
	return d
}

func (d *dialogue) send(text string) {
	d.t.Helper()
	_, err := io.WriteString(d.input, text)
	rig.Must(d.t, err)
}

func (d *dialogue) unread() string { return rig.ReadFile(d.t, d.output.Name())[d.read:] }

// expect waits for text, and returns what came before it.
func (d *dialogue) expect(text string) (passed string) {
	d.t.Helper()
	rig.Eventually(d.t, fmt.Sprintf("%q", text), func() (found bool) {
		passed, _, found = strings.Cut(d.unread(), text)
		return found
	})
	d.read += len(passed) + len(text)
	return passed
}

func (d *dialogue) exits(code int) {
	d.t.Helper()
	if err := d.Wait(); d.ProcessState.ExitCode() != code {
		d.t.Fatalf("zk-cli ended with %v, want status %d", err, code)
	}
}
