package zookeeper

import (
	"hash/crc32"
	"slices"
	"strings"
	"unicode"

	"github.com/paddock-zk/paddock/proto"
)

// ZooKeeper hashes a path in its JVM's default charset, which no file records. These are the last characters
// of UTF-8, Latin-1 and ASCII; Java puts a question mark for any beyond.
var charsets = [...]rune{unicode.MaxRune, unicode.MaxLatin1, unicode.MaxASCII}

func (im *Image) hasDigest(digest uint64) bool {
	digests := im.digests()
	return slices.Contains(digests[:], digest)
}

// digests returns the image's digest under each charset: the sum of a CRC-32 for each node that is not below /zookeeper.
func (im *Image) digests() (sums [len(charsets)]uint64) {
	var common uint64 // of the paths on which all charsets agree
	var buf []byte
	for n := range im.all {
		switch path := n.path; {
		case strings.HasPrefix(path, "/zookeeper/"):
		case path == rootPath:
			common += n.hash(&buf, "", unicode.MaxRune)
		case !strings.ContainsFunc(path, func(r rune) bool { return r > unicode.MaxASCII }):
			common += n.hash(&buf, path, unicode.MaxRune)
		default:
			for i, charset := range charsets {
				sums[i] += n.hash(&buf, path, charset)
			}
		}
	}
	for i := range sums {
		sums[i] += common
	}
	return sums
}

func (n *node) hash(buf *[]byte, path string, charset rune) uint64 {
	b := (*buf)[:0]
	if charset == unicode.MaxRune {
		b = append(b, path...)
	} else {
		for _, r := range path {
			if r > charset {
				r = '?'
			}
			b = append(b, byte(r))
		}
	}
	b = proto.AppendInt64(proto.AppendInt64(proto.AppendInt64(append(b, n.data...), n.czxid), n.mzxid), n.pzxid)
	b = proto.AppendInt64(proto.AppendInt64(b, n.ctime), n.mtime)
	*buf = proto.AppendInt64(proto.AppendInt32(proto.AppendInt32(proto.AppendInt32(b, n.version), n.creates), n.aversion), n.owner)
	return uint64(crc32.ChecksumIEEE(*buf))
}
