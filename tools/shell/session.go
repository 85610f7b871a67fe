package shell

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/paddock-zk/paddock/net/client"
)

// ready waits for a connection. The first is made on demand, so that help and version need no server.
func (sh *shell) ready(ctx context.Context) error {
	if !sh.started {
		if err := sh.connect(ctx, sh.Servers); err != nil {
			sh.quit = true
			return err
		}
	}
	if sh.session == nil {
		return message("Not connected\nconnect starts a new session.")
	}
	if sh.editor != nil && sh.session.State() == client.Connecting {
		sh.console.note("Waiting for " + sh.Servers + ". Ctrl-C gives up.")
	}
	return sh.session.Ready(ctx)
}

// connect ends the old session first, so that after a failure no command goes to servers that the user has left.
func (sh *shell) connect(ctx context.Context, servers string) (err error) {
	sh.disconnect()
	sh.started, sh.Servers = true, servers
	sh.session, err = client.Open(ctx, client.SessionOptions{
		Servers: servers, Timeout: sh.Timeout, ReadOnly: sh.ReadOnly, Wait: sh.Wait,
		OnEvent: sh.console.event, OnState: sh.stateChanged,
	})
	switch {
	case err == nil && sh.editor != nil:
		sh.stateChanged(sh.session.State())
	case errors.Is(err, client.ErrRefused):
		return fmt.Errorf("cannot connect to %s: %w\nA server does that while it has no quorum, or too many connections", servers, err)
	case err != nil:
		return fmt.Errorf("cannot connect to %s: %w\nCheck that the server runs, or name another with -server HOST:PORT", servers, err)
	}
	return nil
}

func (sh *shell) disconnect() {
	if sh.session != nil {
		sh.session.Close()
		sh.session = nil
	}
}

func connect(in *invocation) error {
	if len(in.words) > 0 {
		return in.connect(in.ctx, in.words[0])
	}
	return in.connect(in.ctx, in.Servers)
}

func closeSession(in *invocation) error {
	in.disconnect()
	in.started = true
	return nil
}

func quit(in *invocation) error {
	in.quit = true
	return nil
}

func showVersion(in *invocation) error {
	return in.result(object{"version": in.Version}, "ZooKeeper CLI version: Paddock "+in.Version)
}

// historyShown is how many commands history lists, itself included.
const historyShown = 11

func showHistory(in *invocation) error {
	for i := max(len(in.history)-historyShown, 0); i < len(in.history); i++ {
		line := in.history[i]
		if err := in.result(object{"number": i, "command": line}, fmt.Sprintf("%d - %s", i, line)); err != nil {
			return err
		}
	}
	return nil
}

func redo(in *invocation) error {
	last := len(in.history) - 1
	number, err := strconv.Atoi(in.words[0])
	if err != nil || number < 0 || number >= last {
		return message("Command index out of range")
	}
	line := in.history[number]
	if words, err := split(line); err == nil && words[0] == "redo" {
		return message("No redoing redos")
	}
	in.history[last] = line
	return in.runLine(in.ctx, line)
}
