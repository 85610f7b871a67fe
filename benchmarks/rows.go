package main

import (
	"strings"
	"syscall"

	"github.com/paddock-zk/paddock/tools/bench"
)

// A row is a line of the tables. Its target is how many times better than ZooKeeper Paddock must do.
type row struct {
	name   string
	target float64
}

// A loadRow is a workload of the same name, or with ensemblePrefix the same on three servers.
type loadRow struct {
	row
	sessions int // unless 0, replaces the workload's, so that three servers can share them evenly
	// Rows of one family send the same kind of request to a server with the same tuning. They share a server,
	// since a JVM that is warm for one is warm for the others.
	family string
}

const ensemblePrefix = "ensemble-"

var loadRows = []loadRow{
	{row{"get", 20}, 0, "get"},
	{row{"set", 6}, 0, "set"},
	{row{"mix", 12}, 0, "mix"},
	{row{"ephemeral", 5}, 0, "ephemeral"},
	{row{"multi", 4}, 0, "multi"},
	{row{"set-4k", 2.5}, 0, "set-4k"}, // apart, or later rows would pay for the disk's work on its long log
	{row{"children", 5}, 0, "children"},
	{row{"watch", 10}, 0, "watch"},
	{row{"get-1", 2}, 0, "get"},
	{row{"set-1", 1.8}, 0, "set"},
	{row{"lone", 1.3}, 0, "set"},
	{row{"ensemble-set", 8}, 18, "ensemble-set"},
	{row{"ensemble-mix", 12}, 18, "ensemble-mix"},
	{row{"ensemble-set-1", 2}, 63, "ensemble-set"},
}

// One filled tree serves both of these.
var rowMemory, rowRestart = row{"memory", 3}, row{"restart", 6}

// A failure is a way to lose the leader.
type failure struct {
	row
	title  string
	signal syscall.Signal
}

var failures = []failure{
	{row{"leader-killed", 10}, "Leader killed", syscall.SIGKILL},
	{row{"leader-frozen", 5}, "Leader frozen", syscall.SIGSTOP},
}

func rowNames() []string {
	names := append(each(loadRows, func(r loadRow) string { return r.name }), rowMemory.name, rowRestart.name)
	return append(names, each(failures, func(f failure) string { return f.name })...)
}

func (r loadRow) onEnsemble() bool { return strings.HasPrefix(r.name, ensemblePrefix) }

func (r loadRow) workload() bench.Workload {
	w, err := bench.Lookup(strings.TrimPrefix(r.name, ensemblePrefix))
	if err != nil {
		panic(err) // loadRows is wrong
	}
	if r.onEnsemble() {
		w.Name, w.Title, w.Sessions = r.name, "Three servers, "+w.Title, r.sessions
	}
	return w
}
