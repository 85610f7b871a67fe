package rig

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/server"
	"github.com/paddock-zk/paddock/server/config"
)

// DataDir is where an embedded server keeps its data.
const DataDir = "/data"

// An Embedded is a server inside the test's process.
type Embedded struct {
	Addr string
	// Done is closed when the server has ended.
	Done chan struct{}

	cancel context.CancelFunc
	result error
	log    journal
}

// Embed starts a server on fs, without waiting for its recovery. It ends with the test at the latest.
// A segmentBytes of 0 keeps the default.
func Embed(t *testing.T, fs disk.FS, cfg *config.Config, segmentBytes int64) *Embedded {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	e := &Embedded{Done: make(chan struct{}), cancel: cancel, log: journal{serving: make(chan struct{})}}
	logger := slog.New(slog.NewTextHandler(&e.log, nil))
	s, err := server.Listen(cfg, 2, logger)
	Must(t, err)
	e.Addr = s.Addr().String()
	opts := server.StoreOptions(cfg, logger)
	opts.SegmentBytes = segmentBytes
	go func() {
		defer close(e.Done)
		e.result = s.Serve(ctx, fs, opts)
	}()
	t.Cleanup(func() { _ = e.Stop() })
	return e
}

// WaitServing waits for the end of recovery. If the server ends instead, it returns the cause.
func (e *Embedded) WaitServing() error {
	select {
	case <-e.log.serving:
		return nil
	case <-e.Done:
		return e.result
	}
}

// Stop ends the server as SIGTERM would, and returns its error.
func (e *Embedded) Stop() error {
	e.cancel()
	<-e.Done
	return e.result
}

// Log returns all that the server has logged.
func (e *Embedded) Log() string {
	e.log.mu.Lock()
	defer e.log.mu.Unlock()
	return e.log.text.String()
}

type journal struct {
	serving chan struct{}

	mu   sync.Mutex
	text strings.Builder
}

func (j *journal) Write(line []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if strings.Contains(string(line), " msg=serving ") {
		close(j.serving)
	}
	return j.text.Write(line)
}
