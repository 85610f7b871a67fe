package zookeeper

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
)

// Rules decide what ZooKeeper's files mean. Most are its own settings.
type Rules struct {
	ExtendedTypes bool // extendedTypesEnabled
	TrustEmpty    bool // snapshot.trust.empty
	SkipDigest    bool // digest.enabled=false
	// Lone takes a snapshot as it is, although the log that would make it exact is not there.
	Lone bool
}

var (
	errReached = errors.New("the zxid has been reached") // ends the reading of a log
	errTooLate = errors.New("it holds changes beyond the zxid asked for")
)

// Tree returns the tree after the last transaction that is not above at. It is stricter than ZooKeeper: it
// refuses a gap, damage that hides transactions, and a result that differs from the last digest.
func (d *Dir) Tree(at proto.Zxid, rules Rules) (*engine.Tree, error) {
	r := &recovery{Dir: d, Rules: rules, at: at, wary: at != math.MaxInt64}
	err := r.run()
	if err != nil && r.doubted {
		r = &recovery{Dir: d, Rules: rules, at: at}
		err = r.run()
	}
	if err != nil {
		return nil, err
	}
	nodes := int64(len(r.image.nodes))
	r.image.spread = d.Spread
	tree, err := r.image.Tree(r.last)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", r.base.Path, err)
	}
	if lost := nodes - tree.NodeCount(); lost > 0 {
		d.Logger.Warn("leaving out nodes without a parent or a session, which ZooKeeper would drop too", "nodes", lost)
	}
	return tree, nil
}

type recovery struct {
	*Dir
	Rules
	at proto.Zxid
	// wary passes over the newest snapshot if it has no trailer, since it may then hold changes beyond at.
	wary, doubted bool

	base       File
	image      *Image
	exactAt    proto.Zxid   // the image holds changes up to here
	last, next proto.Zxid   // next is the transaction that lay beyond at, if any
	repeated   proto.Zxid   // the last transaction read, if it had come before
	passed     []passedOver // newer snapshots whose zxid the replay has yet to meet

	digest     uint64
	digestZxid proto.Zxid
	digestFile string
}

type passedOver struct {
	File
	cause error
}

func (r *recovery) run() error {
	if err := r.loadBase(); err != nil {
		return err
	}
	if err := r.replayLogs(); err != nil && !errors.Is(err, errReached) {
		return err
	}
	return cmp.Or(r.checkCoverage(), r.checkDigest())
}

// loadBase loads the newest snapshot that is intact and ends no later than r.at.
func (r *recovery) loadBase() error {
	candidates := slices.DeleteFunc(slices.Clone(r.Snapshots), func(f File) bool { return f.Zxid > r.at })
	for i, f := range slices.Backward(candidates) {
		im, t, err := readSnapshot(r.FS, f.Path, r.ExtendedTypes)
		switch {
		case errors.Is(err, errUnfinished):
			r.noteUnfinished(f)
		case errors.Is(err, disk.ErrCorrupt):
			r.Logger.Error("a snapshot is damaged; trying an older one with more of the log", "error", err)
		case err != nil:
			return err
		}
		if err != nil {
			r.passed = append(r.passed, passedOver{f, err})
			continue
		}
		end := max(f.Zxid, t.end, im.newestChange())
		doubtful := r.wary && t.end == 0 && i == len(candidates)-1 && i > 0
		if r.doubted = r.doubted || doubtful; end > r.at || doubtful {
			r.passed = append(r.passed, passedOver{f, fmt.Errorf("%s: %w", f.Path, errTooLate)})
		} else {
			r.base, r.image, r.exactAt, r.last = f, im, end, f.Zxid
			r.digest, r.digestZxid, r.digestFile = t.digest, t.digestZxid, f.Path
			return nil
		}
	}
	return r.beginEmpty()
}

// beginEmpty serves ZooKeeper 3.4, which takes no snapshot until its log has grown.
func (r *recovery) beginEmpty() error {
	switch {
	case r.BeginsEmpty(r.TrustEmpty):
	case len(r.passed) > 0 && errors.Is(r.passed[0].cause, errTooLate):
		return fmt.Errorf("zxid %v is no longer retained: %w", r.at, r.passed[0].cause)
	case len(r.passed) > 0 && (len(r.Logs) > 0 || len(r.Snapshots) > 1 || r.Snapshots[0].Zxid > 0):
		return fmt.Errorf("%w: no snapshot can be used: %w", disk.ErrCorrupt, r.passed[0].cause)
	case len(r.passed) > 0: // ZooKeeper died in its very first start
		r.passed = nil
	case len(r.Snapshots) > 0:
		return fmt.Errorf("zxid %v is no longer retained: the oldest snapshot is %s", r.at, r.Snapshots[0].Path)
	case len(r.Logs) > 0:
		return fmt.Errorf("%w: there is no snapshot, and %s is not the first log of a server; correct dataDir, or set "+
			"snapshot.trust.empty=true if ZooKeeper 3.4 never took one", disk.ErrCorrupt, r.Logs[0].Path)
	}
	r.image = freshImage(r.ExtendedTypes)
	return nil
}

