package server

import (
	"log/slog"
	"sync"
	"time"
)

// workers are the goroutines that wait for the disk, so that the writer never does.
type workers struct {
	writer    *writer
	slowAbove time.Duration
	logger    *slog.Logger
	work      signal
	aside     sync.WaitGroup

	mu       sync.Mutex
	queued   []job
	stopping bool
}

type job struct {
	run  func() error
	then func()
}

func (w *workers) InOrder(run func() error, then func()) {
	w.mu.Lock()
	w.queued = append(w.queued, job{run, then})
	w.mu.Unlock()
	w.work.raise()
}

func (w *workers) Aside(run func(), then func()) {
	w.aside.Go(func() {
		run()
		w.writer.post(then)
	})
}

// stop makes runInOrder return once the queue is empty.
func (w *workers) stop() {
	w.mu.Lock()
	w.stopping = true
	w.mu.Unlock()
	w.work.raise()
}

// runInOrder returns when stopped, or at the first error, after which nothing is reported as done (D1).
func (w *workers) runInOrder() error {
	var jobs []job
	for stopping := false; !stopping; clear(jobs) {
		<-w.work
		w.mu.Lock()
		jobs, w.queued, stopping = w.queued, jobs[:0], w.stopping
		w.mu.Unlock()
		for _, j := range jobs {
			start := time.Now()
			if err := j.run(); err != nil {
				return err
			}
			if took := time.Since(start); took > w.slowAbove {
				w.logger.Warn("the disk was slow to sync, and every write waited for it", "took", took)
			}
			if j.then != nil {
				w.writer.enqueue(0, j.then)
				w.writer.Proceed()
			}
		}
	}
	return nil
}
