package proto

import "sync"

// maxPooledBytes keeps one huge reply from pinning its buffer for good.
const maxPooledBytes = 4 << 20

// A Buffer holds encoded records on their way somewhere. Buffers are pooled, so that an idle
// connection holds none and a busy one allocates none. A nil Buffer is empty.
type Buffer struct{ B []byte }

var buffers = sync.Pool{New: func() any { return new(Buffer) }}

// NewBuffer returns an empty Buffer.
func NewBuffer() *Buffer { return buffers.Get().(*Buffer) }

// Len returns the number of bytes held.
func (b *Buffer) Len() int {
	if b == nil {
		return 0
	}
	return len(b.B)
}

// Release gives the Buffer back. Nothing may use it or its bytes afterwards.
func (b *Buffer) Release() {
	if b != nil && cap(b.B) <= maxPooledBytes {
		b.B = b.B[:0]
		buffers.Put(b)
	}
}
