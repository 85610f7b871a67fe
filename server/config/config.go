// Package config turns what an operator gave ZooKeeper, a zoo.cfg and -D flags, into one checked Config.
//
// Those files were written for a server that ignores what it does not understand, so a line may have been dead for
// years. Three rules follow:
//   - Nothing is dropped in silence. A setting is applied, warned about, refused, or known to tune only ZooKeeper.
//   - A line that is dead in ZooKeeper never turns off a check or an fsync here, and never moves the data.
//   - A protection that ZooKeeper would give and Paddock cannot stops the start.
//
// The table in keys.go drives parsing, defaults, suggestions, the report and docs/configuration.md. Loading reads
// files; it creates nothing and looks up no names.
package config

import (
	"crypto"
	"slices"
	"time"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/store/zookeeper"
)

// Config is a server's settings, checked and with every default filled in.
type Config struct {
	DataDir, DataLogDir string
	AutocreateDataDir   bool

	// ClientAddress is host:port for net.Listen. An empty host is every address, and port 0 any free port.
	ClientAddress string
	// ServerID is myid. Its low byte is the top byte of the session ids that this server hands out.
	ServerID int64

	// Membership is nil for a standalone server. Otherwise it has a member with ServerID.
	Membership           *proto.Membership
	InitLimit, SyncLimit time.Duration
	FailoverTimeout      time.Duration // how long Paddock peers wait for a heartbeat
	QuorumListenOnAllIPs bool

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

	Import zookeeper.Rules // for reading what ZooKeeper has left in the directories

	FsyncWarningThreshold time.Duration

	// FourLetterWords is the whitelist. Ask WordEnabled.
	FourLetterWords []string

	// Warnings name what was accepted but may not do what its author meant.
	Warnings []string

	settings []*setting // what WriteReport shows
}

// WordEnabled reports whether the server answers a four-letter word. zkServer.sh needs srvr, so it is always on.
func (c *Config) WordEnabled(word string) bool {
	return word == "srvr" || slices.Contains(c.FourLetterWords, word) || slices.Contains(c.FourLetterWords, "*")
}

// Default returns the defaults, with the data in dataDir and clients on any free port of 127.0.0.1.
func Default(dataDir string) *Config {
	l := newLoader()
	for name, value := range map[string]string{"dataDir": dataDir, "clientPort": "0", "clientPortAddress": "127.0.0.1"} {
		l.add(argument(name, value))
	}
	c, err := l.finish()
	if err != nil {
		panic(err)
	}
	return c
}
