package scripts

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/tests/rig"
	"github.com/paddock-zk/paddock/tools/control"
)

// The stop script picks processes by their command lines, so it runs only where it can see no others. All in the
// namespace ends with the shell.
func TestKafkasScripts(t *testing.T) {
	t.Parallel()
	private := strings.Fields("unshare --user --map-root-user --pid --fork --kill-child --mount-proc")
	if output, err := exec.Command(private[0], append(private[1:], "true")...).CombinedOutput(); err != nil {
		t.Skipf("no private PID namespace: %v: %s", err, output)
	}
	s, foreign := newSite(t), newSite(t)
	s.Shell = s.With("BIN="+bin, "CLASS="+control.MainClass, "LOG_DIR=logs", "FOREIGN="+foreign.ConfigPath)
	rig.WriteFile(t, s.Dir+"/zookeeper.properties", rig.ReadFile(t, s.ConfigPath))
	s.Stdin = `
		set -eu
		status() { "$BIN/zkServer.sh" status "$1" 2>/dev/null | tail -1; }
		await() { for _ in {1..3000}; do [[ $(status "$1") == Mode* ]] && return; sleep 0.01; done; exit 9; }
		mine=./zookeeper.properties

		# Another installation, and what looks like ZooKeeper.
		cp "$BIN/zk-server" .
		"$PWD/zk-server" $CLASS "$FOREIGN" 2>/dev/null &
		(exec -a "java -cp zookeeper.jar $CLASS zoo.cfg" sleep 600) & java=$!
		await "$FOREIGN"
		"$BIN/zookeeper-server-stop.sh" || echo "exit $?"

		"$BIN/zookeeper-server-start.sh" -daemon zookeeper.properties
		status $mine
		cat /proc/[0-9]*/cmdline | tr '\0' ' ' | grep -c "zk-server $CLASS $PWD/zookeeper.properties"
		"$BIN/zookeeper-server-start.sh" -daemon zookeeper.properties || echo "exit $?"
		"$BIN/zookeeper-server-stop.sh"
		status $mine
		grep -c msg=stopped logs/zookeeper.out

		"$BIN/zookeeper-server-start.sh" zookeeper.properties 2>/dev/null & server=$!
		await $mine
		SIGNAL=KILL "$BIN/zookeeper-server-stop.sh"
		wait $server || echo "exit $?"

		status "$FOREIGN"
		kill -KILL $java
		wait $java || echo "exit $?"`
	s.Run(append(private, "bash")...).Says("address already in use").Expect(0, `No zookeeper server to stop
exit 1
Mode: standalone
1
exit 1
Error contacting service. It is probably not running.
1
exit 137
Mode: standalone
exit 137
`)
}
