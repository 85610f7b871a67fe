// Package admin answers the commands that operators and their monitoring send.
package admin

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/server/replica"
	"github.com/paddock-zk/paddock/session"
)

// Status is what a serving server reports about itself.
type Status struct {
	session.Stats
	replica.Status
	Connections int
	Zxid        proto.Zxid
	Nodes       int64
	// Migrating and RandomPasswords are those of engine.Tree.Migration.
	Migrating       bool
	RandomPasswords int
}

// Words answers four-letter words, in ZooKeeper's formats.
type Words struct {
	// Version stands where ZooKeeper prints its own.
	Version string
	Enabled func(word string) bool
	// Status returns false while the server is not serving.
	Status func() (Status, bool)
}

// zooKeeperWords are all that ZooKeeper knows. Any other four bytes are taken for a frame length.
var zooKeeperWords = strings.Fields("conf cons crst dirs dump envi gtmk hash isro mntr ruok srst srvr stat stmk wchc wchp wchs")

// Answer returns the reply to a word, or false if it is not one.
func (w *Words) Answer(word string) (string, bool) {
	switch {
	case word == MigrationWord: // zkServer.sh needs it, so no whitelist turns it off
		return w.migration(), true
	case !slices.Contains(zooKeeperWords, word):
		return "", false
	case !w.Enabled(word):
		return word + " is not executed because it is not in the whitelist.\n", true
	case word == "ruok":
		return "imok", true
	case word == "srvr":
		return w.srvr(), true
	}
	return word + " is not implemented by this server.\n", true
}

const notServing = "This ZooKeeper instance is not currently serving requests\n"

// MigrationWord is Paddock's own. Its answer begins with what MigrationLine returns.
const MigrationWord = "migr"

// MigrationLine names the state of the migration flag.
func MigrationLine(on bool) string {
	if on {
		return "Migration: open (new sessions get ZooKeeper's passwords)\n"
	}
	return "Migration: closed (new sessions get random passwords)\n"
}

func (w *Words) migration() string {
	s, serving := w.Status()
	if !serving {
		return notServing
	}
	return fmt.Sprintf("%sSessions that ZooKeeper could not resume: %d\n", MigrationLine(s.Migrating), s.RandomPasswords)
}

func (w *Words) srvr() string {
	s, serving := w.Status()
	if !serving {
		return notServing
	}
	text := fmt.Sprintf("Zookeeper version: %s\nLatency min/avg/max: %d/%s/%d\nReceived: %d\nSent: %d\n"+
		"Connections: %d\nOutstanding: %d\nZxid: %v\nMode: %s\nNode count: %d\n",
		w.Version, s.MinLatency.Milliseconds(), averageMs(s.TotalLatency, s.Answered), s.MaxLatency.Milliseconds(),
		s.Received, s.Sent, s.Connections, s.Outstanding, s.Zxid, s.Mode,
		s.Nodes+1) // ZooKeeper counts the root twice
	if s.Mode == "leader" {
		text += fmt.Sprintf("Proposal sizes last/min/max: %d/%d/%d\n", s.Proposals.Last, s.Proposals.Min, s.Proposals.Max)
	}
	return text
}

// averageMs prints a mean as ZooKeeper does: up to four decimals, and at least one.
func averageMs(total time.Duration, count int64) string {
	mean := math.Round(total.Seconds()*1e7/float64(max(count, 1))) / 1e4
	text := strconv.FormatFloat(mean, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}