func (r *recovery) replayLogs() error {
	logs := r.logsAbove(r.base.Zxid)
	for i, f := range logs {
		if f.Zxid > r.at && (r.last == r.at || f.Zxid.Follows(r.last)) {
			r.next = f.Zxid
			break
		}
		if f.Zxid > r.last && !f.Zxid.Follows(r.last) { // even an empty file shows how far the log went
			return r.gap(f, f.Zxid)
		}
		log := Log{Path: f.Path, Last: min(r.last, f.Zxid-1)}
		err := log.Read(r.FS, func(record Record) error { return r.replay(f, record) }, func(damage error) error { return damage })
		switch {
		case err != nil:
			return err
		case log.Torn:
			r.Logger.Warn("passing over an unfinished write at the end of a log", "file", f.Path, "offset", log.Offset, "lastZxid", r.last)
		case log.Offset <= fileHeaderBytes && i == len(logs)-1:
			r.Logger.Warn("passing over an empty newest log", "file", f.Path)
		}
	}
	return nil
}

func (r *recovery) replay(f File, record Record) error {
	zxid := record.Zxid()
	switch {
	// A follower whose sync fails half way logs the same transactions again in the next (ZOOKEEPER-4394).
	case zxid <= r.last && r.last > r.base.Zxid:
		r.repeated = zxid
		return nil
	case r.repeated != 0 && r.repeated != r.last:
		return fmt.Errorf("%s: %w: a second sync logged the transactions through zxid %v again, but not those through %v, "+
			"which its leader may have dropped", f.Path, disk.ErrCorrupt, r.repeated, r.last)
	case zxid > r.base.Zxid:
		if !zxid.Follows(r.last) {
			return r.gap(f, zxid)
		} else if zxid > r.at {
			r.next = zxid
			return errReached
		}
		if err := r.image.Replay(record.Txn); err != nil {
			return fmt.Errorf("%s: %w: %w", f.Path, disk.ErrCorrupt, err)
		}
		r.last, r.repeated = zxid, 0
		r.passed = slices.DeleteFunc(r.passed, func(p passedOver) bool { return p.Zxid == zxid })
	case zxid < r.base.Zxid:
		return nil
	}
	switch {
	case record.hasDigest:
		r.digest, r.digestZxid, r.digestFile = record.digest, zxid, f.Path
	case record.Header().Op == proto.OpError && r.digestZxid == zxid-1 && r.digestZxid > 0: // it has none, and changes nothing
		r.digestZxid = zxid
	}
	if zxid == r.at {
		return errReached
	}
	return nil
}

func (r *recovery) gap(f File, next proto.Zxid) error {
	err := gap(f.Path, r.last, next)
	if len(r.passed) > 0 {
		err = fmt.Errorf("%w. The snapshot that would cover it cannot be used: %w", err, r.passed[0].cause)
	}
	return err
}

// checkCoverage looks for transactions that no log has. A member that takes its leader's snapshot skips some, and
// if an epoch ends among them, the log that follows seems to continue the one before.
func (r *recovery) checkCoverage() error {
	for _, p := range r.passed {
		switch opensEpoch := p.Zxid.Counter() == 0; {
		case p.Zxid == r.base.Zxid:
		case errors.Is(p.cause, errUnfinished) && (opensEpoch || p.Zxid > r.last): // nothing was acknowledged on its strength
		case opensEpoch && p.Zxid < r.last && r.hasDigest(): // no transaction has that zxid, but the digest will tell
		default:
			return fmt.Errorf("%w: no log leads to a snapshot that cannot be used: %w", disk.ErrCorrupt, p.cause)
		}
	}
	for _, s := range r.Snapshots {
		if r.last < r.at && r.at < s.Zxid && s.Zxid < r.next {
			return fmt.Errorf("zxid %v is not retained: the log skips from %v to %s", r.at, r.last, s.Path)
		}
	}
	if r.exactAt > r.last && r.exactAt.Counter() != 0 {
		if !r.Lone {
			return fmt.Errorf("%w: %s was written while transactions through zxid %v were applied, but the log ends at %v; "+
				"correct dataLogDir, or put the missing log back. If a member was killed just then, let ZooKeeper rejoin once", disk.ErrCorrupt, r.base.Path, r.exactAt, r.last)
		}
		r.Logger.Warn("without its log, this snapshot may lack changes that were made while it was written", "through", r.exactAt)
		r.last, r.digestZxid = r.exactAt, 0
	}
	return nil
}

func (r *recovery) hasDigest() bool { return r.digestZxid == r.last && r.last > 0 && !r.SkipDigest }

func (r *recovery) checkDigest() error {
	if r.hasDigest() && !r.image.hasDigest(r.digest) {
		return fmt.Errorf("%s: %w: the tree at zxid %v differs from the digest that ZooKeeper recorded. A log may be missing, "+
			"or this server may have diverged from its leader; digest.enabled=false takes the tree as it is",
			r.digestFile, disk.ErrCorrupt, r.last)
	}
	return nil
}
