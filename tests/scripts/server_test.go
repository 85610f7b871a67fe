package scripts

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/paddock-zk/paddock/tests/rig"
	"github.com/paddock-zk/paddock/tools/control"
)

func TestTheLifeOfAStandaloneServer(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	_, port, _ := strings.Cut(s.Addr, ":")
	found := "Client port found: " + port + ". Client address: 127.0.0.1. Client SSL: false.\n"
	s.zkServer("status").Expect(1, found+"Error contacting service.").Says("Using config: " + s.ConfigPath + "\n")
	s.zkServer("stop").Expect(0, "no zookeeper to stop (could not find file "+s.pidFile()+")\n")

	first := s.start()
	status := found + "Migration: closed (new sessions get random passwords)\n" +
		"Sessions that ZooKeeper could not resume: 0\nMode: standalone\n"
	s.zkServer("status").Expect(0, status)
	original := rig.ReadFile(t, s.ConfigPath)
	rig.WriteFile(t, s.ConfigPath, original+"syncLimit=never\n") // which has no bearing on where to ask
	s.zkServer("status").Expect(0, status)
	rig.WriteFile(t, s.ConfigPath, original)
	s.zkServer("start").Expect(1, fmt.Sprintf("already running as process %d.\n", first.Pid))
	s.zkCli("create /kept value").Expect(0)

	s.zkServer("restart").Expect(0, "Stopping zookeeper ... STOPPED\nStarting zookeeper ... STARTED\n")
	if second := rig.Adopt(t, s.pidFile()); second.Pid == first.Pid {
		t.Error("restart kept the process")
	}
	s.zkCli("get /kept").Expect(0, "value\n")
	s.stop()
	if left := glob(t, s.DataDir, "*.pid"); left != nil {
		t.Errorf("stop left %q", left)
	}
	logs := glob(t, s.home, "logs", "zookeeper-operator-server-*.out")
	if len(logs) != 1 || len(rig.Lines(rig.ReadFile(t, logs[0]), "msg=stopped")) != 2 {
		t.Errorf("expected one log of both runs in %q", logs)
	}
}

func TestAFailedStartSaysWhy(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	taken, err := net.Listen("tcp", s.Addr)
	rig.Must(t, err)
	defer taken.Close()
	s.zkServer("start").Expect(1, "FAILED TO START\n").Says("address already in use")

	s.addConfig("tickTime=soon")
	failed := s.zkServer("start").Expect(1, "FAILED TO START\n").Says("exit status 2", "tickTime=soon")
	if strings.Contains(failed.Stderr, "in use") {
		t.Errorf("the reason includes an earlier run's: %s", failed.Stderr)
	}
	s.zkServer("stop").Expect(0, "could not find file")
	s.zkServer("start-foreground").Expect(2).Says("tickTime=soon")

	s.Shell = s.With("ZOOPIDFILE=" + filepath.Join(s.ConfigPath, "pid"))
	s.zkServer("start").Expect(1, "FAILED TO WRITE PID\n").Says("not a directory")
	s.zkServer("start", "other.cfg").Expect(1).Says(filepath.Join(s.home, "other.cfg"), "no such file")
}

func TestABrokenConfigurationStopsARestartButNotAStop(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start()
	s.addConfig("tickTime=soon")
	s.zkServer("restart").Expect(1).Says("nothing was stopped", "tickTime=soon")
	if !s.answers() {
		t.Error("restart stopped the server")
	}
	s.stop()
}

func TestAStalePIDFileHarmsNoOtherProcess(t *testing.T) {
	t.Parallel()
	s, neighbour := newSite(t), newSite(t)
	sleeper := s.Background("sleep", "600")
	for _, pid := range []string{strconv.Itoa(sleeper.Process.Pid), strconv.Itoa(neighbour.start().Pid), "", "junk"} {
		rig.WriteFile(t, s.pidFile(), pid)
		s.zkServer("stop").Expect(0, "no zookeeper to stop", "not this server")
		rig.WriteFile(t, s.pidFile(), pid)
		s.start()
		s.stop()
	}
	neighbour.stop()
	rig.Must(t, sleeper.Process.Kill())
	if err := sleeper.Wait(); err == nil || err.Error() != "signal: killed" {
		t.Errorf("the bystander ended with %v", err)
	}
}

func TestAKilledServerStartsAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	rig.Must(t, s.start().Kill())
	rig.Eventually(t, "a start", func() bool { return s.zkServer("start").Code == 0 })
	rig.Adopt(t, s.pidFile())
	s.stop()
}

func TestStopFindsAServerWhoseConfigurationHasMoved(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start()
	rig.Must(t, os.Rename(s.ConfigPath, filepath.Join(s.home, "new.cfg")))
	s.Shell = s.With("ZOOCFG=new.cfg")
	s.stop()
}

