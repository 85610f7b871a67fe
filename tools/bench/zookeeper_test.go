//go:build interop

package bench

import (
	"testing"

	"github.com/paddock-zk/paddock/tools/launch"
)

// Every check must pass on ZooKeeper itself, or it demands more than ZooKeeper guarantees.
func TestAgainstZooKeeper(t *testing.T) { testAgainst(t, launch.ZooKeeper("-Xmx512m")) }
