package proto

// AnyVersion in a conditional update matches every version.
const AnyVersion int32 = -1

// A CreateMode is the type of node that a create asks for. It is an enumeration, not a set of bits.
type CreateMode int32

// The seven node types.
const (
	ModePersistent CreateMode = iota
	ModeEphemeral
	ModePersistentSequential
	ModeEphemeralSequential
	ModeContainer
	ModeTTL
	ModeTTLSequential
)

// Valid reports whether m is one of the seven.
func (m CreateMode) Valid() bool { return m >= ModePersistent && m <= ModeTTLSequential }

// Ephemeral reports whether the node ends with its session.
func (m CreateMode) Ephemeral() bool { return m == ModeEphemeral || m == ModeEphemeralSequential }

// Sequential reports whether the server appends a counter to the name.
func (m CreateMode) Sequential() bool {
	return m == ModePersistentSequential || m == ModeEphemeralSequential || m == ModeTTLSequential
}

// HasTTL reports whether the node needs a time to live.
func (m CreateMode) HasTTL() bool { return m == ModeTTL || m == ModeTTLSequential }

// A Write is the body of a request that changes or checks one node, alone or as a step of a multi.
//
//	create, create2, createContainer   path, data, ACL, mode
//	createTTL                          path, data, ACL, mode, ttl
//	delete, check                      path, version
//	deleteContainer                    path
//	setData                            path, data, version
//	setACL                             path, ACL, version
type Write struct {
	Op      Op
	Mode    CreateMode
	Version int32
	Path    []byte
	Data    []byte
	ACL     ACL
	TTLMs   int64
}

// Write reads the body of an op into w. Any other op than those of a Write fails the reader.
func (r *Reader) Write(op Op, w *Write) {
	*w = Write{Op: op, Path: r.Bytes()}
	switch op {
	case OpCreate, OpCreate2, OpCreateContainer, OpCreateTTL:
		w.Data, w.ACL, w.Mode = r.Bytes(), r.ACL(), CreateMode(r.Int32())
		if op == OpCreateTTL {
			w.TTLMs = r.Int64()
		}
	case OpDelete, OpCheck:
		w.Version = r.Int32()
	case OpSetData:
		w.Data, w.Version = r.Bytes(), r.Int32()
	case OpSetACL:
		w.ACL, w.Version = r.ACL(), r.Int32()
	case OpDeleteContainer:
		if w.Path == nil { // ZooKeeper fails while decoding this one, so it takes no zxid
			r.Fail()
		}
	default:
		r.Fail()
	}
}

// Append appends the request's body.
func (w *Write) Append(dst []byte) []byte {
	dst = AppendBytes(dst, w.Path)
	switch w.Op {
	case OpCreate, OpCreate2, OpCreateContainer, OpCreateTTL:
		dst = AppendInt32(append(AppendBytes(dst, w.Data), w.ACL...), w.Mode)
		if w.Op == OpCreateTTL {
			dst = AppendInt64(dst, w.TTLMs)
		}
	case OpDelete, OpCheck:
		dst = AppendInt32(dst, w.Version)
	case OpSetData:
		dst = AppendInt32(AppendBytes(dst, w.Data), w.Version)
	case OpSetACL:
		dst = AppendInt32(append(dst, w.ACL...), w.Version)
	}
	return dst
}
