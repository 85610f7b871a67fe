// Command zk-ctl does the work of the scripts in bin. Each runs it with its own name as the first argument.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-zk/paddock/server"
	"github.com/paddock-zk/paddock/tools/control"
)

// errUsage means that the arguments are not what the script's usage line says.
var errUsage = errors.New("wrong arguments")

var scripts = map[string]struct {
	usage string
	run   func(control.Installation, []string) error
}{
	"zkServer.sh":               {"[--config DIR] {start|start-foreground|stop|version|restart|status|print-cmd|end-migration|reopen-migration} [FILE]", zkServer},
	"zkServer-initialize.sh":    {"[--config DIR] [--configfile=FILE] [--myid=ID] [--force]", initialize},
	"zkCleanup.sh":              {"[--config DIR] [DATADIR] -n COUNT, where COUNT is 3 or more snapshots to keep", cleanup},
	"zookeeper-server-start.sh": {"[-daemon] zookeeper.properties", kafkaStart},
	"zookeeper-server-stop.sh":  {"", withoutArguments(control.Installation.StopAll)},
	"docker-entrypoint.sh":      {"", withoutArguments(control.Installation.ConfigureContainer)},
}

func main() {
	if len(os.Args) < 2 || scripts[os.Args[1]].run == nil {
		fmt.Fprintln(os.Stderr, "zk-ctl is run by these scripts:", strings.Join(slices.Sorted(maps.Keys(scripts)), ", "))
		os.Exit(1)
	}
	name := os.Args[1]
	in, err := control.Here()
	if err == nil {
		err = scripts[name].run(in, os.Args[2:])
	}
	switch {
	case err == nil:
		return
	case errors.Is(err, errUsage):
		fmt.Fprintln(os.Stderr, "Usage:", name, scripts[name].usage)
	default:
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, err)
	}
	os.Exit(1)
}

var verbs = map[string]func(control.Server) error{
	"start":            control.Server.Start,
	"start-foreground": control.Server.Become,
	"stop":             control.Server.Stop,
	"restart":          control.Server.Restart,
	"status":           control.Server.Status,
	"print-cmd":        control.Server.PrintCommand,
	"end-migration":    control.Server.EndMigration,
	"reopen-migration": control.Server.ReopenMigration,
}

func zkServer(in control.Installation, args []string) error {
	if len(args) > 0 && args[0] == "version" {
		_, err := fmt.Fprintln(in.Stdout, "Paddock, version", server.AnnouncedVersion())
		return err
	}
	if len(args) == 0 || len(args) > 2 || verbs[args[0]] == nil {
		return errUsage
	}
	s, err := in.Server(strings.Join(args[1:], ""))
	if err != nil {
		return err
	}
	fmt.Fprintln(in.Stderr, "Using config:", s.ConfigPath)
	return verbs[args[0]](s)
}

func initialize(in control.Installation, args []string) error {
	var flags flag.FlagSet
	file, myid, force := flags.String("configfile", "", ""), flags.String("myid", "", ""), flags.Bool("force", false, "")
	if !parse(&flags, args) {
		return errUsage
	}
	if _, err := strconv.ParseUint(*myid, 10, 63); *myid != "" && err != nil {
		return fmt.Errorf("--myid=%q: expected a number, such as 1", *myid)
	}
	s, err := in.Server(asPath(*file))
	if err != nil {
		return err
	}
	return s.Initialize(*myid, *force)
}

func cleanup(in control.Installation, args []string) error {
	var flags flag.FlagSet
	count := flags.Int("n", 0, "")
	var dir string
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		dir, args = args[0], args[1:]
	}
	if !parse(&flags, args) || *count < 3 {
		return errUsage
	}
	s, err := in.Server("")
	if err != nil {
		return err
	}
	return s.Cleanup(dir, *count)
}

func kafkaStart(in control.Installation, args []string) error {
	var flags flag.FlagSet
	daemon := flags.Bool("daemon", false, "")
	if len(args) == 0 || !parse(&flags, args[:len(args)-1]) || strings.HasPrefix(args[len(args)-1], "-") {
		return errUsage
	}
	if err := control.GatherKafkaFlags(); err != nil {
		return err
	}
	s, err := in.Server(asPath(args[len(args)-1]))
	if err != nil {
		return err
	}
	if *daemon {
		return s.StartForKafka()
	}
	return s.Become()
}

func withoutArguments(run func(control.Installation) error) func(control.Installation, []string) error {
	return func(in control.Installation, args []string) error {
		if len(args) > 0 {
			return errUsage
		}
		return run(in)
	}
}

// parse reports whether args are all flags of the set.
func parse(flags *flag.FlagSet, args []string) bool {
	flags.SetOutput(io.Discard)
	return flags.Parse(args) == nil && flags.NArg() == 0
}

// asPath keeps a bare file name from being looked for in ZOOCFGDIR.
func asPath(file string) string {
	if file == "" || filepath.IsAbs(file) {
		return file
	}
	return "./" + file
}
