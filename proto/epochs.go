package proto

// Epochs are what a member of an ensemble has promised. They must outlive a crash.
type Epochs struct {
	Accepted Epoch  // the highest that a leader has proposed to it
	Current  Epoch  // that of the last leader whose history it took
	History  uint64 // an opaque id of the ensemble's history
}
