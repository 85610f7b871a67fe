package subtree

// The most that is in flight at once: enough to fill a long link, and little for a server to hold.
const (
	windowCalls = 2048
	windowBytes = 4 << 20
)

// A window holds the second halves of pipelined requests, each of which waits for its reply and acts on it.
type window struct {
	steps []step
	bytes int
}

type step struct {
	bytes  int
	finish func() error
}

// add takes a request that moves about so many bytes, and finishes older ones until there is room for the next.
func (w *window) add(bytes int, finish func() error) error {
	w.steps, w.bytes = append(w.steps, step{bytes, finish}), w.bytes+bytes
	if len(w.steps) < windowCalls && w.bytes < windowBytes {
		return nil
	}
	return w.shrink(windowCalls/2, windowBytes/2) // by half, so that requests leave in batches
}

func (w *window) drain() error { return w.shrink(0, 0) }

func (w *window) shrink(calls, bytes int) error {
	for len(w.steps) > calls || w.bytes > bytes {
		oldest := w.steps[0]
		w.steps[0], w.steps, w.bytes = step{}, w.steps[1:], w.bytes-oldest.bytes
		if err := oldest.finish(); err != nil {
			return err
		}
	}
	return nil
}
