// Package testbed is what the benchmarks share: the two servers, how each is tuned and started, and the tables.
package testbed

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/paddock-zk/paddock/tools/launch"
)

// The servers' names in flags.
const (
	ZooKeeper = "zookeeper"
	Paddock   = "paddock"
)

// Titles holds the servers' names in tables.
var Titles = map[string]string{ZooKeeper: "ZooKeeper", Paddock: "Paddock"}

// ZooKeeper's JVM flags for each kind of row. Paddock runs every row with its defaults.
var (
	TunedForReads  = []string{"-Xms2g", "-Xmx4g", "-XX:+UseParallelGC"}
	TunedForWrites = slices.Concat(TunedForReads, []string{
		"-Dzookeeper.digest.enabled=false", "-Dzookeeper.globalOutstandingLimit=10000",
		"-Dzookeeper.nio.numWorkerThreads=0", "-Dzookeeper.commitProcessor.numWorkerThreads=0",
	})
	Stock = []string{"-Xmx1000m"}
)

// A Bed starts servers.
type Bed struct {
	Dir    string   // receives a folder for each kind of server
	Binary string   // Paddock's zk-server
	Config []string // more zoo.cfg lines, for both kinds
}

// RequireDisk refuses a file system in memory, where fsync costs nothing.
func RequireDisk(dir string) error {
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

// FindServers makes sure that the chosen servers can be started, and leaves b.Binary absolute.
func (b *Bed) FindServers(servers []string) (err error) {
	if _, err := os.Stat(launch.ZooKeeperJar); err != nil && slices.Contains(servers, ZooKeeper) {
		return fmt.Errorf("%w; install Debian's zookeeper package, or pass -servers paddock", err)
	}
	if b.Binary != "" {
		b.Binary, err = filepath.Abs(b.Binary)
	} else if slices.Contains(servers, Paddock) {
		b.Binary, err = launch.BuildPaddock(b.Dir)
	}
	return err
}

// Options are the same for both servers, but for the program.
func (b *Bed) Options(name string, jvmFlags []string) launch.Options {
	o := launch.Options{
		Program: launch.Paddock(b.Binary), Dir: filepath.Join(b.Dir, name),
		Config: append([]string{"maxClientCnxns=0"}, b.Config...),
	}
	if name == ZooKeeper {
		o.Program = launch.ZooKeeper(jvmFlags...)
	}
	return o
}

// WithServer starts a server on an empty directory, and removes both after use.
func (b *Bed) WithServer(name string, jvmFlags []string, use func(*launch.Server) error) (err error) {
	o := b.Options(name, jvmFlags)
	defer func() { err = errors.Join(err, os.RemoveAll(o.Dir)) }()
	server, err := launch.Start(o)
	if err != nil {
		return err
	}
	defer server.Kill()
	return use(server)
}

// WithEnsemble is WithServer for three voters.
func (b *Bed) WithEnsemble(name string, jvmFlags []string, use func(*launch.Ensemble) error) (err error) {
	o := launch.EnsembleOptions{Options: b.Options(name, jvmFlags), Voters: 3}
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
