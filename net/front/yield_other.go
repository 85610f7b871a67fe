//go:build !linux

package front

func yieldCore() {}
