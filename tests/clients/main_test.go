// Package clients runs unmodified ZooKeeper clients against Paddock. go-zookeeper needs only Go; kazoo and
// Curator come from Debian and need the interop tag.
package clients

import (
	"flag"
	"log"
	"os"
	"testing"

	"github.com/paddock-zk/paddock/tools/launch"
)

var (
	onZooKeeper = flag.Bool("zookeeper", false, "run against Debian's ZooKeeper, to tell a wrong test from a wrong server")

	program = launch.ZooKeeper()
)

func TestMain(m *testing.M) {
	flag.Parse()
	dir, err := os.MkdirTemp("", "clients")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	if !*onZooKeeper {
		binary, err := launch.BuildPaddock(dir)
		if err != nil {
			log.Panic(err)
		}
		program = launch.Paddock(binary)
	}
	m.Run()
}

// start returns a server that expires sessions and reaps nodes promptly.
func start(t *testing.T) *launch.Server {
	t.Helper()
	server, err := launch.Start(launch.Options{
		Program: program,
		Dir:     t.TempDir(),
		Config:  []string{"tickTime=100", "maxSessionTimeout=60000"},
		Flags:   []string{"-Dzookeeper.extendedTypesEnabled=true", "-Dznode.container.checkIntervalMs=100"},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Kill)
	return server
}
