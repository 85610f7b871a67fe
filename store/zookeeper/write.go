package zookeeper

import (
	"bytes"
	"io"
	"slices"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
)

// NewSnapReader returns what a leader sends a ZooKeeper server after a SNAP packet. Nothing may change or
// close the tree until the reading is over. Beyond the sessions and a list of the ACLs, it holds one node
// at a time.
func NewSnapReader(tree *engine.Tree) io.Reader {
	return io.MultiReader(newBodyReader(tree), bytes.NewReader(proto.AppendString(nil, snapSignature)))
}

// A bodyReader encodes the body of a snapshot as it is read.
type bodyReader struct {
	acls       []proto.ACL // sorted; the id of each is its index plus one
	listedACLs int
	walk       *engine.Walk // nil once the end is encoded
	record     engine.Record
	buf        []byte
	unread     []byte // the rest of buf
}

func newBodyReader(tree *engine.Tree) *bodyReader {
	var sessions []byte
	var count int32
	for id, s := range tree.Sessions() {
		sessions, count = proto.AppendInt32(proto.AppendInt64(sessions, id), s.TimeoutMs), count+1
	}
	acls := tree.ACLs()
	head := proto.AppendInt32(append(proto.AppendInt32(nil, count), sessions...), int32(len(acls)))
	return &bodyReader{acls: acls, walk: tree.Walk(), unread: head}
}

func (b *bodyReader) Read(p []byte) (n int, err error) {
	for n < len(p) {
		if len(b.unread) == 0 {
			if b.walk == nil {
				return n, io.EOF
			}
			b.buf = b.appendNext(b.buf[:0])
			b.unread = b.buf
		}
		copied := copy(p[n:], b.unread)
		n, b.unread = n+copied, b.unread[copied:]
	}
	return n, nil
}

// appendNext appends an entry of the ACL table, a node, or the end.
func (b *bodyReader) appendNext(dst []byte) []byte {
	switch {
	case b.listedACLs < len(b.acls):
		b.listedACLs++
		return append(proto.AppendInt64(dst, int64(b.listedACLs)), b.acls[b.listedACLs-1]...)
	case b.walk.Next(&b.record):
		return appendNode(dst, &b.record, b.aclID(b.record.ACL))
	}
	b.walk = nil
	return proto.AppendString(dst, endOfNodes)
}

func (b *bodyReader) aclID(acl proto.ACL) int64 {
	if bytes.Equal(acl, proto.OpenACL) {
		return openACLID
	}
	index, _ := slices.BinarySearchFunc(b.acls, acl, func(x, y proto.ACL) int { return bytes.Compare(x, y) })
	return int64(index) + 1
}

func appendNode(dst []byte, r *engine.Record, aclID int64) []byte {
	path := r.Path
	if string(path) == rootPath {
		path = path[:0]
	}
	dst = proto.AppendInt64(proto.AppendBytes(proto.AppendBytes(dst, path), r.Data), aclID)
	dst = proto.AppendInt64(proto.AppendInt64(dst, r.Czxid), r.Mzxid)
	dst = proto.AppendInt64(proto.AppendInt64(dst, r.Ctime), r.Mtime)
	dst = proto.AppendInt32(proto.AppendInt32(proto.AppendInt32(dst, r.Version), r.Creates), r.Aversion)
	return proto.AppendInt64(proto.AppendInt64(dst, storedOwner(r)), r.Pzxid)
}
