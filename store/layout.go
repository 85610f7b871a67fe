package store

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/wal"
)

const (
	folder = "paddock"
	// Each half has its own lock, so it does not matter whether two paths name one directory.
	dataLock        = "data.lock"
	logLock         = "log.lock"
	snapshotsPrefix = "snapshots-"
	logPrefix       = "log-"
	snapshotSuffix  = ".snap"
	damagedSuffix   = ".damaged"
)

func (s *Store) manifestPath() string { return filepath.Join(s.opts.DataDir, folder, "manifest") }
func (s *Store) identityPath() string { return filepath.Join(s.walDir().Path, "identity") }

func (s *Store) generationDir(dir, prefix string) string {
	return filepath.Join(dir, folder, prefix+strconv.FormatUint(s.manifest.generation, 10))
}

func (s *Store) walDir() wal.Dir {
	return wal.Dir{FS: s.fs, Path: s.generationDir(s.opts.LogDir, logPrefix), ID: s.manifest.id}
}

func (s *Store) snapshotDir() string { return s.generationDir(s.opts.DataDir, snapshotsPrefix) }

func (s *Store) tempSnapshotPath() string {
	return filepath.Join(s.snapshotDir(), "next"+disk.TempSuffix)
}

// A snapshot is named after its end zxid.
func snapshotName(end proto.Zxid) string { return fmt.Sprintf("%016x%s", int64(end), snapshotSuffix) }

func (s *Store) snapshotPath(end proto.Zxid) string {
	return filepath.Join(s.snapshotDir(), snapshotName(end))
}

// listSnapshots returns the snapshots' end zxids, oldest first.
func (s *Store) listSnapshots() ([]proto.Zxid, error) {
	names, err := s.fs.List(s.snapshotDir())
	var ends []proto.Zxid
	for _, name := range names {
		end, err := strconv.ParseUint(strings.TrimSuffix(name, snapshotSuffix), 16, 63)
		if err == nil && name == snapshotName(proto.Zxid(end)) {
			ends = append(ends, proto.Zxid(end))
		}
	}
	return ends, err
}
