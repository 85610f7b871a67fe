package server

// A signal wakes one goroutine. Raising it never blocks, and many raisings may wake it once.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
