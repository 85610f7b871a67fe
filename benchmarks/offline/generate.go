package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/store"
	"github.com/paddock-zk/paddock/store/zookeeper"
)

const (
	pathBytes      = 34
	valueBytes     = 100
	nodesPerFolder = 1000
)

// creates returns a history in which each transaction creates a node, ten in a millisecond.
func creates(records int) (history []proto.Batch) {
	random, start := rand.New(rand.NewPCG(1, 1)), time.Now().UnixMilli()
	c := proto.Change{Op: proto.OpCreate, ACL: proto.OpenACL, Data: make([]byte, valueBytes)}
	for n := range records {
		folder, child := n/nodesPerFolder, n%nodesPerFolder
		if c.Path, c.Version = fmt.Appendf(c.Path[:0], "/folder-%08d", folder), int32(folder+1); child == 0 {
			history = append(history, proto.Batch{})
		} else {
			c.Path, c.Version = fmt.Appendf(c.Path, "/node-%012d", n), int32(child)
		}
		for i := range c.Data {
			c.Data[i] = 'a' + byte(random.IntN(26))
		}
		header := proto.TxnHeader{Session: 1, Cxid: int32(n), Zxid: proto.Zxid(n + 1), TimeMs: start + int64(n/10), Op: c.Op}
		history[folder].Add(c.Append(header.Append(nil)))
	}
	return history
}

// generate writes one history as a data directory of Paddock's, with its whole log and a snapshot of the end, as a
// log of ZooKeeper's, and as a snapshot of ZooKeeper's.
func generate(dir string, records int) error {
	history, fs := creates(records), disk.OS{}
	data, empty, err := store.Open(fs, store.Options{DataDir: filepath.Join(dir, "paddock"), Retention: store.Retention{KeepAll: true}})
	if err != nil {
		return err
	}
	tree := empty.Tree
	err = exportOne(dir, "log.0", "zookeeper-log", tree, history)
	for _, batch := range history {
		err = errors.Join(err, data.Log().Append([]proto.Batch{batch}, batch.Last))
		for txn := range batch.All {
			err = errors.Join(err, tree.Apply(txn))
		}
	}
	return errors.Join(err, data.Snapshot(context.Background(), tree, time.Now()), data.Close(),
		exportOne(dir, fmt.Sprintf("snapshot.%x", records), "zookeeper-snapshot", tree, nil))
}

// exportOne keeps one file of an export.
func exportOne(dir, file, name string, tree *engine.Tree, tail []proto.Batch) error {
	e := zookeeper.Export{Tree: tree, Tail: tail}
	if err := e.Write(disk.OS{}, dir, dir); err != nil {
		return err
	}
	return os.Rename(filepath.Join(dir, file), filepath.Join(dir, name))
}
