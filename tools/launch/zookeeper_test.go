//go:build interop

package launch_test

import (
	"testing"

	"github.com/paddock-zk/paddock/tools/launch"
)

func TestZooKeeperLifecycle(t *testing.T) { testLifecycle(t, launch.ZooKeeper("-Xmx256m"), 143) }
