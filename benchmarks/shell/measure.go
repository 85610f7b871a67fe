package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/paddock-zk/paddock/benchmarks/internal/testbed"
	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/launch"
)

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
	t, err := testbed.TimeCommand(ctx, argv, limit)
	if err != nil {
		return "", err
	}
	if r.command == "deleteall" {
		if err := p.sweep(ctx, t.Stopped); err != nil {
			return "", fmt.Errorf("%q: %w", argv, err)
		}
	}
	if !t.Stopped && t.Printed < int64(r.least*p.nodes) {
		return "", fmt.Errorf("%q printed only %d bytes", argv, t.Printed)
	}
	return t.String(), nil
}

// sweep checks that a deleteall has left nothing, or removes what one that was stopped has left. It leaves that
// to zk-cli because this process must stay small.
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
