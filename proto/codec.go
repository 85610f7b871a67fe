// Package proto is ZooKeeper's vocabulary: wire records, transactions, zxids, error codes and paths.
//
// Integers are big-endian and signed. A buffer or string is a 32-bit length and that many bytes, a
// vector is a 32-bit count and its items, and -1 in either place means null. Null is a nil slice here,
// and differs from empty.
//
// Encoders append to the caller's buffer. Decoders return slices of their input, so a decoded value
// lives only as long as the bytes it came from, and no count in the input can size an allocation.
package proto

import (
	"encoding/binary"
	"errors"
)

// ErrMalformed reports a record that is cut short or holds an impossible length.
var ErrMalformed = errors.New("malformed record")

// LengthBytes is the size of the length that precedes a frame, a buffer or a vector.
const LengthBytes = 4

// A Reader decodes values from a byte slice. After the first failure every value is zero and Err
// reports it, so a record is read whole and checked once.
type Reader struct {
	buf    []byte
	pos    int
	failed bool
}

// NewReader returns a Reader over buf.
func NewReader(buf []byte) Reader { return Reader{buf: buf} }

// Err returns ErrMalformed if any read failed.
func (r *Reader) Err() error {
	if r.failed {
		return ErrMalformed
	}
	return nil
}

// Fail marks the input as malformed.
func (r *Reader) Fail() { r.pos, r.failed = len(r.buf), true }

// Len returns the number of unread bytes.
func (r *Reader) Len() int { return len(r.buf) - r.pos }

// Rest returns the unread bytes without consuming them.
func (r *Reader) Rest() []byte { return r.buf[r.pos:] }

// Take reads n raw bytes.
func (r *Reader) Take(n int) []byte {
	if n < 0 || n > r.Len() {
		r.Fail()
		return nil
	}
	r.pos += n
	return r.buf[r.pos-n : r.pos : r.pos]
}

// Bool reads one byte; any value but zero is true.
func (r *Reader) Bool() bool {
	b := r.Take(1)
	return b != nil && b[0] != 0
}

// Int32 reads a 32-bit integer.
func (r *Reader) Int32() int32 {
	if r.Len() < 4 {
		r.Fail()
		return 0
	}
	r.pos += 4
	return int32(binary.BigEndian.Uint32(r.buf[r.pos-4:]))
}

// Int64 reads a 64-bit integer.
func (r *Reader) Int64() int64 {
	if r.Len() < 8 {
		r.Fail()
		return 0
	}
	r.pos += 8
	return int64(binary.BigEndian.Uint64(r.buf[r.pos-8:]))
}

// Bytes reads a buffer or a string. Null gives nil.
func (r *Reader) Bytes() []byte {
	n := r.Int32()
	if n == -1 || r.failed {
		return nil
	}
	return r.Take(int(n))
}

// Strings reads a vector of strings without decoding its items.
func (r *Reader) Strings() Strings {
	start := r.pos
	for n := r.Int32(); n > 0 && !r.failed; n-- {
		r.Bytes()
	}
	return r.since(start)
}

// since returns what was read from offset start on, or nil after a failure.
func (r *Reader) since(start int) []byte {
	if r.failed {
		return nil
	}
	return r.buf[start:r.pos:r.pos]
}

// Strings is an encoded vector of strings, count included.
type Strings []byte

// Len returns the number of items, or -1 for a null vector.
func (s Strings) Len() int {
	r := NewReader(s)
	return int(r.Int32())
}

// All yields each item.
func (s Strings) All(yield func([]byte) bool) {
	r := NewReader(s)
	for n := r.Int32(); n > 0; n-- {
		if item := r.Bytes(); r.failed || !yield(item) {
			return
		}
	}
}

// AppendBool appends one byte.
func AppendBool(dst []byte, v bool) []byte {
	if v {
		return append(dst, 1)
	}
	return append(dst, 0)
}

// AppendInt32 appends a 32-bit integer.
func AppendInt32[T ~int32](dst []byte, v T) []byte {
	return binary.BigEndian.AppendUint32(dst, uint32(v))
}

// AppendInt64 appends a 64-bit integer.
func AppendInt64[T ~int64](dst []byte, v T) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(v))
}

// AppendBytes appends a buffer or a string. Nil is encoded as null.
func AppendBytes(dst, v []byte) []byte {
	if v == nil {
		return AppendInt32(dst, int32(-1))
	}
	return append(AppendInt32(dst, int32(len(v))), v...)
}

// AppendString appends a string.
func AppendString(dst []byte, v string) []byte {
	return append(AppendInt32(dst, int32(len(v))), v...)
}

// AppendStrings appends a vector of strings.
func AppendStrings(dst []byte, items []string) []byte {
	dst = AppendInt32(dst, int32(len(items)))
	for _, item := range items {
		dst = AppendString(dst, item)
	}
	return dst
}

// BeginFrame appends room for a length and returns where it lies, for EndFrame.
func BeginFrame(dst []byte) (out []byte, start int) { return append(dst, 0, 0, 0, 0), len(dst) }

// EndFrame fills in the length of the frame that began at start and runs to the end of dst.
func EndFrame(dst []byte, start int) []byte {
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-LengthBytes))
	return dst
}

// FrameLength returns the length announced by the first LengthBytes of buf. It may be negative.
func FrameLength(buf []byte) int { return int(int32(binary.BigEndian.Uint32(buf))) }
