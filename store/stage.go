package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/snapshot"
	"github.com/paddock-zk/paddock/wal"
)

var (
	// ErrBadCopy means that what was staged is damaged or incomplete. The store is unharmed.
	ErrBadCopy = errors.New("the copy from the leader is unusable")

	errStageEnded = errors.New("the stage has been installed or discarded")
)

// A Stage is a new generation, built beside the current one from a leader's copy (D5). Its methods
// are ordered like Store.Stage. Any error discards it, and later calls repeat that error.
type Stage struct {
	store *Store
	next  *generation
	start proto.Zxid
	file  snapshot.Writer // File is nil until the snapshot's first byte, and once it is closed
	err   error
}

// Stage begins a generation whose log continues after start. It discards any unfinished one.
func (s *Store) Stage(start proto.Zxid) (*Stage, error) {
	current := s.current.Load()
	// This refuses a store that was closed, or left in doubt by a failed Install.
	if err := current.log.Sync(); err != nil {
		return nil, err
	}
	if err := s.abortStage(); err != nil {
		return nil, err
	}
	g := &Stage{store: s, next: s.newGeneration(current.manifest), start: start}
	s.stage = g
	if err := g.do(g.begin); err != nil {
		return nil, err
	}
	return g, nil
}

func (s *Store) abortStage() error {
	if s.stage == nil {
		return nil
	}
	return s.stage.Abort()
}

func (g *Stage) begin() error {
	if g.start < 0 {
		return fmt.Errorf("%w: it starts at zxid %v", ErrBadCopy, g.start)
	}
	s, m := g.store, &g.next.manifest
	// An Abort that failed may have left the current generation condemned.
	if err := s.tidy(m.generation); err != nil {
		return err
	}
	for _, h := range s.opts.halves() {
		names, err := s.fs.List(h.home())
		if err != nil {
			return err
		}
		m.generation = max(m.generation, nextNumber(names))
	}
	if err := s.condemn(m.generation); err != nil {
		return err
	}
	if err := g.next.makeFolders(); err != nil {
		return err
	}
	if err := wal.Create(g.next.walDir(), g.start); err != nil {
		return err
	}
	contents, err := wal.Scan(g.next.walDir())
	if err != nil {
		return err
	}
	return g.next.openLog(contents)
}

// do runs a step unless the stage has ended, and discards the stage if the step fails.
func (g *Stage) do(step func() error) error {
	if g.err != nil {
		return g.err
	}
	err := step()
	if err == nil {
		return nil
	}
	// Nothing but the leader's bytes has been in these files, so the fault is taken to be theirs.
	for _, bad := range []error{disk.ErrCorrupt, disk.ErrVersion, proto.ErrMalformed, wal.ErrPurged} {
		if errors.Is(err, bad) {
			err = fmt.Errorf("%w: %w", ErrBadCopy, err)
			break
		}
	}
	g.err = errors.Join(err, g.Abort())
	return g.err
}

// Write takes the next bytes of a Copy.
func (g *Stage) Write(p []byte) (n int, err error) {
	err = g.do(func() (err error) {
		if len(p) > 0 && g.file.File == nil {
			err = g.createSnapshot()
		}
		if err == nil {
			n, err = g.file.Write(p)
		}
		return err
	})
	return n, err
}

func (g *Stage) createSnapshot() (err error) {
	g.file.File, err = g.next.fs.Create(g.next.tempSnapshotPath())
	return err
}

// SaveTree stands in for Write. tree must be at the stage's start, and not change meanwhile.
func (g *Stage) SaveTree(tree *engine.Tree, now time.Time) error {
	return g.do(func() error {
		if g.file.File != nil || tree.Zxid() != g.start {
			return fmt.Errorf("a stage that starts at zxid %v takes one snapshot, of a tree at that zxid; this is at %v",
				g.start, tree.Zxid())
		}
		if err := g.createSnapshot(); err != nil {
			return err
		}
		capture := tree.Capture()
		defer capture.Close()
		_, err := snapshot.Write(context.Background(), g.file.File, g.next.manifest.id, now, capture)
		return err
	})
}

// Append continues the stage's log, and records that all through committed is committed.
func (g *Stage) Append(batch proto.Batch, committed proto.Zxid) error {
	return g.do(func() error { return g.next.log.Append([]proto.Batch{batch}, committed) })
}

// Abort discards the stage. It does nothing to one that has ended.
func (g *Stage) Abort() error {
	if g.err != nil {
		return nil
	}
	g.err, g.store.stage = errStageEnded, nil
	if g.file.File != nil {
		g.file.File.Close()
	}
	_ = g.next.closeLog() // Its fate no longer matters.
	return g.store.tidy(g.store.current.Load().manifest.generation)
}
