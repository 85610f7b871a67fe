package store

import (
	"path/filepath"
	"strconv"
	"time"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/proto"
)

// PurgeRequest returns the path of the empty file by which another process asks the server to drop its history
// and keep this many snapshots. Only the server may delete: it alone knows which snapshots it can recover from,
// and which log a learner still needs. The count is in the name, so it does not matter who owns the file.
func PurgeRequest(dataDir string, snapshots int) string {
	return filepath.Join(dataDir, folder, purgePrefix+strconv.Itoa(snapshots))
}

// MigrationRequest is PurgeRequest for ending or reopening the migration from ZooKeeper. Whoever may write to
// dataDir could replace the data, so that is the right to ask.
func MigrationRequest(dataDir string, on bool) string {
	if on {
		return filepath.Join(dataDir, folder, "migration.reopen")
	}
	return filepath.Join(dataDir, folder, "migration.end")
}

// TakeMigrationRequest removes a MigrationRequest, and reports whether there was one.
func (s *Store) TakeMigrationRequest(on bool) (bool, error) {
	return disk.RemoveIfThere(s.fs, MigrationRequest(s.opts.DataDir, on))
}

// PurgeIfAsked serves each PurgeRequest and then removes it. No Snapshot or Install may be running.
func (s *Store) PurgeIfAsked(now time.Time) error {
	names, err := s.fs.List(s.opts.dataHalf().home())
	if err != nil {
		return err
	}
	for _, snapshots := range numbered(names, purgePrefix) {
		noHistory := Retention{Snapshots: int(snapshots), Bytes: 1}
		if err := s.current.Load().purge(noHistory, now, proto.Zxid(s.hold.Load())); err != nil {
			return err
		}
		s.opts.Logger.Info("purged on request", "snapshotsKept", snapshots)
		if _, err := disk.RemoveIfThere(s.fs, PurgeRequest(s.opts.DataDir, int(snapshots))); err != nil {
			return err
		}
	}
	return nil
}
