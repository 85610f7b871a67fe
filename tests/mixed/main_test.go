//go:build interop

// Package mixed runs Paddock and real ZooKeeper servers in one ensemble, as an operator does who replaces
// them one at a time.
//
// A test sees only what that operator would: the client ports, the logs and the files. It chooses the leader
// through the order of starts, since among equal logs the highest id wins. Every test also fails if a
// process ends by itself or ZooKeeper logs a complaint that a lost connection does not explain.
package mixed

import (
	"flag"
	"log"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/paddock-zk/paddock/tests/rig"
	"github.com/paddock-zk/paddock/tools/launch"
)

var (
	classPath = flag.String("zookeeper39", "",
		"class path of a ZooKeeper 3.9.5 and slf4j-simple, to run in place of Debian's 3.8.0")

	paddockProgram launch.Program
	bin            string // has all the programs and scripts
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "mixed")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	bin = filepath.Join(dir, "bin")
	if err := rig.BuildInstallation(bin); err != nil {
		log.Panic(err)
	}
	paddockProgram = launch.Paddock(filepath.Join(bin, "zk-server"))
	m.Run()
}

func zooKeeperProgram(config string, flags []string) []string {
	argv := launch.ZooKeeper("-Xmx192m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-Dfile.encoding=UTF-8", "-Dzookeeper.jmx.log4j.disable=true", "-Dzookeeper.preAllocSize=1024",
		"-Dzookeeper.snapshotSizeFactor=-1", // no DIFF from disk, so that the kind of sync is a matter of counting
		"-Dorg.slf4j.simpleLogger.showDateTime=true", "-Dorg.slf4j.simpleLogger.dateTimeFormat=HH:mm:ss.SSS",
		"-Dorg.slf4j.simpleLogger.showShortLogName=true")(config, flags)
	if *classPath != "" {
		argv[slices.Index(argv, "-cp")+1] = *classPath
	}
	return argv
}

// underEitherLeader runs a test on an ensemble that server 3 leads, once for each kind of leader. Server 1 is
// a Paddock follower and server 2 a ZooKeeper follower.
func underEitherLeader(t *testing.T, test func(*testing.T, *ensemble)) {
	t.Parallel()
	for name, layout := range map[string]string{"Paddock leads": "PZP", "ZooKeeper leads": "PZZ"} {
		t.Run(name, func(t *testing.T) {
			e := configure(t, layout, direct)
			e.startUnder(3)
			test(t, e)
		})
	}
}
