//go:build interop

package install

import (
	"debug/elf"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/tests/rig"
)

const version, announced = "9.8.7-rc6", "3.9.5-paddock-9.8.7-rc6, built on 09/09/2001 01:46 UTC"

// developer returns a shell that can build.
func developer(t *testing.T) rig.Shell {
	shell := rig.NewShell(t)
	shell.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "MAKE") })
	return shell
}

var distOnce sync.Once

// dist returns the path of one of the files that make dist builds for this machine.
func dist(t *testing.T, name string) string {
	dir := filepath.Join(scratch, "dist")
	distOnce.Do(func() {
		developer(t).With("SOURCE_DATE_EPOCH=1000000000").Run("make", "-C", inCheckout("."), "dist",
			"PLATFORMS=linux/"+runtime.GOARCH, "VERSION="+version, "DIST="+dir).Expect(0)
	})
	return filepath.Join(dir, name)
}

// localize writes a shipped configuration to another path, with a free port and a new data directory.
func localize(t *testing.T, from, to string) (addr, dataDir string) {
	m := freeMembers(t, 1)[0]
	host, port, _ := strings.Cut(m.Addr, ":")
	text := regexp.MustCompile(`(?m)^(dataDir|clientPort|clientPortAddress)=.*`).ReplaceAllString(rig.ReadFile(t, from), "")
	rig.WriteFile(t, to, text+"dataDir="+m.DataDir+"\nclientPort="+port+"\nclientPortAddress="+host+"\n")
	return m.Addr, m.DataDir
}

// followTutorial uses an installation with no arguments or variables to say where anything is.
func followTutorial(t *testing.T, home, sample string) (srvr string) {
	shell, zkServer := rig.NewShell(t), home+"/bin/zkServer.sh"
	addr, dataDir := localize(t, home+"/conf/"+sample, home+"/conf/zoo.cfg")
	shell.Run(zkServer, "start").Expect(0, "STARTED")
	rig.Adopt(t, dataDir+"/zookeeper_server.pid")
	expectService(t, addr, addr)
	shell.Run(home+"/bin/zkCli.sh", "-server", addr, "ls", "/").Expect(0, "installed-")
	srvr = must(client.Word(addr, "srvr", rig.Patience))
	shell.Run(zkServer, "stop").Expect(0, "STOPPED")
	if logs := must(filepath.Glob(home + "/logs/*.out")); len(logs) != 1 {
		t.Errorf("the logs are %q", logs)
	}
	return srvr
}

func TestTheTarball(t *testing.T) {
	shell := rig.NewShell(t)
	shell.Run("tar", "-xzf", dist(t, "paddock-"+version+"-linux-"+runtime.GOARCH+".tar.gz")).Expect(0)
	home := filepath.Join(shell.Dir, "paddock-"+version)
	shell.Run(home+"/bin/zkServer.sh", "start").Expect(1).Says("copy zoo_sample.cfg")
	shell.Run(home+"/bin/zkServer.sh", "version").Expect(0, announced)
	if srvr := followTutorial(t, home, "zoo_sample.cfg"); !strings.Contains(srvr, announced) {
		t.Error(srvr)
	}
	for _, command := range must(os.ReadDir(inCheckout("cmd"))) {
		path := filepath.Join(home, "bin", command.Name())
		if command.Name() != "zk-ctl" { // zkServer.sh has shown its version
			shell.Run(path, "--version").Expect(0, version)
		}
		program := must(elf.Open(path))
		if program.Section(".interp") != nil {
			t.Errorf("%s is not static", command.Name())
		}
		program.Close()
	}
}

func TestTheDebianPackage(t *testing.T) {
	shell, deb := rig.NewShell(t), dist(t, "paddock_"+version+"_"+runtime.GOARCH+".deb")
	root := filepath.Join(shell.Dir, "root")
	rig.WriteFile(t, root+"/var/lib/dpkg/status", "")
	// Whoever runs the test, dpkg sees root and the package's scripts act only under DPKG_ROOT.
	dpkg := func(args ...string) rig.Result {
		return shell.With("PATH=/usr/sbin:/usr/bin:/sbin:/bin").Run(append([]string{
			"fakeroot", "dpkg", "--root=" + root, "--log=" + root + "/log", "--force-script-chrootless", "--force-depends",
		}, args...)...).Expect(0)
	}
	dpkg("--install", deb)
	dpkg("--status", "paddock").Expect(0, "install ok installed", "Version: 9.8.7~rc6", " /etc/paddock/zoo.cfg ")
	shell.Run("grep", "^paddock:", root+"/etc/passwd").Expect(0)
	shell.Run(root+"/usr/bin/zk-server", "--version").Expect(0, version)

	theirs := strings.Split(shell.Run("dpkg-query", "--listfiles", "zookeeper").Expect(0).Stdout, "\n")
	for path := range strings.FieldsSeq(dpkg("--listfiles", "paddock").Stdout) {
		if slices.Contains(theirs, path) && !must(os.Lstat(root+path)).IsDir() || strings.Contains(path, "/zookeeper/") {
			t.Errorf("%s is the zookeeper package's", path)
		}
	}

	// systemd-analyze checks that the program exists, so it gets the unit with the path that the program has here.
	unit := strings.Replace(rig.ReadFile(t, root+"/lib/systemd/system/paddock.service"), "ExecStart=", "ExecStart="+root, 1)
	rig.WriteFile(t, shell.Dir+"/paddock.service", unit)
	if verdict := shell.Run("systemd-analyze", "verify", "./paddock.service").Expect(0); strings.Contains(verdict.Stderr, "paddock") {
		t.Error(verdict.Stderr)
	}
	rig.ReadFile(t, root+regexp.MustCompile(`Documentation=file:(.*)`).FindStringSubmatch(unit)[1])
	addr, _ := localize(t, root+"/etc/paddock/zoo.cfg", root+"/etc/paddock/zoo.cfg")
	service := shell.Background(strings.Fields(regexp.MustCompile(`ExecStart=(.*)`).FindStringSubmatch(unit)[1])...)
	expectService(t, addr, addr)
	rig.Must(t, service.Stop())
	followTutorial(t, root+"/usr/lib/paddock", "zoo.cfg")

	rig.WriteFile(t, root+"/var/lib/paddock/myid", "1")
	dpkg("--purge", "paddock")
	shell.Run("ls", root+"/var/lib/paddock").Expect(0, "myid")
	shell.Run("ls", root+"/usr/lib/paddock").Expect(2)
}

// This one installs the last commit, not the work tree.
func TestACloneFromAGitURL(t *testing.T) {
	shell := developer(t)
	shell.Run("git", "clone", "--depth=1", "file://"+inCheckout("."), "my clone").Expect(0)
	shell.Run("make", "-C", "my clone", "build").Expect(0)
	followTutorial(t, filepath.Join(shell.Dir, "my clone"), "zoo_sample.cfg")
}

func TestTheFilesPassTheirOwnTools(t *testing.T) {
	shell := rig.NewShell(t).With("LC_ALL=C.UTF-8")
	shell.Dir = inCheckout(".")
	shell.Run("docker-compose", "-f", "packaging/docker/compose.yaml", "config", "--services").Expect(0, "zoo1", "zoo2", "zoo3")
	shell.Run("sh", "-c", "shellcheck scripts/*.sh packaging/*.sh packaging/docker/*.sh packaging/debian/postinst packaging/debian/prerm").Expect(0)
}
