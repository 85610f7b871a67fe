// Command zk-logdump prints the operations in a transaction log of Paddock or ZooKeeper.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/paddock-zk/paddock/server"
	"github.com/paddock-zk/paddock/tools/logdump"
	"github.com/paddock-zk/paddock/tools/stored"
)

const usage = `Usage: zk-logdump [FLAGS] SOURCE...

Prints one line for each operation: zxid, time, session, type, path and size.
A SOURCE is a zoo.cfg, a data directory or a log file, of Paddock or ZooKeeper.
A POINT is a zxid such as 0x10000002a, a time, or a time ago such as 90m.

Who deleted a node, and when:
  zk-logdump --type delete --path /app/config conf/zoo.cfg

Exit status: 0, 1 after damage or any other failure, 2 for bad arguments.

`

const (
	exitFailure = 1
	exitUsage   = 2
)

func main() { os.Exit(run(stored.NewConsole("zk-logdump"), os.Args[1:])) }

func run(c *stored.Console, args []string) int {
	var o logdump.Options
	var flags flag.FlagSet
	flags.Var(&o.From, "from", "begin at this `POINT`")
	flags.Var(&o.To, "to", "end with this `POINT`")
	flags.Func("session", "only these session `ids`", o.AddSession)
	flags.Func("path", "only this `node` and those below it; may be repeated", o.AddPath)
	flags.Func("type", "only these `types`, such as create,delete,setData", o.AddType)
	flags.BoolVar(&o.Data, "data", false, "show data and ACLs")
	flags.BoolVar(&o.JSON, "json", false, "print JSON Lines")
	flags.BoolVar(&o.Follow, "follow", false, "print operations as the server logs them")
	summary := flags.Bool("summary", false, "print the busiest paths and sessions instead")
	top := flags.Int("top", 10, "the `number` of paths and sessions in a summary")
	version := flags.Bool("version", false, "print the version")
	c.SourceFlags(&flags)

	names, err := stored.ParseFlags(&flags, args)
	code := exitUsage
	switch {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprint(c.Out, usage)
		flags.SetOutput(c.Out)
		flags.PrintDefaults()
		err = nil
	case err != nil:
	case *version:
		fmt.Fprintln(c.Out, server.Version)
	case len(names) == 0:
		err = errors.New("name a zoo.cfg, a data directory or a log file; --help says more")
	case o.Follow && len(names) > 1:
		err = errors.New("--follow takes one source; name the data directory")
	case *top < 1:
		err = errors.New("--top needs a number from 1 up")
	default:
		if *summary {
			o.Top = *top
		}
		ctx := context.Background()
		if o.Follow && *summary { // it is printed at the end
			ctx, _ = signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		}
		code, err = exitFailure, logdump.Run(ctx, c, names, o)
	}
	return c.Finish(code, err)
}
