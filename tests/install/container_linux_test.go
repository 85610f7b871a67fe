package install

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/paddock-zk/paddock/tests/rig"
	"github.com/paddock-zk/paddock/tools/launch"
)

// A container is a shell with the Dockerfile's variables, whose absolute paths lie under root.
type container struct {
	rig.Shell
	root string
}

func dockerfile(t *testing.T, instruction string) (arguments []string) {
	for line := range strings.Lines(rig.ReadFile(t, inCheckout("packaging/docker/Dockerfile"))) {
		if rest, ok := strings.CutPrefix(line, instruction+" "); ok {
			arguments = append(arguments, regexp.MustCompile(`[^\s",[\]]+`).FindAllString(rest, -1)...)
		}
	}
	return arguments
}

func newContainer(t *testing.T, variables ...string) container {
	c := container{rig.NewShell(t), must(os.MkdirTemp(scratch, "root"))} //nolint:usetesting // Uid 1000 must reach it.
	check(os.Chmod(c.root, 0o755))
	c.Dir = c.root
	for _, variable := range slices.Concat(dockerfile(t, "ENV"), variables) {
		c.Shell = c.With(strings.Replace(variable, "=/", "="+c.root+"/", 1))
	}
	c.Shell = c.With("PATH=" + image() + ":" + os.Getenv("PATH"))
	return c
}

// start runs a command, or else the image's own.
func (c container) start(command ...string) rig.Job {
	if len(command) == 0 {
		command = slices.Concat(dockerfile(c.T, "ENTRYPOINT"), dockerfile(c.T, "CMD"))
	}
	return c.Background(replaceIn(command, "/docker-entrypoint.sh", "docker-entrypoint.sh")...)
}

func (c container) await(probe []string) {
	c.T.Helper()
	rig.Eventually(c.T, fmt.Sprint(probe), func() bool { return c.Run(probe...).Code == 0 })
}

func (c container) read(path string) string { return rig.ReadFile(c.T, filepath.Join(c.root, path)) }

func replaceIn(words []string, from, to string) (replaced []string) {
	for _, word := range words {
		replaced = append(replaced, strings.ReplaceAll(word, from, to))
	}
	return replaced
}

// freeMembers picks loopback ports, to stand in for the hosts of a container network.
func freeMembers(t *testing.T, count int) []*launch.Member {
	options := launch.Options{Program: launch.Paddock("unused"), Dir: t.TempDir()}
	return must(launch.ConfigureEnsemble(launch.EnsembleOptions{Options: options, Voters: count})).Members
}

func serverLine(m *launch.Member) string {
	return fmt.Sprintf("server.%d=127.0.0.1:%s:%s;%s", m.ID, m.Ports.Quorum, m.Ports.Election, m.Addr)
}

// onLoopback checks that ZOO_SERVERS gives each member the host that it should have, and moves them to loopback.
func onLoopback(t *testing.T, servers string, members []*launch.Member, host func(id int64) string) string {
	var want, local []string
	for _, m := range members {
		want = append(want, fmt.Sprintf("server.%d=%s:2888:3888;2181", m.ID, host(m.ID)))
		local = append(local, serverLine(m))
	}
	if !slices.Equal(strings.Fields(servers), want) {
		t.Fatalf("ZOO_SERVERS is %q, not %q", servers, want)
	}
	return strings.Join(local, " ")
}

func TestTheEntryPoint(t *testing.T) {
	t.Parallel()
	m := freeMembers(t, 1)[0]
	c := newContainer(t, "ZOO_SERVERS="+serverLine(m), "ZOO_TICK_TIME=500", "ZOO_MAX_CLIENT_CNXNS=7",
		"ZOO_4LW_COMMANDS_WHITELIST=srvr, ruok", "ZOO_CFG_EXTRA=maxCnxns=70 extendedTypesEnabled=true")
	job := c.start()
	expectService(t, m.Addr, m.Addr)
	report := c.Run("zk-server", "--check", "conf/zoo.cfg").Expect(0).Stdout
	for _, setting := range []string{
		"tickTime +500", "maxClientCnxns +7", "maxCnxns +70", "extendedTypesEnabled +true", "whitelist +srvr, ruok",
		"syncLimit +2", "autopurge.purgeInterval +1", "dataLogDir +" + c.root + "/datalog", "myid +1",
	} {
		if !regexp.MustCompile(setting + ` `).MatchString(report) {
			t.Errorf("no %q in:\n%s", setting, report)
		}
	}
	if owner := must(os.Stat(c.root + "/datalog/paddock")).Sys().(*syscall.Stat_t).Uid; owner == 0 {
		t.Error("the server runs as root")
	}
	rig.Must(t, job.Stop()) // The signal reaches the server itself.

	before := c.read("conf/zoo.cfg") + c.read("data/myid")
	c.With("ZOO_TICK_TIME=9", "ZOO_MY_ID=9").Run("docker-entrypoint.sh", "echo", "any command").Expect(0, "any command")
	if after := c.read("conf/zoo.cfg") + c.read("data/myid"); after != before {
		t.Errorf("existing files became %q", after)
	}
}

