package shell

import (
	"bufio"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/paddock-zk/paddock/tools/terminal"
)

const (
	outputBufferBytes = 64 << 10
	progressInterval  = 200 * time.Millisecond
	eraseLine         = "\r\x1b[K"
)

type object = map[string]any

// A stray byte in an ACL or in the history must not cost the whole result. Data is never affected: it has base64.
var jsonOptions = json.JoinOptions(json.Deterministic(true), jsontext.AllowInvalidUTF8(true))

// terminalOf returns the stream as a file if it is a terminal, and else nil.
func terminalOf(stream any) *os.File {
	if file, ok := stream.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}

// A console keeps results, notes, progress and events out of each other's way. Between begin and end, the
// command alone writes; at other times only events do.
type console struct {
	results        *bufio.Writer
	stdout, stderr io.Writer
	json           bool
	progressShown  bool

	mu     sync.Mutex
	busy   bool
	muted  bool      // printwatches off
	held   []notice  // while busy
	screen io.Writer // if not nil, the line editor, which redraws its line under what it is given
}

// A notice is text that no command asked for.
type notice struct {
	to   io.Writer
	text string
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func newConsole(stdout, stderr io.Writer, json bool) *console {
	c := &console{stdout: stdout, stderr: stderr, json: json}
	shared := terminalOf(stdout) != nil
	c.results = bufio.NewWriterSize(writerFunc(func(p []byte) (int, error) {
		if shared {
			c.eraseProgress()
		}
		return stdout.Write(p)
	}), outputBufferBytes)
	return c
}

func (c *console) begin() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.busy = true
}

// end returns an error if some of the results could not be written.
func (c *console) end() error {
	c.eraseProgress()
	err := c.results.Flush()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, n := range c.held {
		fmt.Fprintln(n.to, n.text)
	}
	c.busy, c.held = false, nil
	return err
}

// notify prints a line as soon as no command is running. Any goroutine may call it.
func (c *console) notify(to io.Writer, text string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch text = terminal.Escape(text); {
	case c.muted:
	case c.busy:
		c.held = append(c.held, notice{to, text})
	case c.screen != nil:
		fmt.Fprintln(c.screen, text)
	default:
		fmt.Fprintln(to, text)
	}
}

// print writes lines of a result.
func (c *console) print(lines ...string) (err error) {
	for _, line := range lines {
		_, _ = c.results.WriteString(terminal.Escape(line)) // the writer keeps its first error
		err = c.results.WriteByte('\n')
	}
	return err
}

func (c *console) printJSON(value any) error {
	text, err := json.Marshal(value, jsonOptions)
	if err != nil {
		return err
	}
	return c.print(string(text))
}

// note writes a line that is not a result, after the results so far.
func (c *console) note(text string) {
	_ = c.results.Flush() // end reports it
	c.eraseProgress()
	fmt.Fprintln(c.stderr, terminal.Escape(text))
}

// progress returns a function that counts nodes, and shows the count on a terminal once the job proves slow.
// It must be called between lines of a result.
func (c *console) progress(verb string) func(int) {
	if terminalOf(c.stderr) == nil {
		return func(int) {}
	}
	start, count := time.Now(), 0
	due := progressInterval
	return func(nodes int) {
		count += nodes
		if elapsed := time.Since(start); elapsed >= due {
			_ = c.results.Flush() // end reports it
			fmt.Fprintf(c.stderr, "%s%s %d nodes, %.0f a second", eraseLine, verb, count, float64(count)/elapsed.Seconds())
			c.progressShown, due = true, elapsed+progressInterval
		}
	}
}

func (c *console) eraseProgress() {
	if c.progressShown {
		fmt.Fprint(c.stderr, eraseLine)
		c.progressShown = false
	}
}
