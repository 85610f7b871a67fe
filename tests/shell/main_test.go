// Package shell runs zk-cli as people and scripts do, against real server processes.
package shell

import (
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/tests/rig"
)

var zkCli string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "shell")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	zkCli = filepath.Join(dir, "zk-cli")
	if output, err := exec.Command("go", "build", "-o", zkCli, "../../cmd/zk-cli").CombinedOutput(); err != nil {
		log.Panicf("%v\n%s", err, output)
	}
	rig.Main(m)
}

// A user runs zk-cli with one connect string.
type user struct {
	rig.Shell
	servers string
}

func newUser(t *testing.T, servers string) user { return user{rig.NewShell(t), servers} }

// start returns the user of a new server.
func start(t *testing.T, config ...string) user {
	t.Helper()
	return newUser(t, rig.Start(t, config...).Addr)
}

func (u user) run(args ...string) rig.Result {
	u.T.Helper()
	return u.Run(append([]string{zkCli, "-server", u.servers}, args...)...)
}

func (u user) feed(stdin string, args ...string) rig.Result {
	u.T.Helper()
	u.Stdin = stdin
	return u.run(args...)
}

func (u user) script(commands ...string) rig.Result {
	u.T.Helper()
	return u.feed(lines(commands...))
}

// prints ends the test unless the commands, separated by "; ", succeed and print exactly these lines.
func (u user) prints(commands string, want ...string) {
	u.T.Helper()
	equal(u.T, u.script(strings.Split(commands, "; ")...).Expect(0).Stdout, lines(want...))
}

// fails ends the test unless the commands fail, print no result, and say all of parts.
func (u user) fails(commands string, parts ...string) {
	u.T.Helper()
	equal(u.T, u.script(strings.Split(commands, "; ")...).Expect(1).Says(parts...).Stdout, "")
}

func (u user) file(name string) string { return filepath.Join(u.Dir, name) }

func lines(each ...string) string { return strings.Join(append(each, ""), "\n") }

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got == want {
		return
	}
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	from := max(same-200, 0)
	t.Fatalf("the texts differ at byte %d\n got %.500q\nwant %.500q", same, got[from:], want[from:])
}

func event(kind, path string) string {
	return "WatchedEvent state:SyncConnected type:" + kind + " path:" + path + " zxid: "
}
