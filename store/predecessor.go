package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/encoding/charmap"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/store/zookeeper"
)

// A Predecessor is what ZooKeeper, given the same dataDir and dataLogDir, has stored or would store.
type Predecessor struct {
	*zookeeper.Dir
	// Folders are its version-2 folders: that of the snapshots, and that of the logs. They need not exist.
	Folders [2]string
	guard   *guard // nil if there is none
}

// FindPredecessor looks for ZooKeeper's files. It changes nothing.
func FindPredecessor(fsys disk.FS, opts Options) (p Predecessor, err error) {
	opts.fillDefaults()
	for i, h := range opts.halves() {
		if p.Folders[i], err = zooKeeperFolder(fsys, h.dir); err != nil {
			return p, err
		}
		switch g, err := readText(fsys, guardPath(p.Folders[i]), parseGuard); {
		case err == nil && (p.guard == nil || g.handBack > 0):
			p.guard = &g
		case err != nil && !disk.IsAbsent(err):
			return p, err
		}
	}
	p.Dir, err = zookeeper.List(fsys, opts.Logger, p.Folders[:]...)
	return p, err
}

// HasData reports whether there is a snapshot or a log.
func (p Predecessor) HasData() bool { return len(p.Snapshots)+len(p.Logs) > 0 }

// spellings returns the paths that ZooKeeper may take dir for. It reads zoo.cfg as Latin-1, which garbles a path
// that is not ASCII. In a locale that cannot encode the result, Java then writes a question mark for each such character.
func spellings(dir string) []string {
	garbled, _ := charmap.ISO8859_1.NewDecoder().String(dir) // every byte is a character of Latin-1
	questioned := strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII {
			return '?'
		}
		return r
	}, garbled)
	return slices.Compact([]string{dir, garbled, questioned})
}

// zooKeeperFolder prefers the spelling that has files, and then one that exists.
func zooKeeperFolder(fsys disk.FS, dir string) (string, error) {
	var used, existing string
	for _, dir := range spellings(dir) {
		folder := filepath.Join(dir, zookeeper.Folder)
		files, err := zookeeper.List(fsys, slog.Default(), folder)
		if err != nil {
			return "", fmt.Errorf("cannot check for ZooKeeper's data: %w", err)
		}
		if _, err := fsys.List(folder); err == nil {
			existing = folder
		}
		if files.Newest().Path == "" {
			continue
		} else if used != "" {
			return "", fmt.Errorf("%w in both %s and %s, which are two readings of one path; move the stale one away",
				ErrZooKeeperData, used, folder)
		}
		used = folder
	}
	return cmp.Or(used, existing, filepath.Join(dir, zookeeper.Folder)), nil
}

// A guard is a text file under the name of a log. ZooKeeper cannot read it and so does not start, which it
// otherwise would on data that lacks every write since the import.
type guard struct {
	id       uint64      // of the data directory that took over
	zxid     proto.Zxid  // where ZooKeeper's files end; in a hand-back, 0 if they are to be replaced
	accepted proto.Epoch // its last promise
	handBack uint64      // the number of a hand-back that is under way, or 0
}

const guardFields = "Paddock has taken over from the files in this folder, which are now stale.\n" +
	"This file stops ZooKeeper. To go back to it, run zk-snapshot hand-back.\n" +
	"id %016x\nzxid %x\naccepted %d\nhand-back %d\n"

func guardPath(folder string) string { return filepath.Join(folder, zookeeper.GuardName) }

func (g guard) encode() []byte {
	return encodeText(guardFields, g.id, int64(g.zxid), g.accepted, g.handBack)
}

func parseGuard(text []byte) (g guard, err error) {
	err = parseText(text, func() []byte { return g.encode() }, guardFields, &g.id, &g.zxid, &g.accepted, &g.handBack)
	return g, err
}

// placeGuard guards both folders, so that it holds even if dataLogDir is changed. ZooKeeper also refuses a
// log among snapshots that have a folder of their own.
func (p *Predecessor) placeGuard(g guard) error {
	for _, folder := range slices.Backward(slices.Compact(slices.Clone(p.Folders[:]))) {
		if err := disk.MkdirAll(p.FS, folder); err != nil {
			return err
		}
		// The temporary name must not pass for a log.
		err := disk.Publish(p.FS, filepath.Join(folder, "guard"+disk.TempSuffix), func(f disk.File) (string, error) {
			_, err := f.WriteAt(g.encode(), 0)
			return guardPath(folder), err
		})
		if errors.Is(err, fs.ErrPermission) {
			err = fmt.Errorf("%w; run Paddock as the user that ran ZooKeeper, or give it that folder", err)
		}
		if err != nil {
			return fmt.Errorf("cannot write the file that stops ZooKeeper from starting on stale data: %w", err)
		}
	}
	p.guard = &g
	return nil
}

// checkUnchanged fails if ZooKeeper has got past the guard, or was running when it was placed.
func (p Predecessor) checkUnchanged() error {
	files, err := zookeeper.List(p.FS, p.Logger, p.Folders[:]...)
	if err != nil {
		return err
	}
	end, err := files.End()
	if err != nil {
		return err
	}
	epochs, err := zookeeper.ReadEpochs(p.FS, p.Folders[0])
	if err != nil || end <= p.guard.zxid && epochs.Accepted <= p.guard.accepted {
		return err
	}
	return fmt.Errorf("%w that was written after the import: %s has reached zxid %v and epoch %d, and was imported at %v and %d. %s",
		ErrZooKeeperData, files.Newest().Path, end, epochs.Accepted, p.guard.zxid, p.guard.accepted, chooseOne)
}

const chooseOne = `Either side may have writes that the other lacks; see "Two histories" in docs/migration.md`
