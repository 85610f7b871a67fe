// Package inspect holds the commands of zk-snapshot.
package inspect

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/server"
	"github.com/paddock-zk/paddock/tools/stored"
)

// Exit codes. Those of diff follow diff(1): exitFailure for a difference, and exitUsage for any trouble.
const (
	exitFailure = 1
	exitUsage   = 2
)

type command struct {
	name, operands, flags, summary string
	run                            func(*job) error
}

var commands = []command{
	{"info", "SOURCE", "at json", "what the source holds, and how far back it reaches", info},
	{"ls", "SOURCE [PATH]", "at json", "a node's children", list},
	{"get", "SOURCE PATH", "at json stat", "a node's data, byte for byte", get},
	{"tree", "SOURCE [PATH]", "at depth", "all nodes below a path", printTree},
	{"du", "SOURCE [PATH]", "at json depth top", "the size of subtrees, largest first", usage},
	{"sessions", "SOURCE", "at json", "the open sessions and their ephemeral nodes", sessions},
	{"dump", "SOURCE [PATH]", "at", "nodes with data, Stat and ACL, as JSON Lines", dump},
	{"extract", "SOURCE PATH", "at", "a subtree, as a file for zk-cli import", extract},
	{"diff", "SOURCE [SOURCE]", "at to path json", "what differs between two points or two sources", diff},
	{"verify", "SOURCE", "", "check every checksum, the log's continuity and the tree", verify},
	{"backup", "SOURCE FILE", "at", "write one verified file; the server may be running", backup},
	{"restore", "SOURCE DATADIR", "at new-log-dir keep-sessions", "make a new data directory for Paddock", restore},
	{"export", "SOURCE OUTDIR", "at", "make a data directory that ZooKeeper starts from", export},
	{"hand-back", "zoo.cfg", "", "give a stopped server's directories to ZooKeeper", handBack},
}

// A job is one run of a command.
type job struct {
	*stored.Console
	operands []string
	object   stored.Object

	at, to                     stored.Point
	asJSON, stat, keepSessions bool
	depth, top                 int
	under, newLogDir           string
}

func (j *job) flagsOf(c *command) *flag.FlagSet {
	var all, own flag.FlagSet
	all.Var(&j.at, "at", "the state as of this `POINT`, instead of the end")
	all.Var(&j.to, "to", "the `POINT` of the second state")
	all.StringVar(&j.under, "path", "/", "compare only this `node` and those below it")
	all.BoolVar(&j.asJSON, "json", false, "print JSON Lines")
	all.BoolVar(&j.stat, "stat", false, "print Stat and ACL instead")
	all.IntVar(&j.depth, "depth", 0, "go this many `levels` down (default: all for tree, 1 for du)")
	all.IntVar(&j.top, "top", 0, "print only this `number` of subtrees")
	all.StringVar(&j.newLogDir, "new-log-dir", "", "the `dataLogDir` to restore into, if the server has one")
	all.BoolVar(&j.keepSessions, "keep-sessions", false, "keep sessions and ephemeral nodes, although clients may trust locks that are gone")
	for name := range strings.FieldsSeq(c.flags) {
		own.Var(all.Lookup(name).Value, name, all.Lookup(name).Usage)
	}
	if strings.HasPrefix(c.operands, "SOURCE") {
		j.SourceFlags(&own)
		own.BoolVar(&j.IgnoreDigest, "ignore-digest", false, "take ZooKeeper's data although it differs from ZooKeeper's digest")
	}
	return &own
}

const terms = `A SOURCE is a zoo.cfg, a data directory, a snapshot or a backup, of Paddock or ZooKeeper.
A POINT is a zxid such as 0x10000002a, a time, or a time ago such as 90m.
`

// Run runs the command that the arguments name. The exit code holds if there is an error.
func Run(console *stored.Console, args []string) (code int, _ error) {
	if len(args) == 0 {
		return exitUsage, errors.New("name a command; --help lists them")
	}
	i := slices.IndexFunc(commands, func(c command) bool { return c.name == args[0] })
	switch word := strings.TrimLeft(args[0], "-"); {
	case word == "version":
		fmt.Fprintln(console.Out, server.Version)
		return 0, nil
	case word == "help" || word == "h":
		fmt.Fprint(console.Out, "Usage: zk-snapshot COMMAND [FLAGS] OPERANDS\n\n")
		for _, c := range commands {
			fmt.Fprintf(console.Out, "  %-26s %s\n", c.name+" "+c.operands, c.summary)
		}
		fmt.Fprint(console.Out, "\n"+terms+"zk-snapshot COMMAND --help lists a command's flags.\n")
		return 0, nil
	case i < 0:
		return exitUsage, fmt.Errorf("there is no command %q; --help lists them", args[0])
	}
	return commands[i].start(&job{Console: console}, args[1:])
}

func (c *command) start(j *job, args []string) (code int, err error) {
	flags, usage := j.flagsOf(c), fmt.Sprintf("zk-snapshot %s [FLAGS] %s", c.name, c.operands)
	most := len(strings.Fields(c.operands))
	switch j.operands, err = stored.ParseFlags(flags, args); {
	case errors.Is(err, flag.ErrHelp):
		fmt.Fprintf(j.Out, "Usage: %s\n%s\n\n%s\n", usage, c.summary, terms)
		flags.SetOutput(j.Out)
		flags.PrintDefaults()
		return 0, nil
	case err != nil:
		return exitUsage, err
	case len(j.operands) > most || len(j.operands) < most-strings.Count(c.operands, "["):
		return exitUsage, errors.New("usage: " + usage)
	case j.depth < 0 || j.top < 0:
		return exitUsage, errors.New("--depth and --top need a number from 1 up")
	}
	if err = c.run(j); c.name == "diff" && !errors.Is(err, errDiffer) {
		return exitUsage, err
	}
	return exitFailure, err
}

// load opens the first operand and builds its tree, which lives as long as the process.
func (j *job) load() (*stored.Source, *engine.Tree, error) {
	source, err := j.Open(j.operands[0])
	if err != nil {
		return nil, nil, err
	}
	tree, err := source.Tree(j.at)
	return source, tree, err
}

// walk begins at the node that the second operand names, or at the root. top is that node.
func (j *job) walk() (walk *engine.Walk, top *engine.Record, err error) {
	path := "/"
	if len(j.operands) > 1 {
		if path, err = stored.NodePath(j.operands[1]); err != nil {
			return nil, nil, err
		}
	}
	_, tree, err := j.load()
	if err != nil {
		return nil, nil, err
	}
	if walk, top = tree.WalkFrom([]byte(path)), new(engine.Record); !walk.Next(top) {
		return nil, nil, fmt.Errorf("there is no node %q at zxid %v", path, tree.Zxid())
	}
	return walk, top, nil
}