// The job is not reaped until the test ends, so stop also meets a zombie.
func TestTheForegroundScriptBecomesTheServer(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	job := s.Background(script("zkServer.sh"), "start-foreground")
	rig.Eventually(t, "the server", s.answers)
	rig.WriteFile(t, s.pidFile(), fmt.Sprintln(job.Process.Pid))
	s.zkServer("start").Expect(1, "already running")
	s.stop()
	rig.Must(t, job.Wait())
}

func TestReadinessReachesSystemd(t *testing.T) {
	t.Parallel()
	awaitReady := func(s site) {
		dir, err := os.MkdirTemp("/tmp", "notify") //nolint:usetesting // The path of a socket must be short.
		rig.Must(t, err)
		defer os.RemoveAll(dir)
		socket, err := net.ListenPacket("unixgram", filepath.Join(dir, "socket"))
		rig.Must(t, err)
		defer socket.Close()
		s.With("NOTIFY_SOCKET="+socket.LocalAddr().String()).Background(script("zkServer.sh"), "start-foreground")
		rig.Must(t, socket.SetDeadline(time.Now().Add(rig.Patience)))
		message := make([]byte, 100)
		if n, _, err := socket.ReadFrom(message); err != nil || string(message[:n]) != "READY=1\n" {
			t.Fatalf("got %q, %v", message[:n], err)
		}
	}
	standalone := newSite(t)
	awaitReady(standalone)
	if _, err := standalone.Status(); err != nil {
		t.Errorf("ready, but: %v", err)
	}
	alone := newEnsemble(t)[0]
	if awaitReady(alone); !alone.answers() {
		t.Error("a member is ready, but does not answer")
	}
}

func TestEnvironmentFilesAndLinks(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	pidFile, logDir := filepath.Join(s.home, "run", "zk.pid"), filepath.Join(s.home, "other logs")
	rig.WriteFile(t, filepath.Join(s.home, "zookeeper-env.sh"),
		fmt.Sprintf("ZOOPIDFILE=%q\nZOO_LOG_DIR=%q\nZOO_LOG_FILE=zk.log\n", pidFile, logDir))
	rig.WriteFile(t, filepath.Join(s.home, "java.env"), `JVMFLAGS="-Xmx1g -Dzookeeper.extendedTypesEnabled=true $JVMFLAGS"`)
	s.Shell = rig.NewShell(t)
	rig.Must(t, os.Symlink(script("zkServer.sh"), filepath.Join(s.Dir, "first")))
	rig.Must(t, os.Symlink("first", filepath.Join(s.Dir, "zk")))
	rig.Must(t, os.Symlink(s.home, filepath.Join(s.Dir, "conf")))

	s.Run("./zk", "--config", "conf", "start").Expect(0, "STARTED")
	rig.Adopt(t, pidFile)
	s.zkCli("create -t 60000 /needs-the-flag").Expect(0)
	s.Run("bash", "zk", "status", "conf/zoo.cfg").Expect(0, "Mode: standalone")
	s.Run("./zk", "--config", s.home, "stop").Expect(0, "STOPPED")
	if log := rig.ReadFile(t, filepath.Join(logDir, "zk.log")); !strings.Contains(log, "msg=stopped") {
		t.Errorf("the log holds %q", log)
	}
}

func TestPrintCmdIsFitForAShell(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	rig.Must(t, os.Mkdir(filepath.Join(s.home, "logs"), 0o700))
	line := s.zkServer("print-cmd").Expect(0, control.MainClass, s.ConfigPath).Stdout
	job := s.Background("sh", "-c", "exec "+line)
	rig.Eventually(t, "the server", s.answers)
	rig.Must(t, job.Stop())
}

func TestTheBuildDateIsTrueAndClientsCanReadIt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start()
	program, err := os.Stat(script("zk-server"))
	rig.Must(t, err)
	stats, ok := zk.FLWSrvr([]string{s.Addr}, rig.Patience)
	if !ok || !stats[0].BuildTime.Equal(program.ModTime().Truncate(time.Minute)) {
		t.Errorf("built at %v, but go-zookeeper read %+v", program.ModTime(), stats[0])
	}
	s.zkServer("version").Expect(0, "Paddock, version "+stats[0].Version+", built on ")
	s.stop()
}

func TestWrongArgumentsFail(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, line := range []string{
		"zkServer.sh", "zkServer.sh begin", "zkServer.sh start a b", "zkServer.sh --config",
		"zkCleanup.sh", "zkCleanup.sh -n 2", "zkCleanup.sh -n many", "zkServer-initialize.sh --froce",
		"zookeeper-server-start.sh", "zookeeper-server-start.sh -daemon",
	} {
		words := strings.Fields(line)
		s.run(words[0], words[1:]...).Expect(1).Says("Usage: " + words[0])
	}
}
