package store

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/wal"
)

const (
	folder         = "paddock"
	initializeName = "initialize"
	// Each half has its own lock, so it does not matter whether two paths name one directory.
	dataLock        = "data.lock"
	logLock         = "log.lock"
	snapshotsPrefix = "snapshots-"
	logPrefix       = "log-"
	discardPrefix   = "discard-"
	purgePrefix     = "purge."
	identityName    = "identity"
	snapshotSuffix  = ".snap"
	damagedSuffix   = ".damaged"
	setAsideSuffix  = ".set-aside"
)

// A half is one of the two directories, and the kind of folder that it holds.
type half struct{ key, dir, lock, prefix string }

func (o *Options) dataHalf() half  { return half{"dataDir", o.DataDir, dataLock, snapshotsPrefix} }
func (o *Options) logHalf() half   { return half{"dataLogDir", o.LogDir, logLock, logPrefix} }
func (o *Options) halves() [2]half { return [2]half{o.dataHalf(), o.logHalf()} }

func (h half) home() string { return filepath.Join(h.dir, folder) }

func (h half) generationDir(number uint64) string {
	return filepath.Join(h.home(), numberedName(h.prefix, number))
}

// generations picks from a listing of home the numbers of the folders that are not set aside.
func (h half) generations(names []string) []uint64 {
	return slices.DeleteFunc(numbered(names, h.prefix), func(number uint64) bool {
		return slices.Contains(names, numberedName(h.prefix, number)+setAsideSuffix)
	})
}

func numberedName(prefix string, number uint64) string {
	return prefix + strconv.FormatUint(number, 10)
}

func numbered(names []string, prefix string) (numbers []uint64) {
	for _, name := range names {
		number, err := strconv.ParseUint(strings.TrimPrefix(name, prefix), 10, 63)
		if err == nil && name == numberedName(prefix, number) {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// nextNumber returns a generation's number above all that the names speak of.
func nextNumber(names []string) uint64 {
	var highest uint64
	for _, name := range names {
		_, digits, _ := strings.Cut(strings.TrimSuffix(name, setAsideSuffix), "-")
		if number, err := strconv.ParseUint(digits, 10, 62); err == nil {
			highest = max(highest, number)
		}
	}
	return highest + 1
}

func (o *Options) manifestPath() string { return filepath.Join(o.dataHalf().home(), "manifest") }

func (o *Options) discardPath(number uint64) string {
	return filepath.Join(o.dataHalf().home(), numberedName(discardPrefix, number))
}

func (g *generation) identityPath() string { return filepath.Join(g.walDir().Path, identityName) }
func (g *generation) epochsPath() string   { return filepath.Join(g.walDir().Path, "epochs") }

func (g *generation) walDir() wal.Dir {
	return wal.Dir{FS: g.fs, Path: g.opts.logHalf().generationDir(g.manifest.generation), ID: g.manifest.id}
}

func (g *generation) snapshotDir() string {
	return g.opts.dataHalf().generationDir(g.manifest.generation)
}

func (g *generation) tempSnapshotPath() string {
	return filepath.Join(g.snapshotDir(), "next"+disk.TempSuffix)
}

// A snapshot is named after its end zxid.
func snapshotName(end proto.Zxid) string { return fmt.Sprintf("%016x%s", int64(end), snapshotSuffix) }

func (g *generation) snapshotPath(end proto.Zxid) string {
	return filepath.Join(g.snapshotDir(), snapshotName(end))
}

// listSnapshots returns the snapshots' end zxids, oldest first.
func (g *generation) listSnapshots() ([]proto.Zxid, error) {
	names, err := g.fs.List(g.snapshotDir())
	var ends []proto.Zxid
	for _, name := range names {
		end, err := strconv.ParseUint(strings.TrimSuffix(name, snapshotSuffix), 16, 63)
		if err == nil && name == snapshotName(proto.Zxid(end)) {
			ends = append(ends, proto.Zxid(end))
		}
	}
	return ends, err
}
