// Package stored is what zk-logdump and zk-snapshot share: it opens a file or a data directory of either kind
// of server, through the server's own readers, and never changes it.
package stored

import (
	"errors"
	"fmt"
	"math"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/store/zookeeper"
)

// End stands for the last transaction of a source, and Oldest for the zxid before its first.
const (
	End    proto.Zxid = math.MaxInt64
	Oldest proto.Zxid = -1
)

// OnDamage is told where damage lies, and returns nil to go on with what can be read beyond it.
type OnDamage = func(error) error

// A ReadLog passes on transactions in order, each valid during the call. Called again, it passes on those that
// have been written since.
type ReadLog func(visit func(proto.Txn) error, onDamage OnDamage) error

// ErrStop ends a ReadLog early, when visit returns it.
var ErrStop = errors.New("enough has been read")

// A Source is a history, or a part of one.
type Source struct {
	Name      string // as the user gave it
	Format    string
	DataDir   string // empty for a single file
	Snapshots []string
	Epochs    proto.Epochs

	// Each of these is nil if the source lacks what it needs.
	log            func(after proto.Zxid) ReadLog
	tree           func(at proto.Zxid) (*engine.Tree, error)
	export         func() (*zookeeper.Export, error)
	checkSnapshots func(OnDamage) error
}

// HasLog reports whether Log works.
func (s *Source) HasLog() bool { return s.log != nil }

// HasTree reports whether Tree works.
func (s *Source) HasTree() bool { return s.tree != nil }

// Log begins above a zxid, or where the log does if that is later.
func (s *Source) Log(after proto.Zxid) (ReadLog, error) {
	if s.log == nil {
		return nil, fmt.Errorf("%s holds no log; name a log file or a data directory, with --log-dir if it has a dataLogDir", s.Name)
	}
	return s.log(after), nil
}

// CheckSnapshots reads all the snapshots of a directory.
func (s *Source) CheckSnapshots(onDamage OnDamage) error {
	if s.checkSnapshots == nil {
		return nil
	}
	return s.checkSnapshots(onDamage)
}

// Tree returns the tree at a point, or at the end if that is not set. The caller must close it.
func (s *Source) Tree(at Point) (*engine.Tree, error) {
	if s.tree == nil {
		return nil, fmt.Errorf("%s is only a log, and a tree needs a snapshot too; name dataDir or the zoo.cfg", s.Name)
	}
	zxid, err := s.resolve(at)
	if err != nil {
		return nil, err
	}
	tree, err := s.tree(zxid)
	if err != nil || zxid == End || tree.Zxid() == zxid {
		return tree, err
	}
	// A zxid between two epochs is a point of the history. One beyond its end may never be.
	if reached := tree.Zxid(); !s.goesOnAfter(reached) {
		tree.Close()
		return nil, fmt.Errorf("%s ends at zxid %v, before %v", s.Name, reached, zxid)
	}
	return tree, nil
}

func (s *Source) goesOnAfter(zxid proto.Zxid) bool {
	return s.log != nil && errors.Is(s.log(zxid)(func(proto.Txn) error { return ErrStop }, Refuse), ErrStop)
}

// Refuse is the OnDamage of whoever needs the whole history.
func Refuse(damage error) error { return damage }

// resolve finds the last transaction before the first that is later than a time.
func (s *Source) resolve(at Point) (proto.Zxid, error) {
	if !at.IsTime() {
		return at.ZxidOr(End), nil
	}
	read, err := s.Log(Oldest)
	if err != nil {
		return 0, err
	}
	var last proto.Zxid
	var hidden error // damage that may hide the point sought
	err = read(func(txn proto.Txn) error {
		h := txn.Header()
		if at.Before(&h) {
			return ErrStop
		}
		if h.TimeMs != 0 || last != 0 { // an epoch's opening has no time, and so vouches for none
			last, hidden = h.Zxid, nil
		}
		return nil
	}, func(damage error) error {
		hidden = damage
		return nil
	})
	switch {
	case err != nil && !errors.Is(err, ErrStop):
		return 0, err
	case hidden != nil:
		return 0, hidden
	case last == 0:
		return 0, fmt.Errorf("the log of %s does not reach back to %v; zk-snapshot info shows what it covers", s.Name, at)
	}
	return last, nil
}

// Export returns the state at a point as ZooKeeper would need it. The caller must close its tree.
func (s *Source) Export(at Point) (*zookeeper.Export, error) {
	if s.export != nil && !at.IsSet() {
		return s.export()
	}
	tree, err := s.Tree(at)
	e := &zookeeper.Export{Tree: tree, Epochs: s.Epochs}
	if at.IsSet() {
		e.Epochs.Current = 0 // the history of that epoch is not all there
	}
	return e, err
}
