package zookeeper

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash"
	"hash/adler32"
	"io"
	"io/fs"
	"math"

	"github.com/klauspost/compress/gzip"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
)

// A snapshot file, which may be compressed as a whole, is
//
//	"ZKSN" | version int32 | database id int64 | body | seal
//	from 3.6, optional   zxid int64 | digest version int32 | digest int64 | seal
//	from 3.9, optional   zxid int64 | seal
//
// A seal is the Adler-32 of all before it as an int64, and the path "/". The zxids are the last that had
// been applied when the writing ended.
const (
	snapshotMagic   = "ZKSN"
	gzipMagic       = "\x1f\x8b"
	fileVersion     = int32(2)
	fileHeaderBytes = 16
	likelyNodeBytes = 200

	sealBytes          = 8 + proto.LengthBytes + len(endOfNodes)
	digestTrailerBytes = 8 + 4 + 8 + sealBytes
	zxidTrailerBytes   = 8 + sealBytes
)

// errUnfinished is a snapshot that ZooKeeper is writing, or was when it died.
var errUnfinished = errors.New("it ends early")

// IsLog reports whether a file that begins with these bytes is a log of ZooKeeper's.
func IsLog(head []byte) bool { return bytes.HasPrefix(head, []byte(logMagic)) }

// IsSnapshot is IsLog for a snapshot.
func IsSnapshot(head []byte) bool {
	return bytes.HasPrefix(head, []byte(snapshotMagic)) || bytes.HasPrefix(head, []byte(gzipMagic)) ||
		bytes.HasPrefix(head, []byte(snappyMagic))
}

func appendFileHeader(dst []byte, magic string, databaseID int64) []byte {
	return proto.AppendInt64(proto.AppendInt32(append(dst, magic...), fileVersion), databaseID)
}

func appendSeal(dst []byte, sum hash.Hash32) []byte {
	return proto.AppendString(proto.AppendInt64(dst, int64(sum.Sum32())), endOfNodes)
}

// A trailer is what a snapshot says of the moment at which its writing ended. Zeros mean nothing is known.
type trailer struct {
	end        proto.Zxid
	digestZxid proto.Zxid
	digest     uint64
}

// readSnapshot fails with errUnfinished, disk.ErrCorrupt, or an error of the disk.
func readSnapshot(fsys disk.FS, path string, extendedTypes bool) (*Image, trailer, error) {
	f, err := fsys.Open(path)
	if err != nil {
		return nil, trailer{}, err
	}
	defer f.Close()
	size, err := f.Size()
	if err != nil {
		return nil, trailer{}, err
	}
	d, sum := &decoder{maxBytes: math.MaxInt32, likelyNodes: int(size / likelyNodeBytes)}, adler32.New()
	source, err := decompress(bufio.NewReaderSize(io.NewSectionReader(f, 0, math.MaxInt64), windowBytes))
	d.source, d.err = io.TeeReader(source, sum), err
	if header := d.take(fileHeaderBytes); !bytes.HasPrefix(header, []byte(snapshotMagic)) {
		d.malformed("it does not begin as a ZooKeeper snapshot does")
	}
	im := d.body(extendedTypes)
	if errors.Is(d.err, io.ErrUnexpectedEOF) && endsInSeal(f, size) {
		d.err = errors.New("a length leads beyond the end")
	}
	d.seal(sum)
	t := d.trailers(source, sum)

	switch _, ofDisk := errors.AsType[*fs.PathError](d.err); {
	case d.err == nil || ofDisk:
		return im, t, d.err
	case errors.Is(d.err, io.ErrUnexpectedEOF):
		return nil, t, fmt.Errorf("%s: %w", path, errUnfinished)
	}
	return nil, t, fmt.Errorf("%s, byte %d of its contents: %w: %w", path, d.offset, disk.ErrCorrupt, d.err)
}

func endsInSeal(f disk.File, size int64) bool {
	var end [sealBytes]byte
	_, err := f.ReadAt(end[:], max(size-int64(sealBytes), 0))
	return err == nil && allZero(end[:4]) && bytes.HasSuffix(end[:], proto.AppendString(nil, endOfNodes))
}

func decompress(file *bufio.Reader) (*bufio.Reader, error) {
	switch head, _ := file.Peek(len(snappyMagic)); { // a failure comes again with the next read
	case bytes.HasPrefix(head, []byte(gzipMagic)):
		r, err := gzip.NewReader(file)
		return bufio.NewReaderSize(r, windowBytes), err
	case len(head) > 0 && bytes.HasPrefix([]byte(snappyMagic), head):
		return bufio.NewReader(newSnappyReader(file)), nil
	}
	return file, nil
}

func (d *decoder) seal(sum hash.Hash32) {
	if want := appendSeal(nil, sum); !bytes.Equal(d.take(sealBytes), want) {
		d.malformed("the checksum is wrong")
	}
}

// trailers tells the two kinds apart by the length of what is left, since neither has a tag.
func (d *decoder) trailers(source *bufio.Reader, sum hash.Hash32) (t trailer) {
	if d.err != nil {
		return t
	}
	rest, err := source.Peek(digestTrailerBytes + zxidTrailerBytes + 1)
	if err == nil {
		d.malformed("there is more after its end")
	} else if !errors.Is(err, io.EOF) {
		d.err = err
	}
	left := len(rest)
	if left != 0 && left != zxidTrailerBytes {
		r := d.record(digestTrailerBytes - sealBytes)
		t.end = proto.Zxid(r.Int64())
		if r.Int32() == proto.ZooKeeperDigestVersion {
			t.digestZxid, t.digest = t.end, uint64(r.Int64())
		}
		d.seal(sum)
		left -= digestTrailerBytes
	}
	if left > 0 {
		r := d.record(zxidTrailerBytes - sealBytes)
		t.end = max(t.end, proto.Zxid(r.Int64()))
		d.seal(sum)
	}
	return t
}

// writeSnapshot leaves out the trailers, which a reader with other settings would refuse.
func writeSnapshot(w io.Writer, tree *engine.Tree) error {
	sum := adler32.New()
	contents := io.MultiReader(bytes.NewReader(appendFileHeader(nil, snapshotMagic, -1)), newBodyReader(tree))
	if _, err := io.Copy(io.MultiWriter(w, sum), contents); err != nil {
		return err
	}
	_, err := w.Write(appendSeal(nil, sum))
	return err
}
