// Package offline runs zk-logdump and zk-snapshot as an operator would, beside real servers.
package offline

import (
	"encoding/json/v2"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tests/rig"
	"github.com/paddock-zk/paddock/tools/launch"
)

var bin string

func TestMain(m *testing.M) {
	var err error
	if bin, err = os.MkdirTemp("", "offline"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(bin)
	if err := rig.BuildInstallation(bin); err != nil {
		log.Panic(err)
	}
	m.Run()
}

// A site is a running server, a session on it, and a shell with the tools.
type site struct {
	rig.Shell
	*launch.Server
	conn *client.Conn
}

func paddock() launch.Program { return launch.Paddock(filepath.Join(bin, "zk-server")) }

func newShell(t *testing.T) rig.Shell {
	return rig.NewShell(t).With("PATH="+bin+":"+os.Getenv("PATH"), "TZ=UTC")
}

func newSite(t *testing.T, config ...string) *site {
	server, err := launch.Start(launch.Options{Program: paddock(), Dir: t.TempDir(), Config: config})
	rig.Must(t, err)
	t.Cleanup(server.Kill)
	s := &site{Shell: newShell(t), Server: server}
	s.conn = s.dial()
	return s
}

func (s *site) dial() *client.Conn {
	c, err := client.Dial(s.Addr)
	rig.Must(s.T, err)
	s.T.Cleanup(c.Drop)
	return c
}

// create takes paths and their data in turn.
func (s *site) create(nodes ...string) {
	s.T.Helper()
	for i := 0; i < len(nodes); i += 2 {
		_, err := s.conn.Create(nodes[i], []byte(nodes[i+1]), proto.ModePersistent)
		rig.Must(s.T, err)
	}
}

func (s *site) set(path, data string) proto.Stat {
	s.T.Helper()
	stat, err := s.conn.Set(path, []byte(data), proto.AnyVersion)
	rig.Must(s.T, err)
	return stat
}

func (s *site) logdump(args ...string) rig.Result {
	s.T.Helper()
	return s.Run(append([]string{"zk-logdump", s.ConfigPath}, args...)...)
}

func (s *site) snapshot(command string, args ...string) rig.Result {
	s.T.Helper()
	return s.Run(append([]string{"zk-snapshot", command, s.ConfigPath}, args...)...)
}

func (s *site) cli(args ...string) rig.Result {
	s.T.Helper()
	return s.Run(append([]string{"zk-cli", "-server", s.Addr}, args...)...)
}

func (s *site) glob(pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(s.DataDir, pattern))
	rig.Must(s.T, err)
	return paths
}

func (s *site) files() map[string]string {
	files := map[string]string{}
	rig.Must(s.T, filepath.WalkDir(s.DataDir, func(path string, _ fs.DirEntry, err error) error {
		text, _ := os.ReadFile(path) // empty for a folder
		files[path] = string(text)
		return err
	}))
	return files
}

func wantOutput(t *testing.T, r rig.Result, want string) {
	t.Helper()
	if r.Expect(0); r.Stdout != want {
		t.Errorf("got\n%s\nwant\n%s", r.Stdout, want)
	}
}

func jsonLines(t *testing.T, r rig.Result) (lines []map[string]any) {
	t.Helper()
	for text := range strings.Lines(r.Stdout) {
		var line map[string]any
		rig.Must(t, json.Unmarshal([]byte(text), &line))
		lines = append(lines, line)
	}
	return lines
}
