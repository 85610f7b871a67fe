package zookeeper

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/adler32"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/proto"
)

// A log file is a header and records, and then the zeros that ZooKeeper writes ahead.
//
//	header   "ZKLG" | version int32 | database id int64
//	record   Adler-32 of the transaction int64 | the transaction behind its length | 0x42
const (
	logMagic        = "ZKLG"
	recordHeadBytes = 8 + proto.LengthBytes
	recordEnd       = 0x42
)

func appendRecord(dst []byte, txn proto.Txn) []byte {
	return append(proto.AppendBytes(proto.AppendInt64(dst, int64(adler32.Checksum(txn))), txn), recordEnd)
}

// A Record is a transaction, and perhaps the digest of the tree after it.
type Record struct {
	proto.Txn
	digest    uint64
	hasDigest bool
}

// A Log is a place in a log file, which ZooKeeper may be writing to.
type Log struct {
	Path   string
	Offset int64      // of the next record; 0 until the header has been read
	Last   proto.Zxid // of the record before it
	// Torn says that the last Read ended at an unfinished write, not at zeros or the file's end.
	Torn bool
}

// Read passes each further record to visit, whose bytes are valid during the call. ZooKeeper takes the first
// bytes that are no record for the file's end. Here they are damage if a record follows them. onDamage is
// then told, and returns nil to go on with that record.
func (l *Log) Read(fs disk.FS, visit func(Record) error, onDamage func(error) error) error {
	f, err := fs.Open(l.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	w := &window{file: f}
	w.refresh()
	following := l.Offset > 0 // then the zeros ahead have been searched before
	for {
		if err := l.readRun(w, visit); err != nil {
			return err
		}
		stop := l.Offset
		if l.Torn = false; following && allZero(head(w, stop)) {
			return w.err
		}
		next, blank := l.search(w, stop)
		if blank {
			return w.err
		}
		w.refresh()
		_, _, cause := l.parse(w, stop)
		switch {
		case w.err != nil:
			return w.err
		case cause == "": // it was being written
			continue
		case cause == cutShort && next == 0:
			l.Torn = true
			return nil
		}
		if err := onDamage(l.damage(cause)); err != nil || next == 0 {
			return err
		}
		l.Offset = next
	}
}

func (l *Log) damage(cause string) error {
	return fmt.Errorf("%s, byte %d, after zxid %v: %w: %s", l.Path, l.Offset, l.Last, disk.ErrCorrupt, cause)
}

func (l *Log) readRun(w *window, visit func(Record) error) error {
	for {
		r, size, cause := l.parse(w, l.Offset)
		if cause != "" {
			return nil
		}
		if r.Txn != nil {
			if err := visit(r); err != nil {
				return err
			}
			l.Last = r.Zxid()
		}
		l.Offset += size
	}
}

// cutShort is what an interrupted write leaves.
const cutShort = "a record is cut short or has a wrong length"

// parse reads the header or the record at an offset, or says why there is none.
func (l *Log) parse(w *window, offset int64) (r Record, size int64, cause string) {
	if offset == 0 {
		switch b := w.from(0, fileHeaderBytes); {
		case len(b) < fileHeaderBytes || allZero(b[:fileHeaderBytes]):
			return r, 0, cutShort
		case !bytes.HasPrefix(b, []byte(logMagic)):
			return r, 0, "it does not begin as a ZooKeeper log does"
		}
		return r, fileHeaderBytes, ""
	}
	b := w.from(offset, recordHeadBytes)
	if len(b) < recordHeadBytes {
		return r, 0, cutShort
	}
	length := int64(proto.FrameLength(b[8:]))
	size = recordHeadBytes + length + 1
	if length < proto.TxnHeaderBytes {
		return r, 0, cutShort
	}
	if b = w.from(offset, size); int64(len(b)) < size || b[size-1] != recordEnd {
		return r, 0, cutShort
	}
	data := b[recordHeadBytes : size-1]
	if binary.BigEndian.Uint64(b) != uint64(adler32.Checksum(data)) {
		return r, 0, "a record has a bad checksum"
	}
	txn, err := proto.TxnFromZooKeeper(data)
	if err != nil {
		return r, 0, err.Error()
	}
	r.Txn = txn
	r.digest, r.hasDigest = proto.ZooKeeperDigest(data, txn)
	return r, size, ""
}

// search returns the offset of the first record beyond stop, or 0, and whether all from stop on is zeros.
func (l *Log) search(w *window, stop int64) (next int64, blank bool) {
	const least = recordHeadBytes + proto.TxnHeaderBytes
	blank = true
	for at := stop; at < w.size && w.err == nil; {
		b := w.from(at, 1)
		if len(b) == 0 {
			break
		}
		zeros := len(b) - len(bytes.TrimLeft(b, "\x00"))
		if at += int64(zeros); zeros == len(b) {
			continue
		}
		blank = false
		// The first byte of a record that is not zero lies in the low half of its checksum.
		for start := max(at-7, stop+1); start <= at-4; start++ {
			if b := w.from(start, least); len(b) >= least && l.mayFollow(proto.Txn(b[recordHeadBytes:]).Zxid()) {
				if _, _, cause := l.parse(w, start); cause == "" {
					return start, false
				}
			}
		}
		at++
	}
	return 0, blank
}

// mayFollow spares the search from summing what is plainly no later record.
func (l *Log) mayFollow(zxid proto.Zxid) bool {
	return zxid > l.Last && (l.Last == 0 || zxid.Epoch()-l.Last.Epoch() < 1<<16)
}

func head(w *window, offset int64) []byte {
	b := w.from(offset, 1)
	return b[:min(len(b), recordHeadBytes)]
}

func allZero(b []byte) bool { return len(bytes.TrimLeft(b, "\x00")) == 0 }
