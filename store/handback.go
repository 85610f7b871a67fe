package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/paddock-zk/paddock/disk"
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
	for _, folder := range done.Folders {
		if err := replaceFiles(fsys, folder, folder+old); err != nil {
			return done, err
		}
		done.SetAside = append(done.SetAside, folder+old)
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
	if err := p.prepareFolders(&export); err != nil {
		return false, err
	}
	if done.Needs, err = export.Needs(); err != nil {
		return false, err
	}
	number, err := s.nextHandBack()
	if err == nil {
		err = p.placeGuard(guard{id: g.manifest.id, handBack: number})
	}
	return err == nil, err
}

func (p Predecessor) prepareFolders(export *zookeeper.Export) error {
	for _, folder := range p.Folders {
		err := cmp.Or(disk.MkdirAll(p.FS, folder+newSuffix), eachFile(p.FS, folder+newSuffix, p.FS.Remove))
		if err := cmp.Or(err, disk.MkdirAll(p.FS, folder)); err != nil {
			return err
		}
	}
	return export.Write(p.FS, p.Folders[0]+newSuffix, p.Folders[1]+newSuffix)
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
