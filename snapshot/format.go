// Package snapshot reads and writes the file that holds a fuzzy snapshot. The tree's sections are
// opaque here. Each is compressed and checksummed apart, so they load in parallel, and no more than
// a few are ever in memory.
//
// Numbers are big-endian, and every checksum is an xxhash64.
//
//	header    "PDKS", version u32, the directory's id u64, time in ms i64, checksum of those
//	section   stored length u64, checksum of the stored bytes, the stored bytes: one s2 block
//	...
//	end       section count u64, start zxid i64, end zxid i64,
//	          checksum of all the sections' lengths and checksums, checksum of those
//
// Later versions keep the header's shape, so that damage is not mistaken for a version. Nothing after
// the header depends on it, so a copy from another server needs only a new one.
package snapshot

import (
	"bytes"
	"encoding/binary"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/paddock-zk/paddock/proto"
)

const (
	magic            = "PDKS"
	version          = 1
	checksumBytes    = 8
	headerBytes      = 32
	sectionHeadBytes = 16
	endBytes         = 40

	// maxExpansion bounds a section's size by its stored size, so that a small file cannot ask for
	// much memory. s2 alone would let five bytes stand for 16 MiB.
	maxExpansion = 64
)

// Info describes a snapshot.
type Info struct {
	ID   uint64    // of the data directory
	Time time.Time // when it was begun
	// Replay begins above Start, and the tree is exact from End on.
	Start, End proto.Zxid
	Bytes      int64 // of the file
}

// seal appends the fields to a record, then its checksum.
func seal(record []byte, fields ...uint64) []byte {
	for _, field := range fields {
		record = binary.BigEndian.AppendUint64(record, field)
	}
	return binary.BigEndian.AppendUint64(record, xxhash.Sum64(record))
}

func isSealed(record []byte) bool {
	at := len(record) - checksumBytes
	return binary.BigEndian.Uint64(record[at:]) == xxhash.Sum64(record[:at])
}

// IsSnapshot reports whether a file that begins with these bytes is a snapshot.
func IsSnapshot(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }
