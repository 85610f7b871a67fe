package zookeeper

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/paddock-zk/paddock/proto"
)

// ReadSnap reads what a ZooKeeper leader sends after a SNAP packet, and not a byte more. No path, data or
// part of an ACL may be longer than maxBytes. extendedTypes is ZooKeeper's extendedTypesEnabled.
func ReadSnap(r *bufio.Reader, maxBytes int, extendedTypes bool) (*Image, error) {
	d := &decoder{source: r, maxBytes: maxBytes}
	im := d.body(extendedTypes)
	if signature := d.field(); string(signature) != snapSignature {
		d.malformed("the signature is %.32q", signature)
	}
	if d.err != nil {
		return nil, fmt.Errorf("ZooKeeper snapshot, at byte %d: %w", d.offset, d.err)
	}
	return im, nil
}

// A decoder cuts records out of a stream. After the first failure it reads nothing and gives zeros.
type decoder struct {
	source      io.Reader
	maxBytes    int
	likelyNodes int // spares the image's map most of its growing
	offset      int64
	scratch     []byte
	err         error
}

func (d *decoder) malformed(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf("%w: %s", proto.ErrMalformed, fmt.Sprintf(format, args...))
	}
}

// take returns the next n bytes, which are valid until the next read.
func (d *decoder) take(n int) []byte {
	if d.err != nil {
		return nil
	}
	d.scratch = slices.Grow(d.scratch[:0], 1) // never nil, which would mean null
	for have := 0; have < n; have = len(d.scratch) {
		step := min(n-have, windowBytes) // a damaged length costs no more memory than there are bytes
		d.scratch = slices.Grow(d.scratch, step)[:have+step]
		read, err := io.ReadFull(d.source, d.scratch[have:])
		if d.offset += int64(read); errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		if d.err = err; err != nil {
			return nil
		}
	}
	return d.scratch
}

func (d *decoder) record(size int) proto.Reader { return proto.NewReader(d.take(size)) }

func (d *decoder) int32() int32 {
	r := d.record(4)
	return r.Int32()
}

// field reads a buffer or a string, which is valid until the next read.
func (d *decoder) field() []byte {
	n := int(d.int32())
	switch {
	case n == -1:
		return nil
	case n < 0:
		d.malformed("a length is %d", n)
	case n > d.maxBytes:
		d.malformed("a field of %d bytes passes the limit of %d; jute.maxbuffer must be as large as ZooKeeper's",
			n, d.maxBytes)
	}
	return d.take(n)
}

// vector calls item for each item of a vector, and returns their number.
func (d *decoder) vector(item func()) int32 {
	count := d.int32()
	if count < 0 {
		d.malformed("a count is %d", count)
	}
	for i := int32(0); i < count && d.err == nil; i++ {
		item()
	}
	return count
}

func (d *decoder) acl() proto.ACL {
	var grants []byte
	count := d.vector(func() {
		grants = proto.AppendInt32(grants, d.int32())
		grants = proto.AppendBytes(grants, d.field())
		grants = proto.AppendBytes(grants, d.field())
	})
	return append(proto.AppendInt32(nil, count), grants...)
}

func (d *decoder) body(extendedTypes bool) *Image {
	im := newImage(extendedTypes, d.likelyNodes)
	d.vector(func() {
		r := d.record(8 + 4)
		id := proto.SessionID(r.Int64())
		im.sessions[id] = r.Int32()
	})
	acls := map[int64]aclIndex{}
	d.vector(func() {
		r := d.record(8)
		id := r.Int64()
		acls[id] = im.internACL(d.acl())
	})
	acls[openACLID] = im.internACL(proto.OpenACL)

	for path := string(d.field()); path != endOfNodes && d.err == nil; path = string(d.field()) {
		switch {
		case path == "":
			path = rootPath
		case path[0] != '/' || im.parent(path) == nil:
			d.malformed("node %.200q does not follow its parent", path)
		}
		if !im.add(d.node(path, acls)) {
			d.malformed("node %.200q comes twice", path)
		}
	}
	if len(im.nodes) == 0 {
		d.malformed("there is no root")
	}
	return im
}

func (d *decoder) node(path string, acls map[int64]aclIndex) node {
	n := node{path: path, data: slices.Clone(d.field())}
	r := d.record(nodeTailBytes)
	n.acl = acls[r.Int64()] // or unknownACL
	n.czxid, n.mzxid, n.ctime, n.mtime = proto.Zxid(r.Int64()), proto.Zxid(r.Int64()), r.Int64(), r.Int64()
	n.version, n.creates, n.aversion = r.Int32(), r.Int32(), r.Int32()
	n.owner, n.pzxid = r.Int64(), proto.Zxid(r.Int64())
	return n
}
