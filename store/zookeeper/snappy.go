package zookeeper

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/paddock-zk/paddock/proto"
)

// snappy-java has a framing of its own: this magic, two int32 versions, and then blocks behind their lengths.
const (
	snappyMagic       = "\x82SNAPPY\x00"
	snappyHeaderBytes = len(snappyMagic) + 8
	// maxSnappyBlockBytes is far above the 32 KiB that it writes.
	maxSnappyBlockBytes = 4 << 20
)

type snappyReader struct {
	blocks      decoder
	buf, unread []byte
}

func newSnappyReader(r io.Reader) *snappyReader {
	s := &snappyReader{blocks: decoder{source: r, maxBytes: maxSnappyBlockBytes}}
	s.blocks.take(snappyHeaderBytes)
	return s
}

func (s *snappyReader) Read(p []byte) (int, error) {
	for len(s.unread) == 0 {
		before := s.blocks.offset
		block := s.blocks.field()
		if err := s.blocks.err; errors.Is(err, io.ErrUnexpectedEOF) && s.blocks.offset == before {
			return 0, io.EOF
		} else if err != nil {
			return 0, err
		}
		size, err := s2.DecodedLen(block)
		if err == nil && size > maxSnappyBlockBytes {
			err = s2.ErrTooLarge
		}
		if err == nil {
			s.buf, err = s2.Decode(slices.Grow(s.buf[:0], size), block)
		}
		if err != nil {
			return 0, fmt.Errorf("%w: %w", proto.ErrMalformed, err)
		}
		s.unread = s.buf
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}
