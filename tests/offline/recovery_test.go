package offline

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tests/rig"
	"github.com/paddock-zk/paddock/tools/launch"
)

// These tests follow docs/backup.md.

func TestFindingWhoDeletedASubtreeAndBringingItBack(t *testing.T) {
	s := newSite(t)
	s.create("/app", "top", "/app/config", "\xff\x00", "/app/config/db", "host=a", "/other", "")
	s.cli("setAcl", "/app/config/db", "world:anyone:r").Expect(0)
	want := s.cli("export", "/app").Expect(0).Stdout
	culprit := s.dial()
	for _, path := range []string{"/app/config/db", "/app/config", "/app"} {
		rig.Must(t, culprit.Delete(path, proto.AnyVersion))
	}
	s.set("/other", "written since")

	first := strings.Fields(s.logdump("--type", "delete", "--path", "/app").Expect(0).Stdout)
	if first[2] != culprit.Granted.Session.String() {
		t.Errorf("session %s is blamed", first[2])
	}
	zxid, err := strconv.ParseInt(first[0], 0, 64)
	rig.Must(t, err)
	s.Run("sh", "-c", `zk-snapshot extract "$0" /app --at "$1" >app.json`, s.ConfigPath, fmt.Sprint(zxid-1)).Expect(0)
	s.cli("import", "app.json").Expect(0)
	wantOutput(t, s.cli("export", "/app"), want)
	s.cli("get", "/other").Expect(0, "written since")
}

func TestABackupOfABusyServerHoldsAllThatWasAcknowledgedBeforeIt(t *testing.T) {
	s := newSite(t, "paddock.snapshotLogBytes=200000")
	s.create("/counter", "", "/twin", "")
	var acknowledged atomic.Int64
	var stop atomic.Bool
	var writer errgroup.Group
	writer.Go(func() (err error) {
		for n := int64(1); err == nil && !stop.Load(); n++ {
			set := func(path string) proto.Write {
				return proto.Write{Op: proto.OpSetData, Path: []byte(path), Data: fmt.Appendf(nil, "%05000d", n), Version: proto.AnyVersion}
			}
			if _, err = s.conn.Call(proto.OpMulti, client.AppendMulti(nil, set("/counter"), set("/twin"))); err == nil {
				acknowledged.Store(n)
			}
		}
		return err
	})
	defer stop.Store(true)
	for i := range rig.Scaled(15, 3) {
		file, least := fmt.Sprint("backup-", i), acknowledged.Load()
		s.snapshot("backup", file).Expect(0)
		counter := s.Run("zk-snapshot", "get", file, "/counter").Expect(0).Stdout
		if n, _ := strconv.ParseInt(counter, 10, 64); n < least || s.Run("zk-snapshot", "get", file, "/twin").Stdout != counter {
			t.Fatalf("the backup has write %d of %d, or half of a multi", n, least)
		}
	}
	s.snapshot("verify").Expect(0)
	stop.Store(true)
	rig.Must(t, writer.Wait())
}

func TestRestoringAnEnsembleUnderRunningClients(t *testing.T) {
	for _, keepSessions := range []bool{false, true} {
		e, err := launch.ConfigureEnsemble(launch.EnsembleOptions{Program: paddock(), Dir: t.TempDir(), Voters: 3})
		rig.Must(t, err)
		defer e.Close()
		rig.Must(t, e.Start())
		s := &site{Shell: newShell(t), Server: e.Members[0].Server}
		s.conn = s.dial()
		s.create("/kept", "")
		_, err = s.conn.Create("/lock", nil, proto.ModeEphemeral)
		rig.Must(t, err)
		rig.Eventually(t, "the log to hold it", func() bool { return strings.Contains(s.logdump().Stdout, "/lock") })
		s.snapshot("backup", "backup").Expect(0)
		rig.Must(t, e.Start()) // which begins another epoch
		s.conn, err = s.conn.Resume(s.Addr)
		rig.Must(t, err)
		s.create("/lost", "")

		for _, m := range e.Members {
			rig.Must(t, m.Wipe())
		}
		s.Run("zk-snapshot", "restore", "backup", s.DataDir, fmt.Sprint("--keep-sessions=", keepSessions)).Expect(0)
		rig.Must(t, e.Start())
		for _, m := range e.Members {
			c, err := s.conn.Resume(m.Addr)
			if keepSessions && err == nil {
				c.Drop()
			} else if keepSessions || !errors.Is(err, client.ErrExpired) {
				t.Fatalf("keeping sessions: %t; a client got %v", keepSessions, err)
			}
			want := map[bool]string{false: "[kept, zookeeper]", true: "[kept, lock, zookeeper]"}[keepSessions]
			s.Run("zk-cli", "-server", m.Addr, "ls", "/").Expect(0, want)
		}
	}
}

func TestRecoveringFromALostMajority(t *testing.T) {
	e, err := launch.ConfigureEnsemble(launch.EnsembleOptions{Program: paddock(), Dir: t.TempDir(), Voters: 3})
	rig.Must(t, err)
	defer e.Close()
	rig.Must(t, e.Start())
	survivor := e.Members[0]
	s := &site{Shell: newShell(t), Server: survivor.Server}
	s.conn = s.dial()
	s.create("/kept", "")
	rig.Must(t, errors.Join(survivor.Stop(), e.Members[1].Wipe(), e.Members[2].Wipe()))

	s.snapshot("backup", "survivor").Expect(0)
	rig.Must(t, os.Rename(filepath.Join(s.DataDir, "paddock"), filepath.Join(s.DataDir, "paddock.old")))
	s.Run("zk-snapshot", "restore", "survivor", s.DataDir).Expect(0)
	rig.Must(t, e.Start())
	s.Run("zk-cli", "-server", e.Members[2].Addr, "ls", "/").Expect(0, "kept")
}
