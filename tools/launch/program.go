package launch

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
)

// A Program is a kind of server. It gives the command line for a zoo.cfg and some -D flags.
type Program func(configPath string, flags []string) []string

// Paddock is the zk-server at the given absolute path.
func Paddock(binary string) Program {
	return func(configPath string, flags []string) []string {
		return slices.Concat([]string{binary}, flags, []string{configPath})
	}
}

// ZooKeeperJar exists when Debian's zookeeper package is installed.
const ZooKeeperJar = "/usr/share/java/zookeeper.jar"

// ZooKeeper is the server in Debian's zookeeper package.
func ZooKeeper(jvmFlags ...string) Program {
	return func(configPath string, flags []string) []string {
		return slices.Concat([]string{"java"}, jvmFlags, flags, []string{
			"-cp", ZooKeeperJar + ":/usr/share/java/slf4j-simple.jar",
			"org.apache.zookeeper.server.quorum.QuorumPeerMain", configPath,
		})
	}
}

// BuildPaddock compiles zk-server into dir and returns its absolute path. The working directory must lie in
// Paddock's module. Linking takes seconds, so call it once, in TestMain.
func BuildPaddock(dir string) (string, error) {
	binary, err := filepath.Abs(filepath.Join(dir, "zk-server"))
	if err != nil {
		return "", err
	}
	build := exec.Command("go", "build", "-o", binary, "github.com/paddock-zk/paddock/cmd/zk-server")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build zk-server: %w\n%s", err, output)
	}
	return binary, nil
}
