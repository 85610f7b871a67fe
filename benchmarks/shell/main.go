// Command shell times zk-cli beside Debian's zkCli, both on one Paddock server, and prints a Markdown table.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/paddock-zk/paddock/benchmarks/internal/testbed"
	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/tools/bench"
	"github.com/paddock-zk/paddock/tools/launch"
)

const (
	root           = "/bench"
	nodesPerFolder = 1000
	valueBytes     = 100
)

// A row is one command on one shape of tree.
type row struct {
	command string
	flat    bool // one directory holds all the nodes
	java    bool // zkCli has the command
	// least is a size in bytes for each node that a complete result must reach.
	least int
}

// The rows of each shape end with the one that removes its tree.
var rows = []row{
	{command: "stat", java: true},
	{command: "ls -R", java: true, least: len(root)},
	{command: "tree", least: len("node-")},
	{command: "du"},
	{command: "export", least: valueBytes},
	{command: "deleteall", java: true},
	{command: "ls", flat: true, java: true, least: len("node-")},
	{command: "deleteall", flat: true, java: true},
}

type plan struct {
	nodes     int
	javaCap   time.Duration
	addr, cli string
	filled    bool // the server holds a tree
}

func main() {
	var p plan
	flag.IntVar(&p.nodes, "nodes", 1_000_000, "nodes in the tree")
	flag.DurationVar(&p.javaCap, "java-cap", time.Minute, "when to give up on a zkCli command; 0 leaves zkCli out")
	dir := flag.String("dir", "/var/tmp", "a `directory` on the disk to measure, for a temporary folder")
	flag.Parse()
	if flag.NArg() > 0 || p.nodes < 1 || p.javaCap < 0 {
		fmt.Fprintln(os.Stderr, "shell takes only flags; -nodes must be positive and -java-cap not negative")
		os.Exit(2)
	}
	if err := p.run(bench.Interruptible(), *dir, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "shell:", err)
		os.Exit(1)
	}
}

func (p *plan) run(ctx context.Context, dir string, out io.Writer) error {
	dir, err := os.MkdirTemp(dir, "paddock-shell")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if err := testbed.BuildCommands(dir, "zk-cli", "zk-server"); err != nil {
		return err
	}
	server, err := launch.Start(launch.Options{Program: launch.Paddock(filepath.Join(dir, "zk-server")), Dir: dir})
	if err != nil {
		return err
	}
	defer server.Kill()
	p.addr, p.cli = server.Addr, filepath.Join(dir, "zk-cli")

	fmt.Fprintf(out, "%d nodes of %d bytes. Each cell is one run: its time, start included, and its peak memory.\n\n", p.nodes, valueBytes)
	fmt.Fprint(out, "| Command | Tree | zk-cli | zkCli |\n|---|---|---|---|\n")
	for _, r := range rows {
		ours, err := p.measure(ctx, r, []string{p.cli}, 0)
		if err != nil {
			return err
		}
		theirs, err := p.measureJava(ctx, r)
		if err != nil {
			return err
		}
		shape := fmt.Sprintf("Directories of %d", nodesPerFolder)
		if r.flat {
			shape = "One directory"
		}
		fmt.Fprintf(out, "| `%s` | %s | %s | %s |\n", r.command, shape, ours, theirs)
	}
	return nil
}

// prepare creates the tree unless it is there.
func (p *plan) prepare(ctx context.Context, flat bool) error {
	if p.filled {
		return nil
	}
	c, err := client.Dial(p.addr)
	if err != nil {
		return err
	}
	defer c.Close()
	p.filled = true
	value := fmt.Appendf(nil, "%0*d", valueBytes, 0)
	return bench.CreateAll(ctx, c, func(yield func(path, data []byte) bool) {
		folder, more := root, yield([]byte(root), nil)
		for n := 0; more && n < p.nodes; n++ {
			if !flat && n%nodesPerFolder == 0 {
				folder = fmt.Sprintf("%s/dir-%04d", root, n/nodesPerFolder)
				more = yield([]byte(folder), nil)
			}
			more = more && yield(fmt.Appendf(nil, "%s/node-%012d", folder, n), value)
		}
	})
}
