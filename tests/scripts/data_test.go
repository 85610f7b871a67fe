package scripts

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tests/rig"
)

func TestInitialize(t *testing.T) {
	t.Parallel()
	s := newSite(t, "dataLogDir="+t.TempDir())
	s.Shell = s.With("ZOO_DATADIR_AUTOCREATE_DISABLE=1")
	rig.Must(t, os.Mkdir(s.DataDir, 0o700))
	s.zkServer("start").Expect(1, "FAILED TO START").Says("is not initialized")
	s.run("zkServer-initialize.sh", "--myid=one").Expect(1).Says("expected a number")
	s.run("zkServer-initialize.sh", "--myid", "7").Expect(0, "Using myid of 7\n")
	if myid := rig.ReadFile(t, filepath.Join(s.DataDir, "myid")); myid != "7\n" {
		t.Errorf("myid holds %q", myid)
	}
	s.start()
	s.zkCli("create /old").Expect(0)
	s.run("zkServer-initialize.sh", "--force").Expect(1).Says("is in use")
	s.stop()
	s.run("zkServer-initialize.sh").Expect(1).Says("already exists", "--force")

	s.run("zkServer-initialize.sh", "--configfile="+s.ConfigPath, "--force").Expect(0, "The old data is now in")
	s.start()
	s.zkCli("get /old").Expect(1).Says("Node does not exist")
	s.stop()
	if old := glob(t, s.DataDir, "paddock.before-*", "manifest"); len(old) != 1 {
		t.Errorf("the old data is in %q", old)
	}
}

func TestInitializeNeverDeletesZooKeepersData(t *testing.T) {
	t.Parallel()
	s := newEnsemble(t)[0]
	rig.Must(t, os.Remove(filepath.Join(s.DataDir, "myid")))
	rig.WriteFile(t, filepath.Join(s.DataDir, "version-2", "log.1"), "precious")
	s.run("zkServer-initialize.sh", "--myid=1").Expect(1).Says("already exists")
	s.run("zkServer-initialize.sh", "--myid=1", "--force").Expect(0)
	if kept := glob(t, s.DataDir, "version-2.before-*", "log.1"); len(kept) != 1 {
		t.Errorf("ZooKeeper's log is in %q", kept)
	}
	rig.ReadFile(t, filepath.Join(s.DataDir, "initialize"))
	s.start()
	s.stop()
}

func TestCleanup(t *testing.T) {
	t.Parallel()
	s := newSite(t, "autopurge.purgeInterval=0", "paddock.snapshotLogBytes=4096")
	s.run("zkCleanup.sh", "-n", "3").Expect(1).Says("no data of Paddock's")
	s.start()
	snapshots := func() int { return len(glob(t, s.DataDir, "paddock", "snapshots-*", "*.snap")) }
	conn, err := client.Dial(s.Addr)
	rig.Must(t, err)
	defer conn.Drop()
	_, err = conn.Create("/busy", nil, proto.ModePersistent)
	rig.Must(t, err)
	var stat proto.Stat
	rig.Eventually(t, "a history of snapshots", func() bool {
		stat, err = conn.Set("/busy", make([]byte, 2000), proto.AnyVersion)
		rig.Must(t, err)
		return snapshots() >= 10
	})
	// After a restart no snapshot is under way or due, so the counts are exact.
	s.stop()
	s.addConfig("paddock.snapshotLogBytes=100000000")
	s.start()

	zooKeepers := filepath.Join(s.DataDir, "version-2", "snapshot.1")
	rig.WriteFile(t, zooKeepers, "precious")
	s.run("zkCleanup.sh", t.TempDir(), "-n", "3").Expect(1).Says("is not the dataDir")
	if s.run("zkCleanup.sh", s.DataDir+"/", "-n", "5").Expect(0, "Purged"); snapshots() != 5 {
		t.Errorf("%d snapshots are left, not 5", snapshots())
	}
	rig.Must(t, os.Remove(zooKeepers))
	s.stop()

	if s.run("zkCleanup.sh", "-n", "3").Expect(0, "when it next runs"); snapshots() != 5 {
		t.Errorf("%d snapshots are left beside a stopped server", snapshots())
	}
	s.start()
	rig.Eventually(t, "the purge", func() bool { return snapshots() == 3 })
	s.stop()
	s.start()
	s.zkCli("stat /busy").Expect(0, fmt.Sprintf("dataVersion = %d\n", stat.Version))
	s.stop()
}