func TestTheImageDefaultsToAStandaloneServer(t *testing.T) {
	t.Parallel()
	report := newContainer(t).Run("docker-entrypoint.sh", "zk-server", "--check", "conf/zoo.cfg").Expect(0).Stdout
	if len(rig.Lines(report, "clientPort ", " 2181 ")) != 1 || strings.Contains(strings.ToLower(report), "warning:") {
		t.Error(report)
	}
}

func TestTheComposeFileMakesAnEnsemble(t *testing.T) {
	t.Parallel()
	var file struct {
		Services map[string]struct {
			Environment map[string]string
			Healthcheck struct{ Test []string }
		}
	}
	rig.Must(t, yaml.Unmarshal(must(os.ReadFile(inCheckout("packaging/docker/compose.yaml"))), &file))
	members, host := freeMembers(t, len(file.Services)), func(id int64) string { return fmt.Sprint("zoo", id) }
	var containers []container
	for _, m := range members {
		environment := file.Services[host(m.ID)].Environment
		environment["ZOO_SERVERS"] = onLoopback(t, environment["ZOO_SERVERS"], members, host)
		var variables []string
		for name, value := range environment {
			variables = append(variables, name+"="+value)
		}
		c := newContainer(t, variables...)
		c.start()
		containers = append(containers, c)
	}
	for i, c := range containers {
		c.await(file.Services[host(members[i].ID)].Healthcheck.Test[1:]) // after CMD
	}
	expectService(t, members[0].Addr, members[2].Addr)
}

type probe struct{ Exec struct{ Command []string } }

type statefulSet struct {
	Kind     string
	Metadata struct{ Name string }
	Spec     struct {
		ServiceName string `yaml:"serviceName"`
		Replicas    int
		Template    struct {
			Spec struct {
				Containers []struct {
					Command   []string
					Env       []struct{ Name, Value string }
					Readiness probe `yaml:"readinessProbe"`
					Liveness  probe `yaml:"livenessProbe"`
				}
			}
		}
	}
}

func TestTheStatefulSetMakesAnEnsemble(t *testing.T) {
	t.Parallel()
	var set statefulSet
	documents := yaml.NewDecoder(strings.NewReader(rig.ReadFile(t, inCheckout("packaging/kubernetes/paddock.yaml"))))
	for set.Kind != "StatefulSet" {
		rig.Must(t, documents.Decode(&set))
	}
	spec, members := set.Spec.Template.Spec.Containers[0], freeMembers(t, set.Spec.Replicas)
	pod := func(id int64) string { return fmt.Sprintf("%s-%d", set.Metadata.Name, id-1) }
	var variables []string
	for _, v := range spec.Env {
		if v.Name == "ZOO_SERVERS" {
			v.Value = onLoopback(t, v.Value, members, func(id int64) string { return pod(id) + "." + set.Spec.ServiceName })
		}
		// A test opens no port to the network.
		variables = append(variables, v.Name+"="+strings.Replace(v.Value, "OnAllIPs=true", "OnAllIPs=false", 1))
	}
	var containers []container
	for _, m := range members {
		c := newContainer(t, append([]string{"HOSTNAME=" + pod(m.ID), "ZOO_4LW_COMMANDS_WHITELIST=mntr"}, variables...)...)
		live := replaceIn(spec.Liveness.Exec.Command, "127.0.0.1/2181", strings.Replace(m.Addr, ":", "/", 1))
		if slices.Equal(live, spec.Liveness.Exec.Command) {
			t.Fatalf("cannot point %q at the test's server", live)
		}
		c.Run(live...).Expect(1)
		c.start(spec.Command...)
		if c.await(live); m.ID == 1 {
			c.Run(spec.Readiness.Exec.Command...).Expect(1).Says("quorum")
		}
		containers = append(containers, c)
	}
	for _, c := range containers {
		c.await(spec.Readiness.Exec.Command)
	}
	expectService(t, members[0].Addr, members[2].Addr)
}
