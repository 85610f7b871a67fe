package recipe

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// Options are the flags that every example has.
type Options struct {
	Servers string
	Timeout time.Duration
	Path    string
}

// Main parses the flags and calls run, with a context that ends at SIGINT or SIGTERM.
func Main(name string, run func(context.Context, Options) error) {
	log.SetFlags(0)
	log.SetPrefix(name + ": ")
	var o Options
	flag.StringVar(&o.Servers, "zk", "127.0.0.1:2181", "the servers, as `host:port,...`")
	flag.DurationVar(&o.Timeout, "timeout", 15*time.Second, "the session timeout: how long the dead keep their nodes")
	flag.StringVar(&o.Path, "path", "/examples/"+name, "the `node` at which participants meet")
	flag.Parse()
	if o.Timeout < time.Second {
		log.Fatalf("-timeout is %v, but must be at least 1s", o.Timeout)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills
	if err := run(ctx, o); err != nil {
		log.Fatal(err)
	}
}

// UnlessStopped returns err, unless a signal has ended ctx: for a program that runs until it is told to stop.
func UnlessStopped(ctx context.Context, err error) error {
	return Except(err, context.Cause(ctx))
}
