package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/paddock-zk/paddock/tools/launch"
)

const (
	zooKeeper = "zookeeper"
	paddock   = "paddock"
)

var titles = map[string]string{zooKeeper: "ZooKeeper", paddock: "Paddock"}

// ZooKeeper's JVM flags for each kind of row. Paddock runs every row with its defaults.
var (
	tunedForReads  = []string{"-Xms2g", "-Xmx4g", "-XX:+UseParallelGC"}
	tunedForWrites = slices.Concat(tunedForReads, []string{
		"-Dzookeeper.digest.enabled=false", "-Dzookeeper.globalOutstandingLimit=10000",
		"-Dzookeeper.nio.numWorkerThreads=0", "-Dzookeeper.commitProcessor.numWorkerThreads=0",
	})
	stock = []string{"-Xmx1000m"}
)

// requireDisk refuses a file system in memory, where fsync costs nothing.
func requireDisk(dir string) error {
	const tmpfs, ramfs = 0x01021994, 0x858458f6 // from statfs(2) on Linux
	var fs unix.Statfs_t
	if err := unix.Statfs(dir, &fs); err != nil {
		return fmt.Errorf("-dir %s: %w", dir, err)
	}
	if fs.Type == tmpfs || fs.Type == ramfs {
		return fmt.Errorf("%s is in memory, where fsync does nothing; give -dir a directory on a disk", dir)
	}
	return nil
}

// findServers makes sure that the chosen servers can be started, and leaves p.binary absolute.
func (p *plan) findServers() (err error) {
	if _, err := os.Stat(launch.ZooKeeperJar); err != nil && slices.Contains(p.servers, zooKeeper) {
		return fmt.Errorf("%w; install Debian's zookeeper package, or pass -servers paddock", err)
	}
	if p.binary != "" {
		p.binary, err = filepath.Abs(p.binary)
	} else if slices.Contains(p.servers, paddock) {
		p.binary, err = launch.BuildPaddock(p.dir)
	}
	return err
}

// options are the same for both servers, but for the program.
func (p *plan) options(name string, jvmFlags []string) launch.Options {
	o := launch.Options{
		Program: launch.Paddock(p.binary), Dir: filepath.Join(p.dir, name), Config: []string{"maxClientCnxns=0"},
	}
	if name == zooKeeper {
		o.Program = launch.ZooKeeper(jvmFlags...)
	}
	return o
}

// withServer starts a server on an empty directory, and removes both after use.
func (p *plan) withServer(name string, jvmFlags []string, use func(*launch.Server) error) (err error) {
	o := p.options(name, jvmFlags)
	defer func() { err = errors.Join(err, os.RemoveAll(o.Dir)) }()
	server, err := launch.Start(o)
	if err != nil {
		return err
	}
	defer server.Kill()
	return use(server)
}

// withEnsemble is withServer for three voters.
func (p *plan) withEnsemble(name string, jvmFlags []string, use func(*launch.Ensemble) error) (err error) {
	o := launch.EnsembleOptions{Options: p.options(name, jvmFlags), Voters: 3}
	defer func() { err = errors.Join(err, os.RemoveAll(o.Dir)) }()
	e, err := launch.ConfigureEnsemble(o)
	if err != nil {
		return err
	}
	defer e.Close()
	if err := e.Start(); err != nil {
		return err
	}
	return use(e)
}

// withServers is withServer or withEnsemble.
func (p *plan) withServers(name string, jvmFlags []string, ensemble bool, use func([]*launch.Server) error) error {
	if !ensemble {
		return p.withServer(name, jvmFlags, func(server *launch.Server) error { return use([]*launch.Server{server}) })
	}
	return p.withEnsemble(name, jvmFlags, func(e *launch.Ensemble) error {
		return use(each(e.Members, func(m *launch.Member) *launch.Server { return m.Server }))
	})
}
