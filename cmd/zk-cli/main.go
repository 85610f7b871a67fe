// Command zk-cli is a shell for Paddock and ZooKeeper, with zkCli's commands and arguments.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"math"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/paddock-zk/paddock/server"
	"github.com/paddock-zk/paddock/tools/shell"
)

const (
	exitUsage        = 2
	defaultTimeoutMs = 30000
)

func main() {
	o := shell.Options{Version: server.Version, Getenv: os.Getenv, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
	flag.StringVar(&o.Servers, "server", "localhost:2181", "connect string: `HOST:PORT,...[/CHROOT]`")
	timeoutMs := flag.Int("timeout", defaultTimeoutMs, "session timeout in `ms`; 0 means the default")
	flag.BoolVar(&o.ReadOnly, "r", false, "accept a read-only server")
	flag.BoolVar(&o.Wait, "waitforconnection", false, "try to connect until the timeout has passed")
	flag.StringVar(&o.ClientConfig, "client-configuration", "", "a Java client's properties `file`")
	flag.BoolVar(&o.JSON, "json", false, "print each result as a line of JSON")
	version := flag.Bool("version", false, "print the version")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, "Usage: zk-cli [OPTIONS] [COMMAND]\n\n"+
			"Without a command it reads commands from standard input. \"zk-cli help\" lists them.\n\n")
		flag.PrintDefaults()
	}
	flag.Parse()
	if *timeoutMs < 0 || *timeoutMs > math.MaxInt32 {
		fmt.Fprintf(os.Stderr, "-timeout needs a number of milliseconds from 0 to %d\n", math.MaxInt32)
		os.Exit(exitUsage)
	}
	o.Timeout, o.Command = time.Duration(cmp.Or(*timeoutMs, defaultTimeoutMs))*time.Millisecond, flag.Args()
	if *version {
		o.Command = []string{"version"}
	}

	signal.Ignore(syscall.SIGPIPE) // the shell sees the failed write, and closes its session first
	endings := []os.Signal{syscall.SIGTERM}
	if !o.Interactive() {
		endings = append(endings, os.Interrupt)
	}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), endings...)
	context.AfterFunc(ctx, stop) // a second signal does not wait for the session to close
	os.Exit(shell.Run(ctx, o))
}
