// Package scripts runs the scripts as an operator would, from an installation whose path has a space in it.
//
// Other servers may run on this machine. So zkServer.sh is given only pid files that name the test's own processes,
// and Kafka's stop script runs in a PID namespace of its own.
package scripts

import (
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/tests/rig"
	"github.com/paddock-zk/paddock/tools/launch"
)

var bin string

func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "my paddock")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(home)
	if home, err = filepath.EvalSymlinks(home); err == nil {
		bin = filepath.Join(home, "bin")
		err = rig.BuildInstallation(bin)
	}
	if err != nil {
		log.Panic(err)
	}
	m.Run()
}

// A site is a directory with a zoo.cfg, and a shell whose variables point the scripts at it.
type site struct {
	rig.Shell
	*launch.Server
	home string
}

func options(t *testing.T, config ...string) launch.Options {
	return launch.Options{Program: launch.Paddock(script("zk-server")), Dir: filepath.Join(t.TempDir(), "a site"), Config: config}
}

func newSite(t *testing.T, config ...string) site {
	t.Helper()
	server, err := launch.Configure(options(t, config...))
	rig.Must(t, err)
	return siteOf(t, server)
}

func siteOf(t *testing.T, server *launch.Server) site {
	home := filepath.Dir(server.ConfigPath)
	return site{rig.NewShell(t).With("ZOOCFGDIR="+home, "ZOO_LOG_DIR="+filepath.Join(home, "logs")), server, home}
}

// newEnsemble configures three members.
func newEnsemble(t *testing.T) (sites []site) {
	t.Helper()
	e, err := launch.ConfigureEnsemble(launch.EnsembleOptions{Options: options(t), Voters: 3})
	rig.Must(t, err)
	t.Cleanup(e.Close)
	for _, m := range e.Members {
		sites = append(sites, siteOf(t, m.Server))
	}
	return sites
}

func script(name string) string { return filepath.Join(bin, name) }

func (s site) run(name string, args ...string) rig.Result {
	s.T.Helper()
	return s.Run(append([]string{script(name)}, args...)...)
}

func (s site) zkServer(args ...string) rig.Result {
	s.T.Helper()
	return s.run("zkServer.sh", args...)
}

func (s site) zkCli(command string) rig.Result {
	s.T.Helper()
	return s.run("zkCli.sh", append([]string{"-server", s.Addr}, strings.Fields(command)...)...)
}

func (s site) pidFile() string { return filepath.Join(s.DataDir, "zookeeper_server.pid") }

func (s site) start() *os.Process {
	s.T.Helper()
	s.zkServer("start").Expect(0, "Starting zookeeper ... STARTED\n")
	return rig.Adopt(s.T, s.pidFile())
}

func (s site) stop() {
	s.T.Helper()
	s.zkServer("stop").Expect(0, "Stopping zookeeper ... STOPPED\n")
	if s.answers() {
		s.T.Fatal("the port is still open")
	}
}

func (s site) answers() bool {
	answer, _ := client.Word(s.Addr, "ruok", rig.Patience)
	return answer == "imok"
}

func (s site) addConfig(lines string) {
	rig.WriteFile(s.T, s.ConfigPath, rig.ReadFile(s.T, s.ConfigPath)+lines+"\n")
}

func glob(t *testing.T, parts ...string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(parts...))
	rig.Must(t, err)
	return paths
}
