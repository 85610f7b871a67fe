package launch

import "slices"

// ZooKeeperShell is the command line of zkCli in Debian's zookeeper package, with its log turned off.
func ZooKeeperShell(jvmFlags ...string) []string {
	return slices.Concat([]string{"java"}, jvmFlags, []string{
		"-cp", ZooKeeperJar + ":/usr/share/java/slf4j-nop.jar:/usr/share/java/commons-cli.jar",
		"org.apache.zookeeper.ZooKeeperMain",
	})
}
