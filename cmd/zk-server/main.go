// Command zk-server runs a Paddock server in the foreground.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/paddock-zk/paddock/server"
	"github.com/paddock-zk/paddock/server/config"
	"github.com/paddock-zk/paddock/tools/control"
)

const usage = `Usage: zk-server [--check] [-Dkey=value ...] [PATH/zoo.cfg]
       zk-server [--check] [-Dkey=value ...] PORT DATADIR [TICK [MAXCNXNS]]

Runs a Paddock server in the foreground and logs to standard error. SIGTERM or
SIGINT stops it cleanly. Without a path it reads conf/zoo.cfg. The name of
ZooKeeper's main class is accepted and ignored, for scripts that look for it.

  --check      validate, show where each value came from, and start nothing
  -Dkey=value  a ZooKeeper system property, such as -Djute.maxbuffer=0x400000;
               also read from JVMFLAGS, SERVER_JVMFLAGS and the like
  --version    print the version
  --help       print this text

Exit status: 0 stopped cleanly, 2 bad arguments or configuration,
3 unusable data directory, 1 any other failure.
`

// These are ZooKeeper's exit codes.
const (
	exitOK = iota
	exitFailure
	exitConfig
	exitDataDir
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(run(ctx, os.Args[1:], os.Getenv, os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, getenv func(string) string, stdout, stderr io.Writer) int {
	fail := func(code int, err error) int {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			fmt.Fprintln(stderr, "zk-server:", line)
		}
		return code
	}
	var check bool
	var rest []string
	for _, arg := range args {
		switch arg {
		case "--help", "-help", "-h":
			fmt.Fprint(stdout, usage)
			return exitOK
		case "--version", "-version":
			fmt.Fprintln(stdout, server.Version)
			return exitOK
		case "--check", "-check":
			check = true
		case control.MainClass, "org.apache.zookeeper.server.ZooKeeperServerMain":
		default:
			rest = append(rest, arg)
		}
	}
	cfg, err := config.Load(rest, getenv)
	if err != nil {
		return fail(exitConfig, err)
	}
	if check {
		if err := cfg.WriteReport(stdout); err != nil {
			return fail(exitFailure, err)
		}
		if err := cfg.CheckDirectories(); err != nil {
			return fail(exitDataDir, err)
		}
		fmt.Fprintln(stdout, "The configuration is valid.")
		return exitOK
	}
	logger := slog.New(slog.NewTextHandler(stderr, nil))
	ready := func() {
		if err := control.AnnounceReady(getenv); err != nil {
			logger.Warn("cannot tell the process that started this server that it is ready", "cause", err)
		}
	}
	switch err := server.Run(ctx, cfg, logger, ready); {
	case errors.Is(err, server.ErrDataDir):
		return fail(exitDataDir, err)
	case err != nil:
		return fail(exitFailure, err)
	}
	return exitOK
}
