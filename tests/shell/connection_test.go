package shell

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/paddock-zk/paddock/tests/rig"
)

func TestAnUnreachableServerIsReportedAtOnce(t *testing.T) {
	server := rig.Configure(t, "")
	u := newUser(t, server.Addr)
	// A shell that waited for this timeout would outlast the test.
	r := u.feed(lines("ls /", "ls /"), "-timeout", "2000000000").Expect(1).Says(server.Addr, "connection refused", "-server")
	if strings.Count(r.Stderr, "cannot connect") != 1 {
		t.Errorf("the script went on: %s", r.Stderr)
	}
	u.run("help").Expect(0, "\tcreate [-s]", "\tdeleteall ")
	u.run("version").Expect(0, "ZooKeeper CLI version: ")

	job := u.Background(zkCli, "-server", server.Addr, "-waitforconnection", "ls", "/")
	rig.Must(t, server.Restart())
	rig.AwaitLine(t, job, "[zookeeper]")
}

func TestSeveralHostsAndAChroot(t *testing.T) {
	whole := start(t)
	newUser(t, whole.servers+"/app").fails("create -p /a/b", "Node does not exist: /a\n", "The chroot /app does not exist")
	whole.prints("create /app")
	u := newUser(t, rig.Configure(t, "").Addr+","+whole.servers+"/app")
	u.script("ls -w /", "create -p /a/b x", "create -s /", "create -e /e", "getEphemerals").
		Expect(0, event("NodeChildrenChanged", "/"), "[/e]").Says("Created /a/b\n", "Created /0000000001\n")
	u.fails("create /x/y", "create -p makes parents")
	u.prints("cp -r /a /c; deleteall /a; setquota -n 5 /c; export /c c.json; import c.json /d; find / -name b", "/c/b", "/d/b")
	whole.prints("ls /app; ls /zookeeper/quota/app", "[0000000001, c, d]", "[c]")
}

func TestTheSessionMovesToAnotherServer(t *testing.T) {
	e := rig.StartEnsemble(t, 3)
	leader, followers := e.Roles()
	s := newUser(t, followers[0].Addr+","+followers[1].Addr).pipe()
	s.send("addauth digest ann:pw\ncreate -e /mine secret auth::cdrwa\ncreate /data\nget -w /data\nconfig\n")
	s.expect(":participant")
	followers[0].Kill()
	s.expect("state:Disconnected")
	newUser(t, leader.Addr).prints("set /data new")
	s.expect(event("NodeDataChanged", "/data"))
	s.send("get /mine\ngetEphemerals\n")
	s.expect("secret\n[/mine]\n")
}

func TestEveryKindOfWatchOutlivesARestart(t *testing.T) {
	server := rig.Start(t)
	u := newUser(t, server.Addr)
	u.prints("create /data; create /dir; create /lasting; create -p /deep/a; create /fired; create /removed")
	s := u.pipe()
	s.send(lines("get -w /data", "ls -w /dir", "stat -w /absent", "addWatch -m PERSISTENT /lasting", "addWatch /deep",
		"get -w /fired", "set /fired 1", "get -w /removed", "removewatches /removed", "sync /"))
	s.expect("Sync is OK")
	rig.Must(t, server.Restart())
	s.expect("state:SyncConnected type:None")
	s.send("sync /\n")
	s.expect("Sync is OK")

	u.prints("set /fired 2; set /removed 2; set /data 1; create /dir/a; create /absent; set /lasting 1; set /deep/a 1")
	for _, want := range []string{
		event("NodeDataChanged", "/data"), event("NodeChildrenChanged", "/dir"), event("NodeCreated", "/absent"),
		event("NodeDataChanged", "/lasting"), event("NodeDataChanged", "/deep/a"),
	} {
		if passed := s.expect(want); strings.Contains(passed, "WatchedEvent") {
			t.Errorf("an ended watch came back: %q", passed)
		}
	}
}

func TestAnExpiredSessionIsNotReplacedSilently(t *testing.T) {
	u := start(t, "tickTime=250")
	s := u.pipe()
	s.send("create -e /mine\n")
	s.expect("Created /mine")
	rig.Must(t, s.Process.Signal(syscall.SIGSTOP))
	rig.Eventually(t, "the session to expire", func() bool { return u.run("ls", "/").Stdout == "[zookeeper]\n" })
	rig.Must(t, s.Process.Signal(syscall.SIGCONT))
	s.expect("state:Expired")
	s.send("create /late\nconnect\nls /\n")
	s.expect("The session has expired")
	s.expect("[zookeeper]")
}

func TestASignalEndsTheSession(t *testing.T) {
	u := start(t)
	s := u.pipe()
	s.send("create -e /mine\n")
	s.expect("Created /mine")
	rig.Must(t, s.Process.Signal(syscall.SIGTERM))
	s.exits(130)
	u.prints("ls /", "[zookeeper]")
}

func TestASignalEndsAReadFromANamedPipe(t *testing.T) {
	u := start(t)
	rig.Must(t, syscall.Mkfifo(u.file("pipe"), 0o600))
	for _, command := range []string{"import ", "create /a -f "} {
		s := u.pipe()
		s.send(command + u.file("pipe") + "\n")
		var writer *os.File
		rig.Eventually(t, "the shell to open the pipe", func() bool {
			writer, _ = os.OpenFile(u.file("pipe"), os.O_WRONLY|syscall.O_NONBLOCK, 0)
			return writer != nil
		})
		rig.Must(t, s.Process.Signal(syscall.SIGTERM))
		s.exits(130)
		rig.Must(t, writer.Close())
	}
	u.prints("ls /", "[zookeeper]")
}
