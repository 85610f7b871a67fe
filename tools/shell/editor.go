package shell

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/tools/terminal"
)

// longestLine is where term.Terminal starts to drop keys without a word.
const longestLine = 4096

// An editor reads lines from a person. The terminal is raw only meanwhile, so that Ctrl-C interrupts a command.
type editor struct {
	*term.Terminal
	in     *os.File
	cooked *term.State

	mu      sync.Mutex
	servers string
	number  int
}

// Interactive reports whether a run with these options prompts a person. It then takes SIGINT for itself.
func (o Options) Interactive() bool {
	return len(o.Command) == 0 && terminalOf(o.Stdin) != nil && terminalOf(o.Stdout) != nil
}

func interruptible(ctx context.Context) (context.Context, func()) {
	return signal.NotifyContext(ctx, os.Interrupt)
}

func (sh *shell) converse(ctx context.Context) {
	in := terminalOf(sh.Stdin)
	cooked, err := term.GetState(int(in.Fd()))
	if err != nil {
		sh.fail(err)
		return
	}
	e := &editor{in: in, cooked: cooked, Terminal: term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{&keyboard{in: in}, sh.Stdout}, "")}
	defer e.cook()
	e.AutoCompleteCallback = func(line string, pos int, key rune) (string, int, bool) {
		if key != '\t' {
			return "", 0, false
		}
		completed := sh.complete(ctx, line[:pos])
		return completed + line[pos:], len(completed), true
	}
	sh.editor, sh.console.screen = e, e

	// Between a command and the next prompt, a second Ctrl-C must not kill the shell and strand its session.
	_, release := interruptible(ctx)
	defer release()

	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	defer close(resized)
	defer signal.Stop(resized)
	e.fit()
	go func() {
		for range resized {
			e.fit()
		}
	}()

	sh.execute(ctx, func(ctx context.Context) error {
		sh.console.note("Connecting to " + sh.Servers)
		if err := sh.ready(ctx); err != nil {
			return err
		}
		return sh.console.print(`Welcome to Paddock's shell. Type "help" for the commands; Tab completes them, and paths.`)
	})
	if !sh.quit {
		sh.loop(ctx, sh.prompt)
		sh.exit = 0 // the person has seen each failure
	}
}

func (sh *shell) prompt() (string, error) {
	e, state := sh.editor, client.Ended
	e.mu.Lock()
	e.servers, e.number = sh.Servers, len(sh.history)
	if sh.session != nil {
		state = sh.session.State()
	}
	e.setPromptLocked(state)
	e.mu.Unlock()
	if _, err := term.MakeRaw(int(e.in.Fd())); err != nil {
		return "", err
	}
	defer e.cook()
	line, err := e.ReadLine()
	if err != nil {
		fmt.Fprint(sh.Stdout, "\r\n")
		return "", err
	}
	if utf8.RuneCountInString(line) >= longestLine {
		fmt.Fprintf(e, "Not run: a typed line holds fewer than %d characters. -f reads longer data from a file.\n", longestLine)
		return "", nil
	}
	return line, nil
}

func (e *editor) showState(state client.State) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.setPromptLocked(state)
}

func (e *editor) setPromptLocked(state client.State) {
	e.SetPrompt(terminal.Escape(fmt.Sprintf("[zk: %s(%s) %d] ", e.servers, stateNames[state].prompt, e.number)))
}

func (e *editor) cook() { _ = term.Restore(int(e.in.Fd()), e.cooked) }

func (e *editor) fit() {
	if width, height, err := term.GetSize(int(e.in.Fd())); err == nil && width > 0 {
		_ = e.SetSize(width, height) // fails only if the terminal has gone, which ends the next read too
	}
}

// A keyboard turns Ctrl-C into the keys that clear the line. term.Terminal would take it for the end of input,
// and the session would go with its ephemeral nodes.
type keyboard struct {
	in     io.Reader
	unread bytes.Buffer
}

func (k *keyboard) Read(p []byte) (int, error) {
	const ctrlC, ctrlE, ctrlU = 3, 5, 21
	if k.unread.Len() == 0 {
		n, err := k.in.Read(p)
		if n == 0 {
			return 0, err
		}
		k.unread.Write(bytes.ReplaceAll(p[:n], []byte{ctrlC}, []byte{ctrlE, ctrlU}))
	}
	return k.unread.Read(p)
}
