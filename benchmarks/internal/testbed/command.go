package testbed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/paddock-zk/paddock/tools/bench"
)

// A Timing is one run of a command, its start included.
type Timing struct {
	Took               time.Duration
	PeakBytes, Printed int64
	Stopped            bool // at its limit
}

func (t *Timing) Write(p []byte) (int, error) {
	t.Printed += int64(len(p))
	return len(p), nil
}

func (t Timing) String() string {
	if t.Stopped {
		return fmt.Sprintf("Stopped after %.0f s", t.Took.Seconds())
	}
	return fmt.Sprintf("%s, %d MiB", bench.FormatMicros(float64(t.Took.Microseconds())), t.PeakBytes>>20)
}

// TimeCommand runs a command that must succeed, and counts its output. A limit of 0 is none. The caller must
// stay small, because Linux starts a child's peak memory from its parent's.
func TimeCommand(ctx context.Context, argv []string, limit time.Duration) (t Timing, err error) {
	if limit > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = &t, &stderr
	start := time.Now()
	err = cmd.Run()
	if t.Took, t.Stopped = time.Since(start), err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded); t.Stopped {
		return t, nil
	} else if err != nil {
		return t, fmt.Errorf("%q: %w\n%.2000s", argv, err, &stderr)
	}
	if t.PeakBytes = cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss; runtime.GOOS == "linux" {
		t.PeakBytes <<= 10
	}
	return t, nil
}

// BuildCommands compiles some of Paddock's programs into dir.
func BuildCommands(dir string, names ...string) error {
	args := []string{"build", "-o", dir}
	for _, name := range names {
		args = append(args, "github.com/paddock-zk/paddock/cmd/"+name)
	}
	if text, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, text)
	}
	return nil
}
