package server

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// Each message may appear logBurst times at once, and once per logInterval after that.
const (
	logBurst    = 20
	logInterval = time.Second
)

// rateLimited is a log handler for what clients can cause. Each message has its own allowance, so a
// flood of one kind hides no other, and the next line of a kind says how many were left out.
type rateLimited struct {
	slog.Handler
	mu         sync.Mutex
	allowances map[string]*allowance
}

type allowance struct {
	limiter    *rate.Limiter
	suppressed int
}

func newRateLimitedLogger(logger *slog.Logger) *slog.Logger {
	return slog.New(&rateLimited{Handler: logger.Handler(), allowances: map[string]*allowance{}})
}

func (h *rateLimited) Handle(ctx context.Context, record slog.Record) error {
	h.mu.Lock()
	a := h.allowances[record.Message]
	if a == nil {
		a = &allowance{limiter: rate.NewLimiter(rate.Every(logInterval), logBurst)}
		h.allowances[record.Message] = a
	}
	if !a.limiter.AllowN(record.Time, 1) {
		a.suppressed++
		h.mu.Unlock()
		return nil
	}
	if a.suppressed > 0 {
		record.AddAttrs(slog.Int("suppressed", a.suppressed))
		a.suppressed = 0
	}
	h.mu.Unlock()
	return h.Handler.Handle(ctx, record)
}
