package inspect

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/stored"
	"github.com/paddock-zk/paddock/tools/terminal"
)

// A logSpan is what reading a whole log found.
type logSpan struct {
	first, last  proto.TxnHeader
	transactions int64
	damage       []error
}

func (s *logSpan) noteDamage(damage error) error {
	s.damage = append(s.damage, damage)
	return nil
}

func readWholeLog(source *stored.Source) (s logSpan, err error) {
	if !source.HasLog() {
		return s, nil
	}
	read, err := source.Log(stored.Oldest)
	if err != nil {
		return s, err
	}
	err = read(func(txn proto.Txn) error {
		h := txn.Header()
		s.first.Zxid, s.first.TimeMs = cmp.Or(s.first.Zxid, h.Zxid), cmp.Or(s.first.TimeMs, h.TimeMs)
		s.last.Zxid, s.last.TimeMs = h.Zxid, cmp.Or(h.TimeMs, s.last.TimeMs)
		s.transactions++
		return nil
	}, s.noteDamage)
	return s, err
}

type facts struct {
	Format        string     `json:"format"`
	Snapshots     []string   `json:"snapshots"`
	AcceptedEpoch int32      `json:"acceptedEpoch"`
	CurrentEpoch  int32      `json:"currentEpoch"`
	Log           *logFacts  `json:"log,omitzero"`
	Tree          *treeFacts `json:"tree,omitzero"`
}

type logFacts struct {
	Transactions int64  `json:"transactions"`
	FirstZxid    string `json:"firstZxid"`
	FirstTime    string `json:"firstTime"`
	LastZxid     string `json:"lastZxid"`
	LastTime     string `json:"lastTime"`
}

type treeFacts struct {
	Zxid            string `json:"zxid"`
	Nodes           int64  `json:"nodes"`
	Bytes           int64  `json:"bytes"`
	Digest          string `json:"digest"`
	Sessions        int    `json:"sessions"`
	Migrating       bool   `json:"migrating"`
	RandomPasswords int    `json:"randomPasswords"`
}

// survey gathers what it can. The error has a line for each fault.
func (j *job) survey(source *stored.Source) (facts, error) {
	f := facts{Format: source.Format, Snapshots: source.Snapshots, AcceptedEpoch: int32(source.Epochs.Accepted), CurrentEpoch: int32(source.Epochs.Current)}
	log, err := readWholeLog(source)
	faults := append(log.damage, err)
	if log.transactions > 0 {
		f.Log = &logFacts{
			log.transactions, stored.FormatID(log.first.Zxid), stored.FormatTime(log.first.TimeMs), stored.FormatID(log.last.Zxid), stored.FormatTime(log.last.TimeMs),
		}
	}
	if !source.HasTree() {
		return f, errors.Join(faults...)
	}
	tree, err := source.Tree(j.at)
	if err != nil {
		return f, errors.Join(append(faults, fmt.Errorf("the tree cannot be built: %w", err))...)
	}
	f.Tree = &treeFacts{Zxid: stored.FormatID(tree.Zxid()), Nodes: tree.NodeCount(), Bytes: tree.Bytes(), Digest: fmt.Sprintf("%016x", tree.Digest())}
	f.Tree.Migrating, f.Tree.RandomPasswords = tree.Migration()
	for range tree.Sessions() {
		f.Tree.Sessions++
	}
	return f, errors.Join(faults...)
}

func info(j *job) error {
	source, err := j.Open(j.operands[0])
	if err != nil {
		return err
	}
	f, err := j.survey(source)
	if j.asJSON {
		return errors.Join(j.JSON(f), err)
	}
	row := func(name, format string, args ...any) {
		fmt.Fprintf(j.Out, "%-10s %s\n", name, fmt.Sprintf(format, args...))
	}
	row("Format", "%s", f.Format)
	if t := f.Tree; t != nil {
		row("Zxid", "%s", t.Zxid)
		row("Nodes", "%d, about %d bytes before compression", t.Nodes, t.Bytes)
		row("Digest", "%s", t.Digest)
		row("Sessions", "%d, of which ZooKeeper could not resume %d", t.Sessions, t.RandomPasswords)
		row("Migration", "%s", map[bool]string{true: "open", false: "closed"}[t.Migrating])
	}
	if f.AcceptedEpoch > 0 {
		row("Epochs", "accepted %d, current %d", f.AcceptedEpoch, f.CurrentEpoch)
	}
	if l := f.Log; l != nil {
		row("Log", "%d transactions, from %s at %s to %s at %s", l.Transactions, l.FirstZxid, l.FirstTime, l.LastZxid, l.LastTime)
	}
	for _, path := range f.Snapshots {
		row("Snapshot", "%s", terminal.AppendWord(nil, []byte(path)))
	}
	return err
}

func verify(j *job) error {
	source, err := j.Open(j.operands[0])
	if err != nil {
		return err
	}
	var snapshots logSpan
	err = source.CheckSnapshots(snapshots.noteDamage)
	f, surveyErr := j.survey(source)
	if err := errors.Join(append(snapshots.damage, err, surveyErr)...); err != nil {
		return err
	}
	fmt.Fprintf(j.Out, "No damage in %d snapshots and %d transactions.", len(f.Snapshots), cmp.Or(f.Log, &logFacts{}).Transactions)
	if t := f.Tree; t != nil {
		fmt.Fprintf(j.Out, " The tree at zxid %s has %d nodes and the digest %s.", t.Zxid, t.Nodes, t.Digest)
	}
	_, err = fmt.Fprintln(j.Out)
	return err
}
