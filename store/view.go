package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"slices"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/snapshot"
	"github.com/paddock-zk/paddock/store/zookeeper"
	"github.com/paddock-zk/paddock/wal"
)

// ErrNoData means that no Paddock server has served from a directory.
var ErrNoData = errors.New("no data of Paddock's")

// A View reads a data directory from outside the server, which may be running. It takes no lock and
// changes nothing. Each call looks at the generation that is current then.
type View struct{ store *Store }

// OpenView fails with ErrNoData, or as Open does if the two halves do not belong together.
func OpenView(fs disk.FS, opts Options) (View, error) {
	opts.fillDefaults()
	v := View{&Store{fs: fs, opts: opts}}
	_, err := v.generation()
	return v, err
}

func (v View) generation() (*generation, error) {
	g, err := v.store.matchHalves()
	if err == nil && g.manifest.starts == 0 {
		err = ErrNoData
	}
	return g, err
}

// steadily reads again if a purge or an installation may have got in the way.
func (v View) steadily(read func(*generation) error) error {
	return disk.Steadily(func() error {
		g, err := v.generation()
		if err != nil {
			return err
		}
		return read(g)
	})
}

// Log returns the folder of the log.
func (v View) Log() (wal.Dir, error) {
	g, err := v.generation()
	if err != nil {
		return wal.Dir{}, err
	}
	return g.walDir(), nil
}

// IsHome reports whether dir is Paddock's own folder in dataDir or dataLogDir, and not one of those.
func IsHome(fsys disk.FS, dir string) bool {
	names, _ := fsys.List(dir) // whoever goes on to read it meets the failure
	return filepath.Base(dir) == folder && (slices.Contains(names, dataLock) || slices.Contains(names, logLock))
}

// FindLog finds a log without its dataDir: dir is a dataLogDir, or the log's own folder. It fails with
// ErrNoData if there is none.
func FindLog(fsys disk.FS, dir string) (wal.Dir, error) {
	h := (&Options{LogDir: dir}).logHalf()
	names, _ := fsys.List(h.home()) // if it fails, so does reading the identity
	if numbers := h.generations(names); len(numbers) > 0 {
		dir = h.generationDir(slices.Min(numbers)) // a higher one is still being installed
	}
	m, err := readText(fsys, filepath.Join(dir, identityName), parseManifest)
	if errors.Is(err, fs.ErrNotExist) || err == nil && m.starts == 0 {
		err = ErrNoData
	}
	return wal.Dir{FS: fsys, Path: dir, ID: m.id}, err
}

// Epochs returns what the server has promised.
func (v View) Epochs() (epochs proto.Epochs, err error) {
	err = v.steadily(func(g *generation) (err error) {
		epochs, err = g.readEpochs()
		return err
	})
	return epochs, err
}

// Snapshots returns the paths of the snapshots, oldest first.
func (v View) Snapshots() (paths []string, err error) {
	err = v.steadily(func(g *generation) error {
		ends, err := g.listSnapshots()
		paths = paths[:0]
		for _, end := range ends {
			paths = append(paths, g.snapshotPath(end))
		}
		return err
	})
	return paths, err
}

// CheckSnapshots reads every snapshot, and tells onDamage of each that is not intact.
func (v View) CheckSnapshots(onDamage func(error) error) error {
	g, err := v.generation()
	if err != nil {
		return err
	}
	ends, err := g.listSnapshots()
	for i := 0; i < len(ends) && err == nil; i++ {
		var r *snapshot.Reader
		if r, err = g.openSnapshot(ends[i]); err == nil {
			err = errors.Join(r.Verify(context.Background()), r.Close())
		}
		if errors.Is(err, fs.ErrNotExist) { // purged meanwhile
			err = nil
		} else if errors.Is(err, disk.ErrCorrupt) || errors.Is(err, disk.ErrForeign) {
			err = onDamage(err)
		}
	}
	return err
}

// errReached ends the reading of a log.
var errReached = errors.New("the zxid has been reached")

// Tree returns the tree after the last transaction that is not above at, committed or not. Damage beyond
// that transaction does not matter. The caller must close the tree.
func (v View) Tree(at proto.Zxid) (tree *engine.Tree, err error) {
	err = v.steadily(func(g *generation) (err error) {
		tree, err = g.treeAt(at)
		return err
	})
	return tree, err
}

func (g *generation) treeAt(at proto.Zxid) (*engine.Tree, error) {
	ends, err := g.listSnapshots()
	if err != nil {
		return nil, err
	}
	ends = slices.DeleteFunc(ends, func(end proto.Zxid) bool { return end > at })
	loader, base, damaged, err := g.loadNewest(ends, g.fallBack)
	if err != nil {
		return nil, err
	}
	defer loader.Close()
	r := &wal.Reader{Last: base.Start, OnDamage: func(damage error) error { return damage }}
	r.Visit = func(batch proto.Batch) error {
		batch, _ = batch.Split(at)
		if err := g.replayBatch(loader, base, batch); err != nil || r.Last < at {
			return err
		}
		return errReached
	}
	if r.Last < at {
		err = r.Read(g.walDir())
	}
	switch {
	case errors.Is(err, wal.ErrPurged) && at != math.MaxInt64:
		return nil, fmt.Errorf("zxid %v is no longer retained: %w", at, err)
	case err != nil && !errors.Is(err, errReached):
		return nil, err
	case len(damaged) > 0 && r.Last < damaged[0]:
		return nil, g.shortLog(r.Last, damaged[0])
	}
	return g.finishTree(loader, base)
}

// Export returns the whole state, with what may not be committed kept apart. The caller must close its tree.
func (v View) Export() (e *zookeeper.Export, err error) {
	err = v.steadily(func(g *generation) error {
		r, err := g.recover(g.fallBack)
		e = &zookeeper.Export{Tree: r.Tree, Tail: r.Uncommitted, Epochs: r.Epochs}
		return err
	})
	return e, err
}
