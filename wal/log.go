// Package wal makes transactions durable in zxid order. One entry holds a whole group of them, and
// one fdatasync covers all that was appended before it.
//
// tidwall/wal frames the entries and rotates the segments. It has no checksums, repairs nothing and
// syncs no directory, so those are done here, as is all reading.
//
// Invariants:
//   - W1: a transaction is durable once a later Sync has returned nil.
//   - W2: a failed write or sync is final. The kernel may have dropped the pages, so a retry proves nothing.
//   - W3: a segment is synced, and holds no padding, before the next one exists.
//   - W4: an entry names the last index that was durable when it was written. That tells damage to
//     synced data, which stops recovery, from a torn tail, which is cut.
//
// Lock order: Log.cutMu, Log.mu, History.mu, Log.tipMu. Readers never take Log.mu, which is held
// across syncs.
//
// The package has no goroutine and no clock.
package wal

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/proto"
)

var (
	// ErrFailed wraps the error that ended a log. Every later call returns it too.
	ErrFailed = errors.New("the transaction log has failed")
	// ErrClosed is the result of using a log after Close.
	ErrClosed = errors.New("the transaction log is closed")
)

const (
	// Zeros are written this far ahead of the log's end, so that most syncs change no metadata.
	// Groups of an eighth of this size would pay as much for the zeros as they save.
	fillBytes = 256 << 10
	// tidwall/wal remembers every segment that it made, so it is reopened after this many.
	segmentsPerAppender = 1024
)

var zeros [fillBytes]byte

// A Log is the writing end of a log. It is safe for concurrent use, but calls wait for each other,
// except where they say otherwise.
type Log struct {
	dir     Dir
	opts    Options
	history *History

	durable  atomic.Int64 // the last zxid synced
	appended atomic.Int64 // bytes since Open

	cutMu sync.RWMutex // shared by readers; only Cut changes what has been written

	tipMu sync.Mutex
	tip   tip

	mu              sync.Mutex
	err             error
	appender        appender
	segments        int       // entered since Open or Cut
	newest          uint64    // the first index of the newest segment
	file            disk.File // a second descriptor of that segment, to fill and sync
	end, filled     int64     // offsets in file
	written, synced uint64    // indexes; synced <= written
	unvouched       bool      // no entry or closed segment shows that the last group was synced
	last, committed proto.Zxid
	entry           []byte // reused; never shorter than a header
}

// Append writes batches as one entry, and records that all through committed is committed. They
// must continue the log. It keeps none of their bytes.
func (l *Log) Append(batches []proto.Batch, committed proto.Zxid) error {
	return l.do(func() error { return l.appendLocked(batches, committed) })
}

// Sync makes all that was appended durable.
func (l *Log) Sync() error { return l.do(l.syncUnlessOffLocked) }

// ForceSync is Sync, even under NoSync.
func (l *Log) ForceSync() error { return l.do(l.syncLocked) }

// Mark syncs, then appends and syncs a marker that vouches for the last group and records
// committed. It writes nothing if the marker would say nothing new. Call it when idle.
func (l *Log) Mark(committed proto.Zxid) error {
	return l.do(func() error { return l.markLocked(committed, l.syncUnlessOffLocked) })
}

// SyncThrough makes the log durable through zxid, even under NoSync. If it is already, SyncThrough
// waits for no other call.
func (l *Log) SyncThrough(zxid proto.Zxid) error {
	if zxid <= proto.Zxid(l.durable.Load()) {
		return nil
	}
	if err := l.ForceSync(); err != nil {
		return err
	}
	if durable := proto.Zxid(l.durable.Load()); durable < zxid {
		return fmt.Errorf("the log ends at zxid %v, short of %v", durable, zxid)
	}
	return nil
}

// AppendedBytes returns how much the log has grown since Open. It waits for no other call.
func (l *Log) AppendedBytes() int64 { return l.appended.Load() }

// History returns the log's closed segments.
func (l *Log) History() *History { return l.history }

// Close syncs the log, even under NoSync, vouches for its last group and releases its files.
// A failed log returns its failure. Closing again does nothing.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if errors.Is(l.err, ErrClosed) {
		return nil
	}
	err := l.err
	if err == nil {
		err = l.markLocked(l.committed, l.syncLocked)
	}
	l.err = ErrClosed
	return errors.Join(err, l.closeFiles())
}

