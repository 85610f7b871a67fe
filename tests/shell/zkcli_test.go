//go:build interop

package shell

import (
	"regexp"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/tests/rig"
	"github.com/paddock-zk/paddock/tools/launch"
)

func startZooKeeper(t *testing.T) user {
	t.Helper()
	server, err := launch.Start(launch.Options{Program: launch.ZooKeeper("-Xmx256m"), Dir: t.TempDir(), Config: []string{"forceSync=no"}})
	rig.Must(t, err)
	t.Cleanup(server.Kill)
	return newUser(t, server.Addr)
}

// differences are all that may differ between the shells. docs/shell.md must have each one's phrase.
var differences = []struct{ phrase, pattern, replacement string }{
	{"no greeting", `Connecting to .*\n|Welcome to ZooKeeper!\n|JLine support is disabled\n`, ""},
	{"changes of connection state", `\nWatchedEvent .* type:None .*\n`, ""},
	{"WatchRemoved", `\nWatchedEvent .* type:\w+WatchRemoved .*\n`, ""},
	{"`zxid`", ` zxid: -?\d+`, ""},
	{"no deprecation warning", `'.*' has been deprecated.*\n`, ""},
	{"`absolute path is`", `absolute path is .*\n`, ""},
	{"`KeeperErrorCode`", `KeeperErrorCode = InvalidACL for .*\n`, ""},
	{"`KeeperErrorCode`", `KeeperErrorCode = Unimplemented for `, "The server does not implement this request: "},
	{"`KeeperErrorCode`", `KeeperErrorCode = `, ""},
	{"a line of advice", `(?m)^(Its parent is|stat shows|deleteall deletes|addauth presents|Check each|TTL nodes|connect starts) .*\n`, ""},
	{"`Not connected` goes to standard error", `Not connected\n`, ""},
	{"Paddock's version", `(ZooKeeper CLI version:).*`, "$1"},
}

var (
	varying = regexp.MustCompile(`(?m)^([cm]time =).*|^(ephemeralOwner =) 0x\w\w+`)
	events  = regexp.MustCompile(`\nWatchedEvent .*\n`)
)

// normalized lists the events after the results, because zkCli prints them from another thread.
func normalized(r rig.Result) string {
	text := strings.ReplaceAll(r.Stdout+"-- stderr --\n"+r.Stderr, "\nWATCHER::\n", "")
	for _, d := range differences {
		text = regexp.MustCompile(d.pattern).ReplaceAllString(text, d.replacement)
	}
	return varying.ReplaceAllString(events.ReplaceAllString(text, ""), "$1$2") + strings.Join(events.FindAllString(text, -1), "")
}

func TestATranscriptMatchesZkCli(t *testing.T) {
	manual := strings.Join(strings.Fields(rig.ReadFile(t, "../../docs/shell.md")), " ")
	for _, d := range differences {
		if !strings.Contains(manual, d.phrase) {
			t.Errorf("docs/shell.md does not say %q", d.phrase)
		}
	}
	transcript := rig.ReadFile(t, "testdata/transcript.txt")
	java := startZooKeeper(t)
	java.Stdin = transcript
	want := normalized(java.Run(append(launch.ZooKeeperShell("-Dfile.encoding=UTF-8"), "-server", java.servers)...).
		Expect(0, "hello zk\n", "type:NodeCreated path:/later/a").Says("Node does not exist: /missing"))

	t.Run("ZooKeeper", func(t *testing.T) { equal(t, normalized(startZooKeeper(t).feed(transcript)), want) })
	t.Run("Paddock", func(t *testing.T) { equal(t, normalized(start(t).feed(transcript)), want) })
}

func TestSubtreeCommandsOnZooKeeper(t *testing.T) {
	u := startZooKeeper(t)
	u.handleALargeDirectory()
	moveASubtree(t, u, start(t))
	moveASubtree(t, start(t), startZooKeeper(t))
}

func TestReconfigOnZooKeeper(t *testing.T) {
	e, err := launch.ConfigureEnsemble(launch.EnsembleOptions{Voters: 1, Observers: 1,
		Program: launch.ZooKeeper("-Xmx256m"), Dir: t.TempDir(),
		Config: []string{"standaloneEnabled=false", "reconfigEnabled=true", "skipACL=yes"}})
	rig.Must(t, err)
	t.Cleanup(e.Close)
	rig.Must(t, e.Start(e.Members[0]))
	u := newUser(t, e.Members[0].Addr)
	members := rig.Lines(u.run("config").Expect(0, "server.2=").Stdout, "server.")
	u.fails("reconfig -v ff -remove 2", "version No is not valid")
	if after := u.run("reconfig", "-remove", "2").Expect(0, "Committed new configuration:\nserver.1=").Stdout; strings.Contains(after, "server.2") {
		t.Fatalf("the observer is still there:\n%s", after)
	}
	rig.WriteFile(t, u.file("members"), members[0]+strings.TrimSpace(members[1])+";"+e.Members[1].Addr)
	u.run("reconfig", "-file", "members").Expect(0, "server.2=")
	u.run("config", "-c").Expect(0, e.Members[1].Addr)
}
