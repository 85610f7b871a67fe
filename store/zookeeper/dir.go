package zookeeper

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
)

const (
	// Folder holds ZooKeeper's files, in dataDir and in dataLogDir.
	Folder = "version-2"
	// GuardName is that of a log which ZooKeeper must read last. If the file is no log, it does not start.
	GuardName = "log.7fffffffffffffff"

	snapshotPrefix, logPrefix           = "snapshot.", "log."
	acceptedEpochName, currentEpochName = "acceptedEpoch", "currentEpoch"
)

// A File is a snapshot or a log. A log is named after its first transaction, and a snapshot after the last
// that had been applied when its writing began.
type File struct {
	Path string
	Zxid proto.Zxid
}

// NamedFile takes the zxid from a file's name, if ZooKeeper gave it that name.
func NamedFile(path string) (f File, ok bool) {
	parts := strings.Split(filepath.Base(path), ".")
	if len(parts) == 3 && parts[0]+"." == snapshotPrefix && (parts[2] == "gz" || parts[2] == "snappy") {
		parts = parts[:2]
	}
	zxid, err := strconv.ParseUint(parts[len(parts)-1], 16, 63)
	if len(parts) != 2 || err != nil || zxid == math.MaxInt64 {
		return File{Path: path}, false
	}
	return File{path, proto.Zxid(zxid)}, true
}

// A Dir is the files of one ZooKeeper server. Nothing here changes them.
type Dir struct {
	FS              disk.FS
	Snapshots, Logs []File        // oldest first
	Logger          *slog.Logger  // is told what is passed over
	Spread          engine.Spread // if set, builds a tree on several goroutines
}

// List finds the snapshots and logs in some folders, which need not exist.
func List(fsys disk.FS, logger *slog.Logger, folders ...string) (*Dir, error) {
	d := &Dir{FS: fsys, Logger: logger}
	for _, folder := range folders {
		names, err := fsys.List(folder)
		if err != nil && !disk.IsAbsent(err) {
			return nil, err
		}
		for _, name := range names {
			switch f, ok := NamedFile(filepath.Join(folder, name)); {
			case ok && strings.HasPrefix(name, snapshotPrefix):
				d.Snapshots = append(d.Snapshots, f)
			case ok && strings.HasPrefix(name, logPrefix):
				d.Logs = append(d.Logs, f)
			}
		}
	}
	for _, files := range []*[]File{&d.Snapshots, &d.Logs} {
		slices.SortStableFunc(*files, func(a, b File) int { return cmp.Compare(a.Zxid, b.Zxid) })
		// The two folders may be one, even under two names.
		*files = slices.CompactFunc(*files, func(a, b File) bool { return filepath.Base(a.Path) == filepath.Base(b.Path) })
	}
	return d, nil
}

// Newest returns the file with the highest zxid, or one without a path if there is none.
func (d *Dir) Newest() (newest File) {
	for _, f := range slices.Concat(d.Snapshots, d.Logs) {
		if f.Zxid >= newest.Zxid {
			newest = f
		}
	}
	return newest
}

// BeginsEmpty reports whether the logs reach back to the empty tree. Beyond the first epoch that needs trust.
func (d *Dir) BeginsEmpty(trust bool) bool {
	return len(d.Logs) > 0 && d.Logs[0].Zxid.Counter() == 1 && (d.Logs[0].Zxid.Epoch() <= 1 || trust)
}

// logsAbove returns the logs that may hold a transaction above a zxid.
func (d *Dir) logsAbove(zxid proto.Zxid) []File {
	first := 0
	for i, f := range d.Logs {
		if f.Zxid-1 <= zxid {
			first = i
		}
	}
	return d.Logs[first:]
}

// End returns the highest zxid that the files hold or name.
func (d *Dir) End() (end proto.Zxid, err error) {
	if n := len(d.Snapshots); n > 0 {
		end = d.Snapshots[n-1].Zxid
	}
	for _, f := range slices.Backward(d.Logs) {
		log := Log{Path: f.Path}
		err := log.Read(d.FS, func(r Record) error {
			end = max(end, r.Zxid())
			return nil
		}, func(error) error { return nil })
		if err != nil || log.Last > 0 {
			return end, err
		}
	}
	return end, nil
}

// ReadEpochs reads a member's two epoch files. One that is missing gives zero.
func ReadEpochs(fsys disk.FS, folder string) (epochs proto.Epochs, err error) {
	for _, file := range epochFiles(&epochs) {
		path := filepath.Join(folder, file.name)
		text, err := disk.ReadFile(fsys, path, nil)
		if disk.IsAbsent(err) {
			continue
		} else if err != nil {
			return epochs, err
		}
		epoch, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 31)
		if err != nil {
			return epochs, fmt.Errorf("%s: %w: %.20q is no epoch", path, disk.ErrCorrupt, text)
		}
		*file.epoch = proto.Epoch(epoch)
	}
	return epochs, nil
}

// WriteEpochs writes them durably.
func WriteEpochs(fsys disk.FS, folder string, epochs proto.Epochs) error {
	for _, file := range epochFiles(&epochs) {
		if err := disk.WriteFile(fsys, filepath.Join(folder, file.name), fmt.Append(nil, *file.epoch)); err != nil {
			return err
		}
	}
	return nil
}

type epochFile struct {
	name  string
	epoch *proto.Epoch
}

func epochFiles(e *proto.Epochs) []epochFile {
	return []epochFile{{acceptedEpochName, &e.Accepted}, {currentEpochName, &e.Current}}
}
