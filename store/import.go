package store

import (
	"fmt"
	"math"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/store/zookeeper"
)

// An import takes these steps, each durable before the next:
//
//	1. the manifest is written, with no start counted
//	2. the tree is installed, as a leader's copy would be
//	3. the guard is placed
//	4. the start is counted
//
// Nothing is served before the last, so until then ZooKeeper's files are current and any start imports them anew.

// needsImport decides what ZooKeeper's files mean, given what matchHalves has found: g is nil if that failed.
// It fails with ErrMissing if they are stale and what replaced them is gone.
func (p Predecessor) needsImport(g *generation) (bool, error) {
	unused := g != nil && g.manifest.starts == 0
	switch {
	case p.guard != nil && p.guard.handBack > 0:
		return false, fmt.Errorf("%w: a hand-back to ZooKeeper was interrupted; run zk-snapshot hand-back again", ErrZooKeeperData)
	case unused && (p.guard == nil || p.guard.id == g.manifest.id):
		return p.HasData(), nil
	case p.guard == nil && !p.HasData():
		return false, nil
	case p.guard == nil:
		return false, fmt.Errorf("%w beside Paddock's own: %s. Nothing has kept ZooKeeper from running there. %s",
			ErrZooKeeperData, p.Newest().Path, chooseOne)
	}
	if err := p.checkUnchanged(); err != nil || !unused {
		return false, err
	}
	return false, fmt.Errorf("%w: the files in %s were imported and are stale, but Paddock's own folder is gone. Mount its disk "+
		"or restore a backup. To import them again and lose all later writes, delete %s from both version-2 folders",
		ErrMissing, p.Folders[0], zookeeper.GuardName)
}

// An inheritance is ZooKeeper's state, read and checked.
type inheritance struct {
	tree   *engine.Tree
	epochs proto.Epochs
	guard  guard
}

func (s *Store) inherit() (*inheritance, error) {
	p := &s.predecessor
	s.opts.Logger.Info("importing ZooKeeper's data", "snapshots", p.Folders[0], "logs", p.Folders[1])
	p.Spread = SpreadOver(s.opts.LoadWorkers)
	in := new(inheritance)
	var err error
	if in.guard.zxid, err = p.End(); err == nil {
		in.epochs, err = zookeeper.ReadEpochs(s.fs, p.Folders[0])
	}
	if err == nil {
		in.tree, err = p.Tree(math.MaxInt64, s.opts.Import)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot import ZooKeeper's data, which is unchanged: %w", err)
	}
	if len(p.Logs) == 0 && in.tree.Zxid() > 0 {
		s.opts.Logger.Warn("ZooKeeper has left a snapshot and no log; make sure that dataLogDir is the one that it used")
	}
	in.guard.accepted = in.epochs.Accepted
	if in.tree.Zxid() > 0 || in.epochs.Current > 0 {
		in.epochs.History = proto.MixedHistory
	}
	return in, nil
}

// takeOver installs the inheritance. Its log records no commit, because ZooKeeper's does not: a leader
// may yet drop the last transactions, and the member then takes a copy.
func (s *Store) takeOver(in *inheritance) (Recovered, error) {
	stage, err := s.Stage(in.tree.Zxid())
	if err == nil {
		err = stage.SaveTree(in.tree, s.opts.Now)
	}
	in.close() // before the installation loads a second tree
	if err != nil {
		return Recovered{}, err
	}
	r, err := stage.install(in.epochs, false)
	if err != nil {
		return Recovered{}, err
	}
	in.guard.id = s.current.Load().manifest.id
	if err = s.predecessor.placeGuard(in.guard); err == nil {
		err = s.predecessor.checkUnchanged()
	}
	if err != nil {
		r.Tree.Close()
		return Recovered{}, err
	}
	s.opts.Logger.Info("imported ZooKeeper's data; to go back to it, stop this server and run zk-snapshot hand-back",
		"zxid", r.Tree.Zxid(), "nodes", r.Tree.NodeCount())
	return r, nil
}

func (in *inheritance) close() {
	if in != nil && in.tree != nil {
		in.tree.Close()
		in.tree = nil
	}
}
