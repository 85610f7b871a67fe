package launch_test

import (
	"testing"

	"github.com/paddock-zk/paddock/tools/launch"
)

func TestPaddockLifecycle(t *testing.T) {
	binary, err := launch.BuildPaddock(t.TempDir())
	must(t, err)
	testLifecycle(t, launch.Paddock(binary), 0)
}
