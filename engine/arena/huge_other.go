//go:build !linux

package arena

func adviseHuge(Ref, int) {}
