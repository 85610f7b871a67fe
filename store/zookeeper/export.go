package zookeeper

import (
	"bufio"
	"fmt"
	"io"
	"path/filepath"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
)

// An Export is what ZooKeeper needs to take a server's place.
type Export struct {
	Tree *engine.Tree
	// Tail is the log above the tree. It may not be committed, so a leader must be able to truncate it.
	Tail   []proto.Batch
	Epochs proto.Epochs
}

// Last returns the zxid at which ZooKeeper will start.
func (e *Export) Last() proto.Zxid {
	if len(e.Tail) > 0 {
		return e.Tail[len(e.Tail)-1].Last
	}
	return e.Tree.Zxid()
}

// Needs counts what an operator must know about before ZooKeeper starts.
type Needs struct{ RandomPasswords, TTLNodes int }

// Needs applies the tail to the tree, so it must come after Write.
func (e *Export) Needs() (needs Needs, _ error) {
	for _, batch := range e.Tail {
		for txn := range batch.All {
			if err := e.Tree.Apply(txn); err != nil {
				return needs, err
			}
		}
	}
	_, needs.RandomPasswords = e.Tree.Migration()
	var r engine.Record
	for walk := e.Tree.Walk(); walk.Next(&r); {
		if r.TTLMs != 0 {
			needs.TTLNodes++
		}
	}
	return needs, nil
}

// Write writes the files, durably, into two empty folders, which may be one.
func (e *Export) Write(fs disk.FS, snapshotFolder, logFolder string) error {
	named := func(prefix string) string { return fmt.Sprintf("%s%x", prefix, int64(e.Tree.Zxid())) }
	epochs := e.Epochs
	epochs.Current = max(epochs.Current, e.Last().Epoch())
	epochs.Accepted = max(epochs.Accepted, epochs.Current)
	if err := WriteEpochs(fs, snapshotFolder, epochs); err != nil {
		return err
	}
	err := writeFile(fs, filepath.Join(snapshotFolder, named(snapshotPrefix)), func(w io.Writer) error {
		return writeSnapshot(w, e.Tree)
	})
	if err != nil {
		return err
	}
	return writeFile(fs, filepath.Join(logFolder, named(logPrefix)), e.writeLog)
}

// writeLog begins with an empty transaction under the snapshot's own zxid, which ZooKeeper never replays or
// sends. It truncates a log after the first record at or above its target, and exits if there is no log.
func (e *Export) writeLog(w io.Writer) error {
	if _, err := w.Write(appendRecord(appendFileHeader(nil, logMagic, 0), proto.NoOp(e.Tree.Zxid(), 0))); err != nil {
		return err
	}
	var plain, record []byte
	for _, batch := range e.Tail {
		for txn := range batch.All {
			plain = txn.AppendForZooKeeper(plain[:0])
			record = appendRecord(record[:0], plain)
			if _, err := w.Write(record); err != nil {
				return err
			}
		}
	}
	return nil
}

func writeFile(fs disk.FS, path string, fill func(io.Writer) error) error {
	return disk.Publish(fs, path+disk.TempSuffix, func(f disk.File) (string, error) {
		w := bufio.NewWriterSize(io.NewOffsetWriter(f, 0), windowBytes)
		if err := fill(w); err != nil {
			return "", err
		}
		return path, w.Flush()
	})
}
