package wal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/cespare/xxhash/v2"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/proto"
)

// A segment is a run of entries, each behind its length as a uvarint, which is tidwall/wal's
// framing. An entry is a header and a body. Numbers are big-endian.
//
//	 0  "PDKL"
//	 4  format version
//	 8  the log's id
//	16  index
//	24  the last index that was durable when this entry was written
//	32  the zxid that precedes the body
//	40  the last zxid known to be committed, never beyond this entry
//	48  xxhash64 of the body
//	56  xxhash64 of bytes 0-55
//	64  the body: the bytes of a proto.Batch. A marker has none
//
// The header has a checksum of its own so that it can be trusted without its body: to look up a
// zxid, and as a witness when the body is torn.
const (
	magic       = "PDKL"
	version     = 1
	idAt        = 8
	headerSumAt = 56
	headerBytes = 64
)

// errBadEntry marks bytes that a torn write could have left. Whether one did depends on where they are.
var errBadEntry = errors.New("bad checksum or length")

type header struct {
	id, index, durable uint64
	prev, committed    proto.Zxid
	bodySum            uint64
}

// put writes the header over the start of entry.
func (h *header) put(entry []byte) {
	b := binary.BigEndian.AppendUint32(append(entry[:0], magic...), version)
	for _, field := range [...]uint64{h.id, h.index, h.durable, uint64(h.prev), uint64(h.committed), h.bodySum} {
		b = binary.BigEndian.AppendUint64(b, field)
	}
	binary.BigEndian.PutUint64(entry[headerSumAt:], xxhash.Sum64(b))
}

// parseHeader reads the header that b starts with, which must belong to the log with this id.
func parseHeader(b []byte, id uint64) (header, error) {
	field := func(at int) uint64 { return binary.BigEndian.Uint64(b[at:]) }
	if len(b) < headerBytes || !bytes.HasPrefix(b, []byte(magic)) || field(headerSumAt) != xxhash.Sum64(b[:headerSumAt]) {
		return header{}, errBadEntry
	}
	if v := binary.BigEndian.Uint32(b[len(magic):]); v != version {
		return header{}, fmt.Errorf("%w %d; run the release of Paddock that wrote it", disk.ErrVersion, v)
	}
	if field(idAt) != id {
		return header{}, fmt.Errorf("%w; put this server's own file back", disk.ErrForeign)
	}
	return header{id, field(16), field(24), proto.Zxid(field(32)), proto.Zxid(field(40)), field(48)}, nil
}

// parseFrame reads the length and header that b starts with. The body is b[bodyAt:end] if b is that long.
func parseFrame(b []byte, id uint64) (h header, bodyAt int, end uint64, err error) {
	length, n := binary.Uvarint(b)
	if n <= 0 || length < headerBytes || length > 1<<62 {
		return header{}, 0, 0, errBadEntry
	}
	h, err = parseHeader(b[n:], id)
	return h, n + headerBytes, uint64(n) + length, err
}

func appendFrame(dst, entry []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(entry))), entry...)
}

func frameBytes(entry []byte) int64 {
	var length [binary.MaxVarintLen64]byte
	return int64(binary.PutUvarint(length[:], uint64(len(entry))) + len(entry))
}
