//go:build !linux

package disk

// Evict does nothing on this system.
func (OS) Evict(string) {}
