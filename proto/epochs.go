package proto

import (
	"encoding/binary"
	"math"
)

// MixedHistory marks data that came from ZooKeeper, which does not name its histories.
const MixedHistory uint64 = math.MaxUint64

// NewHistory makes the name of a history from random bytes. It is neither zero nor MixedHistory.
func NewHistory(random [8]byte) uint64 { return binary.BigEndian.Uint64(random[:])>>1 | 1 }

// Epochs are what a member of an ensemble has promised. They must outlive a crash.
type Epochs struct {
	Accepted Epoch  // the highest that a leader has proposed to it
	Current  Epoch  // that of the last leader whose history it took
	History  uint64 // an opaque id of the ensemble's history
}
