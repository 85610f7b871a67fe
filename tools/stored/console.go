package stored

import (
	"bufio"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/tools/terminal"
)

// A Console is a tool's standard output and error. A closed pipe ends the process by SIGPIPE, quietly.
type Console struct {
	Opener
	Out *bufio.Writer // must be flushed by Finish
	// OnTerminal says that Out is one, so that raw data must be escaped.
	OnTerminal bool

	name     string
	progress *progress
	line     lineBuffer
	encoder  *jsontext.Encoder
}

// NewConsole begins to show progress, if standard error is a terminal.
func NewConsole(name string) *Console {
	debug.SetGCPercent(400) // what is on the heap mostly stays until the end
	c := &Console{name: name, OnTerminal: term.IsTerminal(int(os.Stdout.Fd())), progress: new(progress)}
	c.encoder = jsontext.NewEncoder(&c.line, jsontext.AllowInvalidUTF8(true))
	var out io.Writer = os.Stdout
	if term.IsTerminal(int(os.Stderr.Fd())) {
		c.progress.start()
		if info, err := os.Stdout.Stat(); err != nil || !info.Mode().IsRegular() { // it may reach the same terminal
			out = writerFunc(func(p []byte) (int, error) {
				c.progress.stop()
				return os.Stdout.Write(p)
			})
		}
	}
	c.Out, c.FS = bufio.NewWriterSize(out, 64<<10), meteredFS{disk.OS{}, c.progress}
	c.Logger = slog.New(slog.NewTextHandler(writerFunc(c.writeError), &slog.HandlerOptions{
		ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			if a.Key == slog.TimeKey {
				return slog.Attr{}
			}
			return a
		},
	}))
	return c
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

type lineBuffer []byte

func (b *lineBuffer) Write(p []byte) (int, error) {
	*b = append(*b, p...)
	return len(p), nil
}

func (c *Console) writeError(p []byte) (int, error) {
	_ = c.Out.Flush() // so that it follows what came before it; Finish reports a failure
	return c.progress.interrupt(p)
}

// JSON prints a value on a line of its own.
func (c *Console) JSON(value any) error {
	c.line = c.line[:0]
	if err := json.MarshalEncode(c.encoder, value); err != nil {
		return err
	}
	var err error
	if slices.ContainsFunc(c.line, func(b byte) bool { return b > '~' }) {
		_, err = c.Out.WriteString(terminal.Escape(string(c.line)))
	} else {
		_, err = c.Out.Write(c.line)
	}
	return err
}

// Finish flushes the output and prints the error. It returns code if there is one, and otherwise 0.
func (c *Console) Finish(code int, err error) int {
	c.progress.stop()
	if flushErr := c.Out.Flush(); err == nil && flushErr != nil {
		code, err = max(code, 1), flushErr
	}
	if err == nil {
		return 0
	}
	for line := range strings.SplitSeq(terminal.Escape(err.Error()), "\n") {
		fmt.Fprintf(os.Stderr, "%s: %s\n", c.name, line)
	}
	return code
}

// SourceFlags adds the flags that say how a source is opened.
func (c *Console) SourceFlags(flags *flag.FlagSet) {
	flags.StringVar(&c.LogDir, "log-dir", "", "the server's dataLogDir, if it has one and the source is not a zoo.cfg")
}

// ParseFlags takes flags wherever they stand, and returns the other arguments.
func ParseFlags(flags *flag.FlagSet, args []string) (operands []string, err error) {
	flags.SetOutput(io.Discard)
	for err = flags.Parse(args); err == nil && flags.NArg() > 0; err = flags.Parse(args) {
		if rest := flags.Args(); len(rest) < len(args) && args[len(args)-len(rest)-1] == "--" {
			return append(operands, rest...), nil
		}
		operands, args = append(operands, flags.Arg(0)), flags.Args()[1:]
	}
	return operands, err
}
