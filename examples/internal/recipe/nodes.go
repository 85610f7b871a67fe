package recipe

import (
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/go-zookeeper/zk"
)

// Open lets every client do anything. Replace it on a cluster that others can reach.
var Open = zk.WorldACL(zk.PermAll)

// MakePaths creates those of the given nodes and their parents that are missing.
func (s *Session) MakePaths(paths ...string) error {
	for _, p := range paths {
		_, err := s.Create(p, nil, zk.FlagPersistent, Open)
		if errors.Is(err, zk.ErrNoNode) {
			err = s.MakePaths(path.Dir(p), p)
		}
		if Except(err, zk.ErrNodeExists) != nil {
			return fmt.Errorf("create %q: %w", p, err)
		}
	}
	return nil
}

// Except returns err, unless it is the harmless one.
func Except(err, harmless error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}

// Await waits for a watch to fire, or returns the reason why ctx ended.
func Await(ctx context.Context, watch <-chan zk.Event) error {
	select {
	case <-watch:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// Sleep waits, or returns the reason why ctx ended.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
