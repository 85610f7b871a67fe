// Package config turns what an operator gave ZooKeeper into one checked Config.
package config

import (
	"crypto"
	_ "crypto/sha1"
	"slices"
	"time"
)

// Config is a server's settings, checked and with every default filled in.
type Config struct {
	DataDir, DataLogDir string
	AutocreateDataDir   bool

	// ClientAddress is host:port for net.Listen. An empty host is every address, and port 0 any free port.
	ClientAddress string
	// ServerID is the top byte of the session ids that this server hands out.
	ServerID int64

	TickTime, MinSessionTimeout, MaxSessionTimeout time.Duration

	MaxClientCnxns, MaxCnxns int // per client address and in all; 0 is unlimited
	MaxBuffer                int // the largest request, in bytes

	ClientTCPKeepAlive, ExtendedTypes, EnforceQuota, SkipACL, ForceSync bool

	SuperDigests  []string // each is user:base64(hash(user:password))
	DigestEnabled bool
	DigestHash    crypto.Hash

	ContainerCheckInterval time.Duration
	ContainerMaxNeverUsed  time.Duration // 0 keeps a container that never had a child
	ContainerMaxPerMinute  int

	SnapRetainCount  int
	Purge            bool
	SnapshotLogBytes int64 // the least growth of the log between two snapshots

	FsyncWarningThreshold time.Duration

	// FourLetterWords is the whitelist. Ask WordEnabled.
	FourLetterWords []string

	// Warnings name what was accepted but may not do what its author meant.
	Warnings []string
}

// WordEnabled reports whether the server answers a four-letter word. zkServer.sh needs srvr, so it is always on.
func (c *Config) WordEnabled(word string) bool {
	return word == "srvr" || slices.Contains(c.FourLetterWords, word) || slices.Contains(c.FourLetterWords, "*")
}

// Default returns the defaults, with the data in dataDir and clients on any free port of 127.0.0.1.
func Default(dataDir string) *Config {
	return &Config{
		DataDir: dataDir, DataLogDir: dataDir, AutocreateDataDir: true, ClientAddress: "127.0.0.1:0", ServerID: 1,
		TickTime: 3 * time.Second, MinSessionTimeout: 6 * time.Second, MaxSessionTimeout: time.Minute,
		MaxClientCnxns: 60, MaxBuffer: 0xfffff, ForceSync: true, DigestEnabled: true, DigestHash: crypto.SHA1,
		ContainerCheckInterval: time.Minute, ContainerMaxPerMinute: 10000,
		SnapRetainCount: 3, Purge: true, SnapshotLogBytes: 64 << 20, FsyncWarningThreshold: time.Second,
		FourLetterWords: []string{"ruok", "srvr"},
	}
}
