package stored

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/server/config"
	"github.com/paddock-zk/paddock/snapshot"
	"github.com/paddock-zk/paddock/store"
	"github.com/paddock-zk/paddock/store/zookeeper"
	"github.com/paddock-zk/paddock/wal"
)

const (
	paddockFormat   = "Paddock"
	zooKeeperFormat = "ZooKeeper"
	headBytes       = 16
)

// An Opener recognises sources by their contents.
type Opener struct {
	FS     disk.FS
	Logger *slog.Logger
	LogDir string // dataLogDir, if it is not the directory given
	// IgnoreDigest takes a ZooKeeper tree although it differs from ZooKeeper's digest.
	IgnoreDigest bool
}

// Open opens a data directory, a folder of one, a zoo.cfg, a log file, a snapshot or a backup.
func (o Opener) Open(name string) (*Source, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	s := &Source{Name: name}
	switch {
	case info.IsDir():
		return s, o.openDir(s, name, o.LogDir)
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file; save it to one first", name)
	}
	f, err := o.FS.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	head, err := io.ReadAll(io.NewSectionReader(f, 0, headBytes))
	if err != nil {
		return nil, err
	}
	return s, o.openFile(s, head)
}

func (o Opener) openFile(s *Source, head []byte) error {
	file, named := zookeeper.NamedFile(s.Name)
	base := filepath.Base(s.Name)
	switch {
	case base == zookeeper.GuardName:
		return fmt.Errorf("%s is no log, but Paddock's guard against starting ZooKeeper on stale data", s.Name)
	case snapshot.IsSnapshot(head):
		s.Format, s.Snapshots = paddockFormat, []string{s.Name}
		s.tree = func(at proto.Zxid) (*engine.Tree, error) { return o.readBackup(s.Name, at) }
	case wal.IsSegment(head), strings.Trim(base, "0123456789") == "" && len(base) > headBytes: // a damaged one has its name
		s.Format = paddockFormat
		s.log = paddockLog(func(r *wal.Reader) error { return r.ReadFile(o.FS, s.Name) })
	case zookeeper.IsLog(head), named && strings.HasPrefix(base, "log."):
		s.Format = zooKeeperFormat
		s.log = zooKeeperLog(func() (*zookeeper.Dir, error) {
			return &zookeeper.Dir{FS: o.FS, Logger: o.Logger, Logs: []zookeeper.File{file}}, nil
		})
	case zookeeper.IsSnapshot(head), named && strings.HasPrefix(base, "snapshot."):
		o.useZooKeeperTree(s, &zookeeper.Dir{FS: o.FS, Logger: o.Logger, Snapshots: []zookeeper.File{file}}, true)
	default:
		dataDir, logDir, err := config.Directories([]string{s.Name}, os.Getenv)
		if err != nil {
			return fmt.Errorf("%s is no log, snapshot or backup of Paddock or ZooKeeper, and no zoo.cfg with a dataDir", s.Name)
		}
		if err := o.openDir(s, dataDir, cmp.Or(o.LogDir, logDir)); err != nil || s.tree != nil {
			return err
		}
		s.tree = func(proto.Zxid) (*engine.Tree, error) { // a whole server must have one
			return nil, fmt.Errorf("dataDir %s has no snapshot from which the log leads on", dataDir)
		}
	}
	return nil
}

func (o Opener) readBackup(path string, at proto.Zxid) (*engine.Tree, error) {
	tree, err := store.ReadBackup(o.FS, path)
	if err == nil && tree.Zxid() > at {
		defer tree.Close()
		return nil, fmt.Errorf("%s holds only the tree at zxid %v", path, tree.Zxid())
	}
	return tree, err
}

// openDir prefers Paddock's data, unless the folder named is ZooKeeper's own.
func (o Opener) openDir(s *Source, dir, logDir string) error {
	if dir = filepath.Clean(dir); store.IsHome(o.FS, dir) {
		dir = filepath.Join(dir, "..")
	}
	if files, err := zookeeper.List(o.FS, o.Logger, dir); err != nil {
		return err
	} else if files.Newest().Path != "" { // a version-2 folder, under any name
		return o.openZooKeeperDir(s, dir, logDir, dir)
	}
	opts := store.Options{DataDir: dir, LogDir: logDir, Logger: o.Logger}
	view, err := store.OpenView(o.FS, opts)
	findLog := func() (wal.Dir, error) { return store.FindLog(o.FS, dir) }
	_, logErr := findLog()
	switch noData := errors.Is(err, store.ErrNoData); {
	case err == nil:
		return usePaddockView(s, view, dir)
	case logErr == nil && logDir == "" && (noData || errors.Is(err, store.ErrMissing)): // a dataLogDir, or the log's own folder
		s.Format, s.log = paddockFormat, paddockFolderLog(findLog)
		return nil
	case errors.Is(err, store.ErrMissing) && logDir == "":
		return fmt.Errorf("the log of %s is not there; name the zoo.cfg, or give dataLogDir as --log-dir", dir)
	case !noData:
		return err
	}
	p, err := store.FindPredecessor(o.FS, opts)
	if err != nil {
		return err
	}
	s.DataDir = dir
	return o.openZooKeeperDir(s, dir, logDir, p.Folders[:]...)
}

func usePaddockView(s *Source, view store.View, dir string) (err error) {
	s.Format, s.DataDir = paddockFormat, dir
	s.tree, s.export, s.checkSnapshots = view.Tree, view.Export, view.CheckSnapshots
	s.log = paddockFolderLog(view.Log)
	if s.Snapshots, err = view.Snapshots(); err == nil {
		s.Epochs, err = view.Epochs()
	}
	return err
}

func (o Opener) openZooKeeperDir(s *Source, name, logDir string, folders ...string) error {
	if logDir != "" {
		folders = append(folders, logDir, filepath.Join(logDir, zookeeper.Folder))
	}
	list := func() (*zookeeper.Dir, error) { return zookeeper.List(o.FS, o.Logger, folders...) }
	dir, err := list()
	if err != nil {
		return err
	} else if dir.Newest().Path == "" {
		return fmt.Errorf("%s holds no data of Paddock's or ZooKeeper's", name)
	}
	if _, err := os.Stat(filepath.Join(folders[0], zookeeper.GuardName)); err == nil {
		o.Logger.Warn("these files of ZooKeeper's are stale: Paddock has taken over from them")
	}
	o.useZooKeeperTree(s, dir, false)
	if s.checkSnapshots = dir.CheckSnapshots; len(dir.Logs) > 0 {
		s.log = zooKeeperLog(list)
	} else if dir.Newest().Zxid > 0 {
		o.Logger.Warn("there is no log here; if the server has a dataLogDir, name the zoo.cfg or give --log-dir")
	}
	s.Epochs, err = zookeeper.ReadEpochs(o.FS, folders[0])
	return err
}

func (o Opener) useZooKeeperTree(s *Source, dir *zookeeper.Dir, lone bool) {
	s.Format, dir.Spread = zooKeeperFormat, store.SpreadOver(runtime.GOMAXPROCS(0))
	for _, f := range dir.Snapshots {
		s.Snapshots = append(s.Snapshots, f.Path)
	}
	if len(dir.Snapshots) > 0 || dir.BeginsEmpty(false) {
		s.tree = func(at proto.Zxid) (*engine.Tree, error) {
			return dir.Tree(at, zookeeper.Rules{ExtendedTypes: true, SkipDigest: o.IgnoreDigest, Lone: lone})
		}
	}
}
