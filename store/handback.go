package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path/filepath"
	"slices"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/store/zookeeper"
)

// A hand-back takes these steps, each durable before the next:
//
//  1. the export is written to version-2.new
//  2. the guard is placed, with the hand-back's number, which from then on stops Paddock too
//  3. the old files move to version-2.old-N, and the new ones to version-2
//  4. paddock becomes paddock.old-N
//  5. the guard is removed
//
// Files move one by one because version-2 must never be missing: ZooKeeper would start empty.
//
// If nothing has happened since the import, the old files stay instead. Their last transactions may never have been
// committed, and a leader can drop those from a log but not from an exported snapshot.
const (
	newSuffix = ".new"
	oldSuffix = ".old-"
)

// HandedBack describes a hand-back.
type HandedBack struct {
	zookeeper.Needs          // zero if an earlier attempt made the export
	Folders         []string // ZooKeeper's
	SetAside        []string // none if there was nothing left to do
}

// HandBack gives a stopped server's directories to ZooKeeper. After a crash neither kind of server starts on
// wrong data, and another call finishes the work.
func HandBack(fsys disk.FS, opts Options) (done HandedBack, err error) {
	opts.fillDefaults()
	s := &Store{fs: fsys, opts: opts}
	defer func() { err = errors.Join(err, s.Close()) }()
	for _, h := range opts.halves() {
		if _, err = fsys.List(h.home()); err == nil {
			err = s.lock(h)
		}
		if err != nil && !disk.IsAbsent(err) {
			return done, err
		}
	}
	p := &s.predecessor
	if *p, err = FindPredecessor(fsys, opts); err != nil {
		return done, err
	}
	done.Folders = slices.Compact(slices.Clone(p.Folders[:]))
	if p.guard == nil || p.guard.handBack == 0 {
		if began, err := s.beginHandBack(&done); !began {
			return done, err
		}
	}
	old := numberedName(oldSuffix, p.guard.handBack)
	if p.guard.zxid > 0 {
		err = p.raisePromise()
	} else {
		done.SetAside, err = p.replaceFolders(done.Folders, old)
	}
	if err != nil {
		return done, err
	}
	for _, h := range opts.halves() {
		// If the new name is taken, a start that was refused has since made the folder anew, for its lock.
		if err := fsys.Rename(h.home(), h.home()+old); err != nil && !disk.IsAbsent(err) && !errors.Is(err, fs.ErrExist) {
			return done, err
		}
		if err := fsys.SyncDir(h.dir); err != nil {
			return done, err
		}
		done.SetAside = slices.Compact(append(done.SetAside, h.home()+old))
	}
	for _, folder := range done.Folders {
		_, err := disk.RemoveIfThere(fsys, guardPath(folder))
		if err := cmp.Or(err, fsys.SyncDir(folder)); err != nil {
			return done, err
		}
	}
	return done, nil
}

// beginHandBack takes the first two steps, unless the directories are ZooKeeper's already.
func (s *Store) beginHandBack(done *HandedBack) (began bool, err error) {
	p := &s.predecessor
	g, err := s.matchHalves()
	if err != nil {
		return false, err
	}
	stillTheirs, err := p.needsImport(g)
	switch {
	case err != nil, stillTheirs && p.guard == nil:
		return false, err
	case stillTheirs: // an import was interrupted, and nothing was served
		for _, folder := range done.Folders {
			_, removeErr := disk.RemoveIfThere(s.fs, guardPath(folder))
			err = cmp.Or(err, removeErr)
		}
		return false, err
	case g.manifest.starts == 0:
		return false, fmt.Errorf("%s holds %w", s.opts.DataDir, ErrNoData)
	}
	for i, h := range s.opts.halves() {
		if _, err := s.fs.List(p.Folders[i]); err != nil && len(spellings(h.dir)) > 1 {
			return false, fmt.Errorf("ZooKeeper garbles %s %s, so it would not find the data; use a path that is ASCII", h.key, h.dir)
		}
	}
	r, err := g.recover(g.fallBack)
	if err != nil {
		return false, err
	}
	defer r.Tree.Close()
	export := zookeeper.Export{Tree: r.Tree, Tail: r.Uncommitted, Epochs: r.Epochs}
	if lost, err := s.holdsSetAside(); err != nil || lost && export.Last() == 0 {
		return false, cmp.Or(err, fmt.Errorf("%w: this member is blank; let it take a copy from the leader first", ErrMissing))
	}
	next := guard{id: g.manifest.id}
	if p.stillHolds(&export) {
		next.zxid, next.accepted = export.Last(), r.Epochs.Accepted
	} else if err := p.prepareFolders(&export); err != nil {
		return false, err
	}
	if done.Needs, err = export.Needs(); err != nil {
		return false, err
	}
	if next.handBack, err = s.nextHandBack(); err == nil {
		err = p.placeGuard(next)
	}
	return err == nil, err
}

