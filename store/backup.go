package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/snapshot"
)

// A backup is a snapshot of a tree that stood still, so it needs no log. It belongs to no data directory.

// ErrFuzzy means that a snapshot was taken while writes went on, and is no tree without its log.
var ErrFuzzy = errors.New("this snapshot needs its log")

// WriteBackup saves a tree, which it closes. The file gets its name once it has been loaded back into the same tree.
func WriteBackup(fsys disk.FS, path string, tree *engine.Tree, now time.Time) error {
	temp, nodes, digest := path+disk.TempSuffix, tree.NodeCount(), tree.Digest()
	closed := false
	defer func() {
		if !closed {
			tree.Close()
		}
	}()
	return disk.Publish(fsys, temp, func(f disk.File) (string, error) {
		capture := tree.Capture()
		_, err := snapshot.Write(context.Background(), f, 0, now, capture)
		capture.Close()
		tree.Close() // to make room for the second
		if closed = true; err != nil {
			return "", err
		}
		loaded, err := ReadBackup(fsys, temp)
		if err != nil {
			return "", err
		}
		defer loaded.Close()
		if loaded.NodeCount() != nodes || loaded.Digest() != digest {
			return "", fmt.Errorf("%s: %w: it does not read back as what was written", temp, disk.ErrCorrupt)
		}
		return path, nil
	})
}

// ReadBackup loads a backup, or any other snapshot during which nothing was written. The caller must close the tree.
func ReadBackup(fsys disk.FS, path string) (*engine.Tree, error) {
	r, err := snapshot.Open(fsys, path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	if r.Start != r.End {
		return nil, fmt.Errorf("%s: %w from zxid %v to %v; name its data directory instead, with --at %[4]v", path, ErrFuzzy, r.Start, r.End)
	}
	var opts Options
	opts.fillDefaults()
	loader := engine.NewLoader()
	defer loader.Close()
	if err := r.Load(context.Background(), opts.LoadWorkers, loader.Load); err != nil {
		return nil, err
	}
	loader.Spread = SpreadOver(opts.LoadWorkers)
	tree, err := loader.Finish()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %w", path, disk.ErrCorrupt, err)
	}
	return tree, nil
}

// restoredEpoch is above any that the lost servers can have reached, though nothing here knows how far they
// went, or how often they were themselves restored. It follows the clock, faster than elections can.
func restoredEpoch(known proto.Epoch, now time.Time) proto.Epoch {
	const origin, secondsPerEpoch, margin = 1735689600, 10, 1000 // 2025 began then
	if byClock := proto.Epoch(max(now.Unix()-origin, 0) / secondsPerEpoch); byClock > known {
		return byClock
	}
	return known + margin
}

// Restore makes a new data directory from a tree, and returns its last zxid. accepted is the highest epoch known.
//
// The result is a new history with a later zxid than any client has seen. Unless keepSessions is set, it begins
// by closing every session: a client that kept one would go on believing in locks that have been rolled back.
func Restore(fsys disk.FS, opts Options, tree *engine.Tree, accepted proto.Epoch, keepSessions bool) (proto.Zxid, error) {
	opts.fillDefaults()
	final := opts.halves()
	for _, h := range final {
		if found, err := h.existingFolders(fsys); err != nil {
			return 0, err
		} else if len(found) > 0 {
			return 0, fmt.Errorf("%w: %s; restore into another directory, or move that folder away", ErrNotEmpty, found[0])
		}
	}
	var name [8]byte
	if _, err := io.ReadFull(opts.Random, name[:]); err != nil {
		return 0, err
	}
	epoch := restoredEpoch(max(accepted, tree.Zxid().Epoch()), opts.Now)
	var opening proto.Batch
	opening.Add(proto.NoOp(proto.MakeZxid(epoch, 1), opts.Now.UnixMilli()))
	for id := range tree.Sessions() {
		if !keepSessions {
			h := proto.TxnHeader{Session: id, Zxid: opening.Last + 1, TimeMs: opts.Now.UnixMilli(), Op: proto.OpCloseSession}
			opening.Add(proto.AppendStrings(h.Append(nil), nil))
		}
	}

	// It is built aside, or a crash would leave an empty directory that is fit to serve.
	aside := fmt.Sprintf("restore-%x%s", name, disk.TempSuffix)
	opts.DataDir, opts.LogDir = filepath.Join(opts.DataDir, aside), filepath.Join(opts.LogDir, aside)
	if err := build(fsys, opts, tree, opening, proto.Epochs{Accepted: epoch, Current: epoch, History: proto.NewHistory(name)}); err != nil {
		return 0, fmt.Errorf("%w; delete %s", err, opts.DataDir)
	}
	for i, h := range opts.halves() {
		if err := fsys.Rename(h.home(), final[i].home()); errors.Is(err, fs.ErrNotExist) && i > 0 {
			break // The halves are one directory.
		} else if err = cmp.Or(err, fsys.Remove(h.dir), fsys.SyncDir(final[i].dir)); err != nil {
			return 0, err
		}
	}
	return opening.Last, nil
}

func build(fsys disk.FS, opts Options, tree *engine.Tree, log proto.Batch, epochs proto.Epochs) (err error) {
	opts.Logger = nil
	s, empty, err := Open(fsys, opts)
	if err != nil {
		return err
	}
	empty.Tree.Close()
	defer func() { err = errors.Join(err, s.Close()) }()
	stage, err := s.Stage(tree.Zxid())
	if err != nil {
		return err
	}
	if err := cmp.Or(stage.SaveTree(tree, opts.Now), stage.Append(log, log.Last)); err != nil {
		return err
	}
	r, err := stage.install(epochs, false)
	if err == nil {
		r.Tree.Close()
	}
	return err
}
