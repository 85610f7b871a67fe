package replica

import (
	"errors"
	"io"
	"time"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/quorum"
	"github.com/paddock-zk/paddock/store"
	"github.com/paddock-zk/paddock/store/zookeeper"
)

// This is the part of the Node's Storage that sends and receives whole trees.

func (s *storage) BeginCopy(start proto.Zxid) {
	s.inOrder(func() (err error) {
		s.stageErr = nil
		s.stage, err = s.store.Stage(start)
		return err
	}, nil)
}

// staged queues a step of a copy. A bad copy is the leader's fault, and fails only its installation.
func (s *storage) staged(bytes int, step func() error, done func()) {
	s.queuedBytes += bytes
	s.inOrder(func() error {
		if s.stageErr == nil {
			if s.stageErr = step(); !errors.Is(s.stageErr, store.ErrBadCopy) {
				return s.stageErr
			}
		}
		return nil
	}, func() {
		s.queuedBytes -= bytes
		done()
	})
}

func (s *storage) WriteCopy(snapshot []byte, done func()) {
	s.staged(len(snapshot), func() error {
		_, err := s.stage.Write(snapshot)
		return err
	}, done)
}

func (s *storage) SaveImage(image quorum.Image, zxid proto.Zxid) {
	now := time.UnixMilli(s.r.now.WallMs)
	s.staged(0, func() error {
		tree, err := image.(*zookeeper.Image).Tree(zxid)
		if err != nil {
			return errors.Join(store.ErrBadCopy, err, s.stage.Abort())
		}
		defer tree.Close()
		return s.stage.SaveTree(tree, now)
	}, func() {})
}

func (s *storage) AppendCopy(batch proto.Batch, committed proto.Zxid, done func()) {
	s.staged(len(batch.Bytes), func() error { return s.stage.Append(batch, committed) }, done)
}

func (s *storage) AbortCopy() { s.staged(0, func() error { return s.stage.Abort() }, func() {}) }

func (s *storage) InstallCopy(epochs proto.Epochs, keepOld bool, done func(quorum.State, error)) {
	s.cancelSnapshot()
	s.installs++
	var recovered store.Recovered
	var failure error
	s.staged(0, func() (err error) {
		s.snapshotMu.Lock()
		defer s.snapshotMu.Unlock()
		recovered, err = s.stage.Install(epochs, keepOld)
		return err
	}, func() {})
	s.inOrder(func() error {
		failure = s.stageErr
		return nil
	}, func() {
		if s.installs--; failure != nil {
			done(quorum.State{}, failure)
			return
		}
		s.marked = 0
		done(s.r.adopt(recovered), nil)
	})
}

func (s *storage) OpenCopy(done func(quorum.Copy, error)) {
	s.openAside(done, func(c *outgoing) error {
		file, err := s.store.OpenCopy()
		if err == nil {
			c.start, c.source, c.release = file.Start, file, func() { file.Close() }
		}
		return err
	})
}

// Export builds a private tree, so that ZooKeeper gets an exact snapshot and writes go on meanwhile.
func (s *storage) Export(zxid proto.Zxid, done func(quorum.Copy, error)) {
	s.openAside(done, func(c *outgoing) error {
		tree, err := s.store.Rebuild(zxid)
		if err == nil {
			c.start, c.source, c.release = zxid, zookeeper.NewSnapReader(tree), tree.Close
		}
		return err
	})
}

func (s *storage) openAside(done func(quorum.Copy, error), open func(*outgoing) error) {
	c := &outgoing{workers: s.workers}
	var err error
	s.workers.Aside(func() { err = open(c) }, func() { done(c, err) })
}

// An outgoing is a quorum.Copy that is read by the workers.
type outgoing struct {
	workers         Workers
	start           proto.Zxid
	source          io.Reader
	release         func()
	buf             []byte
	reading, closed bool
}

func (c *outgoing) Start() proto.Zxid { return c.start }

func (c *outgoing) Next(size int, done func([]byte, error)) {
	if len(c.buf) != size {
		c.buf = make([]byte, size)
	}
	var n int
	var err error
	c.reading = true
	c.workers.Aside(func() {
		if n, err = io.ReadFull(c.source, c.buf); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			err = nil
		}
	}, func() {
		if c.reading = false; c.closed {
			c.Close()
		}
		done(c.buf[:n], err)
	})
}

func (c *outgoing) Close() {
	if c.closed = true; !c.reading {
		c.workers.Aside(c.release, nil)
	}
}
