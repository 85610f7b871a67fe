package bench

import (
	"testing"

	"github.com/paddock-zk/paddock/tools/launch"
)

func TestAgainstPaddock(t *testing.T) {
	binary, err := launch.BuildPaddock(t.TempDir())
	must(t, err)
	testAgainst(t, launch.Paddock(binary))
}
