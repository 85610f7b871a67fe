// Package shell is zk-cli: zkCli's commands, and those for whole subtrees.
//
// One goroutine runs the commands and owns the output while it does. Events arrive on another, and wait for the
// command to end, so that they never land in the middle of a result. All text from a server or a file goes
// through escape on its way out.
package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/paddock-zk/paddock/net/client"
)

// The exit codes.
const (
	ExitFailed      = 1
	ExitUnknown     = 127 // a command that does not exist
	ExitInterrupted = 130
	ExitNoReader    = 141 // as if SIGPIPE had ended the process
)

const byteOrderMark = "\ufeff" // which Windows editors put before a script

// Options describe one run of the shell.
type Options struct {
	Servers  string // a connect string
	Timeout  time.Duration
	ReadOnly bool
	Wait     bool // for a server to come up
	JSON     bool
	Version  string
	// ClientConfig names a Java client's properties file, or is empty.
	ClientConfig string
	// Getenv gives the variables that hold a Java client's flags.
	Getenv func(string) string
	// Command is the one command to run. Without it, commands come from Stdin.
	Command []string

	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

type shell struct {
	Options
	console *console
	session *client.Session // nil before the first connection, and after close
	editor  *editor         // nil unless a person is typing
	history []string
	started bool // a connection has been tried
	quit    bool
	exit    int

	noReader atomic.Bool // the output is a pipe that was closed
}

// Run runs the shell until its input or ctx ends, and returns the exit code.
func Run(ctx context.Context, o Options) int {
	ctx, end := context.WithCancel(ctx)
	defer end()
	sh := &shell{Options: o}
	sh.Stdout = sh.whileRead(o.Stdout, end)
	sh.console = newConsole(sh.Stdout, sh.Stderr, o.JSON)
	defer sh.disconnect()
	if err := checkJavaSettings(o.Getenv, o.ClientConfig); err != nil {
		sh.fail(err)
		return sh.exit
	}
	switch {
	case len(o.Command) > 0:
		sh.execute(ctx, func(ctx context.Context) error { return sh.dispatch(ctx, o.Command) })
	case o.Interactive():
		sh.converse(ctx)
	default:
		lines := bufio.NewReader(o.Stdin)
		sh.loop(ctx, func() (string, error) { return lines.ReadString('\n') })
	}
	switch {
	case sh.noReader.Load():
		return ExitNoReader
	case ctx.Err() != nil:
		return ExitInterrupted
	}
	return sh.exit
}

// whileRead calls end once the reader of a pipe has left, as head does. Death by SIGPIPE would leave the session and
// its ephemeral nodes behind.
func (sh *shell) whileRead(out io.Writer, end func()) io.Writer {
	if terminalOf(out) != nil {
		return out
	}
	return writerFunc(func(p []byte) (int, error) {
		n, err := out.Write(p)
		if errors.Is(err, syscall.EPIPE) {
			sh.noReader.Store(true)
			end()
		}
		return n, err
	})
}

// loop runs each line that read returns. A read cannot be interrupted, so it gets a goroutine that may be left behind.
func (sh *shell) loop(ctx context.Context, read func() (string, error)) {
	for !sh.quit && ctx.Err() == nil {
		var line string
		var err error
		done := make(chan struct{})
		go func() {
			defer close(done)
			line, err = read()
		}()
		select {
		case <-ctx.Done():
			return
		case <-done:
		}
		if err != nil && !errors.Is(err, io.EOF) {
			sh.fail(fmt.Errorf("cannot read commands: %w", err))
			return
		}
		sh.quit = err != nil
		if line = strings.Trim(strings.TrimPrefix(line, byteOrderMark), blanks); line != "" && line[0] != '#' {
			sh.history = append(sh.history, line)
			sh.execute(ctx, func(ctx context.Context) error { return sh.runLine(ctx, line) })
		}
	}
}

// execute gives a command the output, and reports its failure.
func (sh *shell) execute(ctx context.Context, command func(context.Context) error) {
	if sh.editor != nil {
		var stop func()
		ctx, stop = interruptible(ctx)
		defer stop()
	}
	sh.console.begin()
	sh.fail(command(ctx))
	sh.fail(sh.console.end())
}

func (sh *shell) runLine(ctx context.Context, line string) error {
	words, err := split(line)
	if err != nil {
		return err
	}
	return sh.dispatch(ctx, words)
}

func (sh *shell) dispatch(ctx context.Context, words []string) error {
	cmd := lookup(words[0])
	if cmd == nil {
		return unknownCommand(words[0])
	}
	args, err := cmd.parse(words[1:])
	if err != nil {
		return err
	}
	if !cmd.local {
		if err := sh.ready(ctx); err != nil {
			return err
		}
	}
	err = cmd.run(&invocation{shell: sh, arguments: args, ctx: ctx, json: sh.JSON || args.has("json")})
	return sh.blameChroot(ctx, err)
}

// fail reports an error, if there is one, and sets the exit code.
func (sh *shell) fail(err error) {
	if err == nil || sh.noReader.Load() {
		return
	}
	sh.console.note(explain(err))
	sh.exit = ExitFailed
	if errors.As(err, new(unknownCommand)) {
		sh.exit = ExitUnknown
	}
}

// An invocation is one run of a command.
type invocation struct {
	*shell
	arguments
	ctx  context.Context
	json bool
}

// result prints value under --json, and otherwise the lines.
func (in *invocation) result(value any, lines ...string) error {
	if in.json {
		return in.console.printJSON(value)
	}
	return in.console.print(lines...)
}
