// Package twin is a file system in memory that is as unkind as package disk allows a real one to
// be. Given the same seed and the same calls in the same order, it does the same things.
//
// Every call but Close is an operation. Operations are numbered from 1, and a test can cut the
// power or inject an error at any of them.
package twin

import (
	"errors"
	"io/fs"
	"math/rand/v2"
	"sync"
)

// ErrPowerOff is the result of every operation on a file system whose machine or process has died.
var ErrPowerOff = errors.New("the power is off")

// An FS is one process's view of a simulated disk. It implements disk.FS.
type FS struct {
	mu          sync.Mutex
	rand        *rand.Rand
	root        *node
	locked      map[*node]bool
	ops         int
	cutAt       int
	failures    map[int]error
	off         bool
	ignoreSyncs bool
	capacity    int64 // in bytes; 0 for no limit
}

// New returns an empty file system. Relative paths start at its root.
func New(seed uint64) *FS {
	return &FS{
		rand:     rand.New(rand.NewPCG(seed, 0)),
		root:     newDir(),
		locked:   map[*node]bool{},
		failures: map[int]error{},
	}
}

// Ops returns the number of operations so far.
func (t *FS) Ops() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.ops
}

// CutPowerAt makes operation n and all later ones fail with ErrPowerOff. Crash gives what is left.
func (t *FS) CutPowerAt(n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cutAt = n
}

// FailAt makes operation n alone fail with err, such as syscall.EIO or syscall.ENOSPC. A failed
// write stores part of its bytes. A failed file sync stores some sectors and forgets that the rest
// are unsynced, as Linux does.
func (t *FS) FailAt(n int, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failures[n] = err
}

// IgnoreSyncs makes syncs succeed and do nothing, so that a test can show that it depends on them.
func (t *FS) IgnoreSyncs() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ignoreSyncs = true
}

// SetCapacity makes writes fail with ENOSPC once files would hold more than this many bytes.
func (t *FS) SetCapacity(bytes int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.capacity = bytes
}

// Crash cuts the power and returns the file system after a reboot: all that was synced and a random
// part of the rest. As after Kill, t is dead.
func (t *FS) Crash() *FS {
	next := t.Kill()
	next.root.crash(next.rand, map[*node]bool{})
	return next
}

// Kill ends the process alone, and returns the file system as the next process finds it: unsynced
// changes are all there and still unsynced. It has the same capacity, no locks, no faults and no
// operations counted. t and its open files are dead, so goroutines left behind can do no harm.
func (t *FS) Kill() *FS {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.off = true
	next := New(t.rand.Uint64())
	next.root, next.capacity = t.root, t.capacity
	return next
}

// do runs one operation. If it is to fail, partly runs instead when there is one.
func (t *FS) do(op, name string, run func() error, partly func()) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.ops++
	t.off = t.off || t.cutAt > 0 && t.ops >= t.cutAt
	err := t.failures[t.ops]
	switch {
	case t.off:
		err = ErrPowerOff
	case err == nil:
		err = run()
	case partly != nil:
		partly()
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: name, Err: err}
	}
	return nil
}
