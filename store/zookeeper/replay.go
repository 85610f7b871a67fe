package zookeeper

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
)

// Replay brings the image forward by one transaction, which it may already hold in whole or in part. It
// must be given every transaction in order, from no later than the start of the copying to no earlier than
// its end. Only a malformed one is an error.
//
// The result is exact because every node converges by itself. Transactions carry absolute values, so the
// last one to set a field decides it. A node from a later life of its path is removed by the delete that
// ended the earlier life, and made anew. A parent's cversion and pzxid only grow, so they are only raised.
func (im *Image) Replay(txn proto.Txn) error {
	if err := im.replay(txn); err != nil {
		return fmt.Errorf("transaction %v: %w", txn.Zxid(), err)
	}
	return nil
}

func (im *Image) replay(txn proto.Txn) (err error) {
	h, body := txn.Header(), proto.NewReader(txn.Body())
	if im.changes, err = txn.AppendChanges(im.changes[:0]); err != nil {
		return err
	}
	if slices.ContainsFunc(im.changes, func(c proto.Change) bool { return c.Op == proto.OpError }) {
		return nil
	}
	switch {
	case h.Op == proto.OpCreateSession:
		im.sessions[h.Session] = body.Int32()
	case h.Op == proto.OpCloseSession && body.Len() > 0: // before ZooKeeper 3.6 it has no body
		for path := range body.Strings().All {
			im.changes = append(im.changes, proto.Change{Op: proto.OpDelete, Path: path})
		}
	}
	for i := range im.changes {
		if err := im.replayChange(&h, &im.changes[i]); err != nil {
			return err
		}
	}
	if h.Op == proto.OpCloseSession {
		im.closeSession(h.Session, h.Zxid)
	}
	return body.Err()
}

func (im *Image) replayChange(h *proto.TxnHeader, c *proto.Change) error {
	path := string(c.Path)
	if path == "" || path[0] != '/' || c.Op == proto.OpCreateTTL && (c.TTLMs < 1 || c.TTLMs > maxTTLMs) {
		return fmt.Errorf("%w: %v of %.200q", proto.ErrMalformed, c.Op, path)
	}
	switch n := im.nodes[path]; {
	case c.Op.IsCreate():
		im.create(h, c, path, n)
	case c.Op == proto.OpDelete, c.Op == proto.OpDeleteContainer:
		im.remove(path, h.Zxid)
	case n == nil, c.Op == proto.OpCheck:
	case c.Op == proto.OpSetACL:
		n.acl, n.aversion = im.internACL(c.ACL), c.Version
	default:
		n.data, n.version, n.mzxid, n.mtime = bytes.Clone(c.Data), c.Version, h.Zxid, h.TimeMs
	}
	return nil
}

// create raises the parent even if the node is present. ZooKeeper does that for one of the four opcodes
// only, and so can end with a parent that differs from the leader's.
func (im *Image) create(h *proto.TxnHeader, c *proto.Change, path string, present *node) {
	parent := im.parent(path)
	if parent == nil {
		return
	}
	parent.creates, parent.pzxid = max(parent.creates, c.Version), max(parent.pzxid, h.Zxid)
	if present != nil {
		present.acl = im.internACL(c.ACL)
		return
	}
	kind := engine.Record{Container: c.Op == proto.OpCreateContainer, TTLMs: c.TTLMs}
	if c.Ephemeral {
		kind.Session = h.Session
	}
	im.add(node{
		path: path, data: bytes.Clone(c.Data), acl: im.internACL(c.ACL), owner: storedOwner(&kind),
		czxid: h.Zxid, mzxid: h.Zxid, pzxid: h.Zxid, ctime: h.TimeMs, mtime: h.TimeMs,
	})
}
