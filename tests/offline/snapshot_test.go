package offline

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tests/rig"
)

func TestEveryViewIsTheSameForEveryKindOfSource(t *testing.T) {
	s := newSite(t)
	s.create("/a", "\x00\xff", "/a/long-name-without-data", "", "/a/x", "12345", "/a/x/y", "", "/a-b", "")
	_, err := s.conn.Create("/a/held", nil, proto.ModeEphemeral)
	rig.Must(t, err)
	s.snapshot("backup", "backup").Expect(0, "verified")
	s.snapshot("export", "export").Expect(0, "cannot resume 1 sessions")
	nodes := s.snapshot("dump", "/a").Expect(0, `"dataBase64":"AP8="`, `"type":"ephemeral"`).Stdout

	for _, source := range []string{
		s.ConfigPath, s.DataDir, s.DataDir + "/paddock/", "backup", "export", "export/version-2",
	} {
		run := func(command string, args ...string) rig.Result {
			return s.Run(append([]string{"zk-snapshot", command, source}, args...)...)
		}
		wantOutput(t, run("ls", "/a"), "held\nlong-name-without-data\nx\n")
		wantOutput(t, run("get", "/a"), "\x00\xff")
		wantOutput(t, run("tree", "--depth", "2"), "/\n  a\n    held\n    long-name-without-data\n    x\n  a-b\n  zookeeper\n    config\n    quota\n")
		wantOutput(t, run("dump", "/a"), nodes)
		if got := strings.Join(strings.Fields(run("du", "/a", "--top", "3").Stdout), " "); got != "BYTES DATA NODES PATH "+
			"51 7 5 /a 25 0 1 /a/long-name-without-data 15 5 2 /a/x" {
			t.Errorf("%s: %s", source, got)
		}
		run("get", "/a/x", "--stat").Expect(0, "cZxid = 0x4\n", "numChildren = 1\n", "acl = world:anyone:cdrwa\n")
		run("sessions").Expect(0, s.conn.Granted.Session.String(), "ephemerals=1\n  /a/held\n")
		run("info").Expect(0, "0x7\n", "Nodes      10,")
		run("verify").Expect(0, "No damage")
		run("diff", s.DataDir).Expect(0)
		run("get", "/absent").Expect(1).Says(`no node "/absent"`)
		run("ls", "--at", "0x99").Expect(1).Says("ends at zxid 0x7")
	}
}

func TestAPastPointByZxidOrTime(t *testing.T) {
	s := newSite(t, "paddock.snapshotLogBytes=4096", "autopurge.purgeInterval=0")
	s.create("/config", "")
	var stats []proto.Stat
	for i := range 40 {
		stats = append(stats, s.set("/config", fmt.Sprintf("%0100d", i)))
		rig.Eventually(t, "the next millisecond", func() bool { return time.Now().UnixMilli() > stats[i].Mtime })
	}
	rig.Eventually(t, "a snapshot", func() bool { return len(s.glob("paddock/*/*.snap")) > 0 })
	for i := 0; i < len(stats); i += 13 {
		for _, at := range []string{stats[i].Mzxid.String(), time.UnixMilli(stats[i].Mtime).UTC().Format("2006-01-02 15:04:05.000")} {
			wantOutput(t, s.snapshot("get", "/config", "--at", at), fmt.Sprintf("%0100d", i))
		}
	}
	s.snapshot("export", "export").Expect(0) // whose log has only a transaction without a time
	for _, source := range []string{s.DataDir, "export"} {
		s.Run("zk-snapshot", "ls", source, "--at", "2001-01-01").Expect(1).Says("does not reach back")
	}
}

func TestDiffShowsWhatADeployChanged(t *testing.T) {
	s := newSite(t)
	s.create("/a", "", "/a/gone", "", "/a-b", "same", "/a/set", "old")
	before := s.conn.LastZxid.String()
	s.set("/a/set", "new")
	s.create("/a/new one", "")
	rig.Must(t, s.conn.Delete("/a/gone", proto.AnyVersion))
	r := s.snapshot("diff", "--at", before, "--path", "/a").Expect(1).Says("differ in 4 places")
	if want := "~ /a pzxid,cversion\n- /a/gone\n+ \"/a/new one\"\n~ /a/set data,mzxid,version\n"; strings.Replace(r.Stdout, "mtime,", "", 1) != want {
		t.Errorf("got\n%s", r.Stdout)
	}
	s.snapshot("diff", "--at", before, "--json").Expect(1, `"data":"old"`, `"data":"new"`)
	s.snapshot("diff", "--at", before, "--to", before).Expect(0)
	s.snapshot("diff", "absent").Expect(2).Says("no such file")
}

func TestASeparateLogDirectory(t *testing.T) {
	logDir := t.TempDir()
	s := newSite(t, "dataLogDir="+logDir)
	s.create("/a", "")
	s.snapshot("ls").Expect(0, "a\n")
	s.Run("zk-snapshot", "ls", s.DataDir).Expect(1).Says("--log-dir")
	s.Run("zk-snapshot", "ls", s.DataDir, "--log-dir", logDir).Expect(0, "a\n")
	s.Run("zk-snapshot", "ls", logDir).Expect(1).Says("only a log")
	for _, source := range []string{logDir, filepath.Join(logDir, "paddock", "log-1")} {
		s.Run("zk-logdump", source).Expect(0, "create /a")
	}
}

func TestNothingIsOverwritten(t *testing.T) {
	s := newSite(t)
	rig.WriteFile(t, filepath.Join(s.Dir, "used", "file"), "precious")
	s.snapshot("export", "used").Expect(1).Says("not empty")
	s.snapshot("backup", "used/file").Expect(1).Says("exists")
	s.snapshot("restore", s.DataDir).Expect(1).Says("already exists")
	s.snapshot("hand-back").Expect(1).Says("is running")
	s.Run("zk-snapshot", "info", "used/file").Expect(1).Says("is no log, snapshot or backup")
	s.Run("zk-snapshot", "info", "used").Expect(1).Says("holds no data")
	if entries, _ := os.ReadDir(filepath.Join(s.Dir, "used")); len(entries) != 1 || rig.ReadFile(t, filepath.Join(s.Dir, "used", "file")) != "precious" {
		t.Errorf("the folder holds %v", entries)
	}
}
