package offline

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tests/rig"
)

// details leaves out each line's zxid, time and session.
func details(r rig.Result) rig.Result {
	var text strings.Builder
	for line := range strings.Lines(r.Stdout) {
		text.WriteString(strings.SplitN(line, " ", 4)[3])
	}
	r.Stdout = text.String()
	return r
}

func TestEachOperationHasALine(t *testing.T) {
	s := newSite(t)
	s.create("/app", "one", "/app/a b", "\x1b[2J\xff", "/apple", "")
	step := func(op proto.Op, path string) proto.Write {
		return proto.Write{Op: op, Path: []byte(path), ACL: proto.OpenACL, Version: proto.AnyVersion}
	}
	for _, steps := range [][]proto.Write{
		{step(proto.OpDelete, "/app/a b"), step(proto.OpDelete, "/absent")},
		{step(proto.OpSetData, "/app"), step(proto.OpDelete, "/apple")},
	} {
		_, err := s.conn.Call(proto.OpMulti, client.AppendMulti(nil, steps...))
		rig.Must(t, err)
	}
	visitor := s.dial()
	_, err := visitor.Create("/app/held", nil, proto.ModeEphemeral)
	rig.Must(t, err)
	rig.Must(t, visitor.Close())

	timeout := fmt.Sprintf("createSession - - timeoutMs=%d\n", visitor.Granted.TimeoutMs)
	wantOutput(t, details(s.logdump()), timeout+"create /app 3\ncreate \"/app/a b\" 5\ncreate /apple 0\n"+
		"error - - error=NoNode multi=2/2\nsetData /app 0 version=1 multi=1/2\ndelete /apple - multi=2/2\n"+
		timeout+"create /app/held 0 ephemeral\ncloseSession - -\ndelete /app/held - by=closeSession\n")
	wantOutput(t, details(s.logdump("--type", "DELETE", "--path", "/app/")), "delete /app/held - by=closeSession\n")
	wantOutput(t, details(s.logdump("--session", visitor.Granted.Session.String(), "--type=create")), "create /app/held 0 ephemeral\n")
	wantOutput(t, details(s.logdump("--data", "--from", "3", "--to", "0x3")),
		`create "/app/a b" 5 acl=world:anyone:cdrwa data="\x1b[2J\xff"`+"\n")
	wantOutput(t, s.logdump("--to", "1h"), "")
	wantOutput(t, details(s.logdump("--from", time.Now().UTC().Add(-time.Hour).Format(time.DateTime), "--type", "setData")),
		"setData /app 0 version=1 multi=1/2\n")

	line := jsonLines(t, s.logdump("--json", "--data", "--path", "/app/a b").Expect(0))[0]
	if line["zxid"] != "0x3" || line["session"] != s.conn.Granted.Session.String() || line["dataBase64"] != "G1sySv8=" || line["size"] != 5.0 {
		t.Errorf("got %v", line)
	}
	s.logdump("--type", "remove").Expect(2).Says("expected one of create, delete")
	s.logdump("--from", "yesterday").Expect(2).Says("expected a zxid")
}

func TestTheSummaryPutsTheBusiestFirst(t *testing.T) {
	s := newSite(t)
	s.create("/quiet", "", "/busy", "", "/queue", "")
	for range 5 {
		s.set("/busy", "1234")
		_, err := s.conn.Create("/queue/item-", nil, proto.ModePersistentSequential)
		rig.Must(t, err)
	}
	report := jsonLines(t, s.logdump("--summary", "--json", "--top", "2").Expect(0))[0]
	if got := fmt.Sprint(report["paths"]); got != "[map[bytes:20 name:/busy operations:6] map[bytes:0 name:/queue/* operations:5]]" {
		t.Error(got)
	}
	s.logdump("--summary").Expect(0, "14 operations", s.conn.Granted.Session.String())
}

func TestFollowingGoesOnAcrossSegmentsAndRestarts(t *testing.T) {
	s := newSite(t)
	s.create("/old", "")
	follower := s.Background("zk-logdump", "--follow", s.DataDir)
	rig.AwaitLine(t, follower, "waiting for new")
	for range 5 {
		s.set("/old", strings.Repeat("x", 900_000))
	}
	rig.Must(t, s.Restart())
	s.conn = s.dial()
	s.create("/new", "")
	rig.AwaitLine(t, follower, "create /new")
	if log := follower.Log(); strings.Count(log, "setData /old 900000") != 5 || strings.Contains(log, "create /old") {
		t.Error(log)
	}
}

func TestDamageIsNamedAfterAllThatCanBeRead(t *testing.T) {
	s := newSite(t)
	s.create("/before", "", "/victim", "", "/after", "")
	rig.Must(t, s.Stop())
	segment := s.glob("paddock/log-1/0*")[1]
	rig.Must(t, os.WriteFile(segment, []byte(strings.Replace(rig.ReadFile(t, segment), "/victim", "/vector", 1)), 0o600))
	before := s.files()
	for _, source := range []string{s.DataDir, segment} {
		r := s.Run("zk-logdump", source).Expect(1, "/before", "/after").Says(segment+", byte ", "after zxid 0x2")
		if strings.Contains(r.Stdout, "/v") {
			t.Error(r.Stdout)
		}
	}
	s.snapshot("verify").Expect(1).Says(segment)
	s.snapshot("backup", "never").Expect(1).Says(segment)
	s.snapshot("backup", "rescued", "--at", "0x2").Expect(0)
	s.Run("zk-snapshot", "restore", "rescued", "restored").Expect(0)
	wantOutput(t, s.Run("zk-snapshot", "ls", "restored"), "before\nzookeeper\n")
	if !maps.Equal(before, s.files()) {
		t.Error("files were changed")
	}
}

func TestAClosedPipeEndsQuietly(t *testing.T) {
	s := newSite(t)
	s.create("/large", strings.Repeat("x", 900_000))
	for _, command := range []string{"zk-logdump --data", "zk-snapshot dump"} {
		if r := s.Run("sh", "-c", command+` "$0" | head -c 1`, s.DataDir).Expect(0); r.Stderr != "" || len(r.Stdout) != 1 {
			t.Errorf("%s: %+v", command, r)
		}
		s.Run("sh", "-c", command+` "$0" >/dev/full`, s.DataDir).Expect(1).Says("no space")
	}
}
