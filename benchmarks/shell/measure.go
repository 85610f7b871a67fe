package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/bench"
	"github.com/paddock-zk/paddock/tools/launch"
)

type byteCounter int

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}

// measureJava raises jute.maxbuffer, without which zkCli cannot list a large directory at all.
func (p *plan) measureJava(ctx context.Context, r row) (string, error) {
	switch {
	case !r.java:
		return "No such command", nil
	case p.javaCap == 0:
		return "Not run", nil
	}
	return p.measure(ctx, r, launch.ZooKeeperShell("-Djute.maxbuffer=1000000000"), p.javaCap)
}

// measure runs a shell and returns its cell of the table. A limit of 0 is none.
func (p *plan) measure(ctx context.Context, r row, shell []string, limit time.Duration) (string, error) {
	if err := p.prepare(ctx, r.flat); err != nil {
		return "", err
	}
	argv := slices.Concat(shell, []string{"-server", p.addr}, strings.Fields(r.command), []string{root})
	limited := ctx
	if limit > 0 {
		var cancel func()
		limited, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	var printed byteCounter
	var stderr bytes.Buffer
	cmd := exec.CommandContext(limited, argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = &printed, &stderr
	start := time.Now()
	err := cmd.Run()
	took := time.Since(start)

	capped := err != nil && errors.Is(limited.Err(), context.DeadlineExceeded)
	if err != nil && !capped {
		return "", fmt.Errorf("%q: %w\n%.2000s", argv, err, &stderr)
	}
	if r.command == "deleteall" {
		if err := p.sweep(ctx, capped); err != nil {
			return "", fmt.Errorf("%q: %w", argv, err)
		}
	}
	if capped {
		return fmt.Sprintf("Stopped after %.0f s", limit.Seconds()), nil
	}
	if int(printed) < r.least*p.nodes {
		return "", fmt.Errorf("%q printed only %d bytes", argv, printed)
	}
	peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "linux" {
		peak <<= 10
	}
	return fmt.Sprintf("%s, %d MiB", bench.FormatMicros(float64(took.Microseconds())), peak>>20), nil
}

// sweep checks that a deleteall has left nothing, or removes what one that was stopped has left. It leaves that
// to zk-cli because this process must stay small: Linux starts a child's peak memory from its parent's.
func (p *plan) sweep(ctx context.Context, stopped bool) error {
	c, err := client.Dial(p.addr)
	if err != nil {
		return err
	}
	defer c.Close()
	p.filled = false
	switch _, _, err := c.Get(root); {
	case errors.Is(err, proto.NoNode):
		return nil
	case err != nil:
		return err
	case !stopped:
		return errors.New("the tree is still there")
	}
	return exec.CommandContext(ctx, p.cli, "-server", p.addr, "deleteall", root).Run()
}
