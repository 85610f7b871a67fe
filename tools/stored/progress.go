package stored

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/paddock-zk/paddock/disk"
)

const (
	progressInterval = 500 * time.Millisecond
	clearLine        = "\r\x1b[K"
)

// A progress keeps one line of standard error up to date with the bytes that a tool has moved.
type progress struct {
	read, written atomic.Int64

	mu    sync.Mutex
	timer *time.Timer // nil unless it runs
	shown bool
}

func (p *progress) start() {
	p.mu.Lock()
	defer p.mu.Unlock()
	began := time.Now()
	p.timer = time.AfterFunc(progressInterval, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.timer == nil {
			return
		}
		line := fmt.Sprintf("%sRead %d MiB", clearLine, p.read.Load()>>20)
		if written := p.written.Load(); written > 0 {
			line += fmt.Sprintf(", wrote %d MiB", written>>20)
		}
		fmt.Fprintf(os.Stderr, "%s in %v", line, time.Since(began).Round(time.Second))
		p.shown = true
		p.timer.Reset(progressInterval)
	})
}

// interrupt writes a line of its own to standard error.
func (p *progress) interrupt(line []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clearLocked()
	return os.Stderr.Write(line)
}

func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clearLocked()
	p.timer = nil
}

func (p *progress) clearLocked() {
	if p.shown {
		fmt.Fprint(os.Stderr, clearLine)
		p.shown = false
	}
}

type meteredFS struct {
	disk.FS
	progress *progress
}

func (fs meteredFS) Open(name string) (disk.File, error)   { return fs.meter(fs.FS.Open(name)) }
func (fs meteredFS) Create(name string) (disk.File, error) { return fs.meter(fs.FS.Create(name)) }

func (fs meteredFS) meter(f disk.File, err error) (disk.File, error) {
	if err != nil {
		return nil, err
	}
	return meteredFile{f, fs.progress}, nil
}

type meteredFile struct {
	disk.File
	progress *progress
}

func (f meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	f.progress.read.Add(int64(n))
	return n, err
}

func (f meteredFile) WriteAt(p []byte, offset int64) (int, error) {
	n, err := f.File.WriteAt(p, offset)
	f.progress.written.Add(int64(n))
	return n, err
}