// do runs a step unless the log has ended, and ends the log if the step fails (W2).
func (l *Log) do(step func() error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.doLocked(step)
}

func (l *Log) doLocked(step func() error) error {
	if l.err == nil {
		if err := step(); err != nil {
			l.err = fmt.Errorf("%w, and is durable through zxid %v: %w", ErrFailed, proto.Zxid(l.durable.Load()), err)
		}
	}
	return l.err
}

func (l *Log) appendLocked(batches []proto.Batch, committed proto.Zxid) error {
	l.entry = l.entry[:headerBytes]
	for _, batch := range batches {
		l.entry = append(l.entry, batch.Bytes...)
	}
	// Check what recovery will check, so that nothing is acknowledged that cannot be read back.
	group, err := proto.ParseBatch(l.entry[headerBytes:])
	if err != nil {
		return err
	}
	if !group.Empty() && !group.First.Follows(l.last) {
		return fmt.Errorf("%w: zxid %v cannot follow %v", proto.ErrMalformed, group.First, l.last)
	}
	prev := l.last
	l.last = max(prev, group.Last)
	l.committed = max(l.committed, min(committed, l.last))
	l.unvouched = !group.Empty() || l.unvouched && l.synced < l.written
	h := header{l.dir.ID, l.written + 1, l.synced, prev, l.committed, xxhash.Sum64(group.Bytes)}
	h.put(l.entry)
	if err := l.appender.Write(h.index, l.entry); err != nil {
		return err
	}
	size := frameBytes(l.entry)
	l.written, l.end = h.index, l.end+size
	l.appended.Add(size)
	l.publishTipLocked()
	if l.end >= l.opts.SegmentBytes {
		return l.enterSegment()
	}
	if l.end > l.filled && size < fillBytes/8 && !l.opts.NoSync {
		l.filled = min(l.end+fillBytes, l.opts.SegmentBytes) // W3: entries will overwrite it all
		_, err = l.file.WriteAt(zeros[:l.filled-l.end], l.end)
	}
	return err
}

func (l *Log) markLocked(committed proto.Zxid, sync func() error) error {
	if err := sync(); err != nil {
		return err
	}
	canVouch := l.unvouched && l.synced == l.written
	if !canVouch && min(committed, l.last) <= l.committed {
		return nil
	}
	if err := l.appendLocked(nil, committed); err != nil {
		return err
	}
	return sync()
}

func (l *Log) syncUnlessOffLocked() error {
	if l.opts.NoSync {
		return nil
	}
	return l.syncLocked()
}

func (l *Log) syncLocked() error {
	if l.synced == l.written {
		return nil
	}
	if err := l.file.Sync(); err != nil {
		return err
	}
	l.synced = l.written
	l.durable.Store(int64(l.last))
	return nil
}

// enterSegment moves on to the empty segment that was just created after a synced one.
func (l *Log) enterSegment() error {
	fs, index := l.dir.FS, l.written+1
	if err := fs.SyncDir(l.dir.Path); err != nil {
		return err
	}
	l.synced, l.unvouched, l.end, l.filled = l.written, false, 0, 0
	l.durable.Store(int64(l.last))

	// The record may lag behind the segments but never lead them, so it needs no sync of its own.
	err := l.recordNewest(index)
	if err != nil {
		return err
	}
	l.publishTipLocked()

	if l.segments%segmentsPerAppender == 0 {
		if err := l.closeFiles(); err != nil {
			return err
		}
		appender, err := openAppender(l.dir, index, l.opts.SegmentBytes)
		if err != nil {
			return err
		}
		l.appender = appender
	} else {
		l.file.Close()
	}
	l.segments++
	l.file, err = fs.Edit(l.dir.segmentPath(index))
	return err
}

func (l *Log) recordNewest(index uint64) (err error) {
	if l.newest == 0 {
		err = disk.Touch(l.dir.FS, l.dir.path(newestPrefix, index))
	} else if l.newest != index {
		err = l.dir.FS.Rename(l.dir.path(newestPrefix, l.newest), l.dir.path(newestPrefix, index))
	}
	l.newest = index
	return err
}

func (l *Log) closeFiles() (err error) {
	if l.appender != nil {
		err = l.appender.Close()
	}
	if l.file != nil {
		err = errors.Join(err, l.file.Close())
	}
	l.appender, l.file = nil, nil
	return err
}