// stillHolds reports whether the imported files are whole, and no write or sync has followed them.
func (p Predecessor) stillHolds(e *zookeeper.Export) bool {
	if p.guard == nil || p.guard.zxid != e.Last() || e.Last() == 0 {
		return false
	}
	epochs, err := zookeeper.ReadEpochs(p.FS, p.Folders[0])
	if err != nil || e.Epochs.Current > max(epochs.Current, e.Last().Epoch()) {
		return false
	}
	tree, err := p.Tree(math.MaxInt64, zookeeper.Rules{ExtendedTypes: true, TrustEmpty: true, SkipDigest: true})
	if err != nil {
		return false
	}
	defer tree.Close()
	return tree.Zxid() == e.Last()
}

// raisePromise passes on an epoch that Paddock accepted from a leader that it then failed to join.
func (p Predecessor) raisePromise() error {
	epochs, err := zookeeper.ReadEpochs(p.FS, p.Folders[0])
	if err != nil || epochs.Accepted >= p.guard.accepted {
		return err
	}
	return zookeeper.WriteEpochs(p.FS, p.Folders[0], proto.Epochs{Accepted: p.guard.accepted, Current: max(epochs.Current, p.guard.zxid.Epoch())})
}

func (p Predecessor) prepareFolders(export *zookeeper.Export) error {
	for _, folder := range p.Folders {
		err := cmp.Or(disk.MkdirAll(p.FS, folder+newSuffix), eachFile(p.FS, folder+newSuffix, p.FS.Remove), disk.MkdirAll(p.FS, folder))
		if err != nil {
			return err
		}
		// Once the guard stops both servers, it is too late to find that files cannot be moved.
		probe := "probe" + disk.TempSuffix
		err = cmp.Or(disk.Touch(p.FS, filepath.Join(folder+newSuffix, probe)), moveFiles(p.FS, folder+newSuffix, folder),
			p.FS.Remove(filepath.Join(folder, probe)))
		if err != nil {
			return fmt.Errorf("cannot move files into %s from beside it; if it is a mount point or a link, use zk-snapshot export: %w", folder, err)
		}
	}
	return export.Write(p.FS, p.Folders[0]+newSuffix, p.Folders[1]+newSuffix)
}

// replaceFolders is step 3. It returns where the old files are.
func (p Predecessor) replaceFolders(folders []string, suffix string) (old []string, _ error) {
	for _, folder := range folders {
		if err := replaceFiles(p.FS, folder, folder+suffix); err != nil {
			return nil, err
		}
		old = append(old, folder+suffix)
	}
	files, err := zookeeper.List(p.FS, p.Logger, folders...)
	if err == nil && (len(files.Snapshots) == 0 || len(files.Logs) == 0) {
		err = fmt.Errorf("%w: the export in %s is gone; delete the version-2 folders, and run hand-back again", ErrMissing, folders[0]+newSuffix)
	}
	return old, err
}

// nextHandBack returns a number that no folder of an earlier one has.
func (s *Store) nextHandBack() (uint64, error) {
	numbers := []uint64{0}
	for i, h := range s.opts.halves() {
		for _, folder := range []string{h.home(), s.predecessor.Folders[i]} {
			names, err := s.fs.List(filepath.Dir(folder))
			if err != nil {
				return 0, err
			}
			numbers = append(numbers, numbered(names, filepath.Base(folder)+oldSuffix)...)
		}
	}
	return slices.Max(numbers) + 1, nil
}

// replaceFiles is step 3 for one folder. old gets its name once it is complete, which tells a later
// attempt that what lies in folder is new.
func replaceFiles(fsys disk.FS, folder, old string) error {
	if _, err := fsys.List(old); disk.IsAbsent(err) {
		if err := disk.MkdirAll(fsys, old+disk.TempSuffix); err != nil {
			return err
		}
		if err := moveFiles(fsys, folder, old+disk.TempSuffix); err != nil {
			return err
		}
		if err := fsys.Rename(old+disk.TempSuffix, old); err != nil {
			return err
		}
	} else if err != nil {
		return err
	}
	if err := fsys.SyncDir(filepath.Dir(old)); err != nil {
		return err
	}
	if _, err := fsys.List(folder + newSuffix); disk.IsAbsent(err) {
		return nil
	}
	if err := moveFiles(fsys, folder+newSuffix, folder); err != nil {
		return err
	}
	return fsys.Remove(folder + newSuffix)
}

// moveFiles durably moves all but the guard.
func moveFiles(fsys disk.FS, from, to string) error {
	err := eachFile(fsys, from, func(path string) error {
		if path == guardPath(from) {
			return nil
		}
		return fsys.Rename(path, filepath.Join(to, filepath.Base(path)))
	})
	return cmp.Or(err, fsys.SyncDir(to), fsys.SyncDir(from))
}

func eachFile(fsys disk.FS, dir string, do func(path string) error) error {
	names, err := fsys.List(dir)
	for i := 0; i < len(names) && err == nil; i++ {
		err = do(filepath.Join(dir, names[i]))
	}
	return err
}
