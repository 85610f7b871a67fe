package standalone

import (
	"io"
	"testing"

	"github.com/go-zookeeper/zk"

	"github.com/paddock-zk/paddock/disk/twin"
	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/server/config"
	"github.com/paddock-zk/paddock/tests/rig"
)

func wantAnswer(t *testing.T, addr, word, want string) {
	t.Helper()
	if answer, err := client.Word(addr, word, patience); answer != want || err != nil {
		t.Fatalf("%q gave %q and %v, want %q", word, answer, err, want)
	}
}

func TestRuokAsScriptsSendIt(t *testing.T) {
	s := serve(t)
	for _, pieces := range [][]string{{"ruok"}, {"ruok\n"}, {"ruok\r\n"}, {"ruok", "\n"}, {"ru", "ok"}} {
		for round := range 20 { // the pieces and the close race with the answer
			socket := dialRaw(t, s.Addr)
			for _, piece := range pieces {
				send(t, socket, []byte(piece))
			}
			if round%2 == 0 {
				must(t, socket.CloseWrite())
			}
			if answer, err := io.ReadAll(socket); string(answer) != "imok" || err != nil {
				t.Fatalf("%q gave %q and %v in round %d", pieces, answer, err, round)
			}
			socket.Close()
		}
	}
	wantAnswer(t, s.Addr, "dump", "dump is not executed because it is not in the whitelist.\n")
	if warnings := rig.Lines(s.Log(), "level=WARN"); len(warnings) > 0 {
		t.Errorf("health checks were logged as trouble: %q", warnings)
	}
}

func TestRuokIsAnsweredDuringRecovery(t *testing.T) {
	fs := twin.New(1)
	create(t, dial(t, serveOn(t, fs).Addr), "/n", nil, proto.ModePersistent)

	g := &gate{matches: func(rig.Change) bool { return true }}
	g.shut()
	defer g.open()
	s := rig.Embed(t, g.on(fs.Crash()), config.Default(rig.DataDir), 0)
	eventually(t, "recovery to get stuck", g.holding)
	wantAnswer(t, s.Addr, "ruok", "imok")
	wantAnswer(t, s.Addr, "srvr", "This ZooKeeper instance is not currently serving requests\n")
	_, err := client.Dial(s.Addr)
	wantError(t, err, client.ErrRefused)
	awaitLine(t, s, "not serving yet", "client=127.0.0.1:")

	g.open()
	must(t, s.WaitServing())
	if !exists(t, dial(t, s.Addr), "/n") {
		t.Error("the node was not recovered")
	}
}

func TestSrvrReportsWhatHappened(t *testing.T) {
	s := serve(t)
	c := dial(t, s.Addr)
	before := srvr(t, s.Addr)
	wantServed(t, c)
	after := srvr(t, s.Addr)
	const packets = 3 // a write, a read and the first srvr
	if after.Mode != zk.ModeStandalone || after.NodeCount != before.NodeCount+1 || after.Outstanding > 1 ||
		proto.MakeZxid(proto.Epoch(after.Epoch), uint32(after.Counter)) != c.LastZxid ||
		after.Received != before.Received+packets || after.Sent != before.Sent+packets {
		t.Errorf("at zxid %v:\nbefore %+v\nafter  %+v", c.LastZxid, before, after)
	}
	eventually(t, "the client and srvr to be the only connections, with nothing outstanding", func() bool {
		now := srvr(t, s.Addr)
		return now.Connections == 2 && now.Outstanding == 0
	})
}
