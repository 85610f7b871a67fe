//go:build !linux

package server

// CheckZooKeeperStopped cannot see other processes here. A ZooKeeper that runs on the same zoo.cfg holds the client port.
func CheckZooKeeperStopped(_, _ string) error { return nil }
