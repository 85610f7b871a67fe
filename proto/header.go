package proto

import "encoding/binary"

// The xids with a meaning of their own.
const (
	XidEvent int32 = -1
	XidPing  int32 = -2
	XidAuth  int32 = -4
)

// Header sizes, without the frame's length.
const (
	RequestHeaderBytes = 8
	ReplyHeaderBytes   = 16
)

// BeginRequest starts a request frame. Append the body, then call EndFrame.
func BeginRequest(dst []byte, xid int32, op Op) (out []byte, start int) {
	dst, start = BeginFrame(dst)
	return AppendInt32(AppendInt32(dst, xid), op), start
}

// A ReplyHeader begins every reply and notification. A body follows only when Code is OK.
type ReplyHeader struct {
	Xid  int32
	Zxid Zxid
	Code Code
}

// ReplyHeader reads a ReplyHeader.
func (r *Reader) ReplyHeader() ReplyHeader {
	return ReplyHeader{r.Int32(), Zxid(r.Int64()), Code(r.Int32())}
}

// BeginReply starts a reply frame. Append the body, then call EndFrame.
func BeginReply(dst []byte, xid int32, zxid Zxid, code Code) (out []byte, start int) {
	start = len(dst)
	dst = append(dst, make([]byte, LengthBytes+ReplyHeaderBytes)...)
	b := (*[LengthBytes + ReplyHeaderBytes]byte)(dst[start:])
	binary.BigEndian.PutUint32(b[4:], uint32(xid))
	binary.BigEndian.PutUint64(b[8:], uint64(zxid))
	binary.BigEndian.PutUint32(b[16:], uint32(code))
	return dst, start
}

// AppendReply appends a whole reply frame.
func AppendReply(dst []byte, xid int32, zxid Zxid, code Code, body []byte) []byte {
	dst, start := BeginReply(dst, xid, zxid, code)
	return EndFrame(append(dst, body...), start)
}
