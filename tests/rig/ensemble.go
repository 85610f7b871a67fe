package rig

import (
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/tools/launch"
)

// An Ensemble is a set of zk-servers that end with the test.
type Ensemble struct {
	*launch.Ensemble
	t *testing.T
}

// ConfigureEnsemble fills in the program and the directory, which go test -artifacts keeps. It starts nothing.
// The test fails if a member reports a panic or a data race, and a failed test shows the end of each log.
func ConfigureEnsemble(t *testing.T, o launch.EnsembleOptions) Ensemble {
	t.Helper()
	o.Program, o.Dir = launch.Paddock(binary), t.ArtifactDir()
	e, err := launch.ConfigureEnsemble(o)
	Must(t, err)
	t.Cleanup(func() {
		e.Close()
		for _, m := range e.Members {
			log := Logs(m).Log()
			for _, sign := range []string{"panic: ", "fatal error: ", "DATA RACE"} {
				if at := strings.Index(log, sign); at >= 0 {
					t.Errorf("server %d: %.6000s", m.ID, log[at:])
				}
			}
		}
		for _, m := range e.Members {
			if lines := Lines(Logs(m).Log()); t.Failed() {
				t.Logf("the end of server %d's log:\n%s", m.ID, strings.Join(lines[max(len(lines)-25, 0):], ""))
			}
		}
	})
	return Ensemble{e, t}
}

// StartEnsemble returns voters that are serving, with extra zoo.cfg lines.
func StartEnsemble(t *testing.T, voters int, config ...string) Ensemble {
	t.Helper()
	e := ConfigureEnsemble(t, launch.EnsembleOptions{Config: config, Voters: voters})
	Must(t, e.Start())
	return e
}

// Logs gives access to a member's log.
func Logs(m *launch.Member) Process { return Process{m.Server} }

// Roles waits for a leader, and returns it and the other voters.
func (e Ensemble) Roles() (leader *launch.Member, followers []*launch.Member) {
	e.t.Helper()
	leader, err := e.WaitLeader()
	Must(e.t, err)
	return leader, slices.DeleteFunc(e.Without(leader), func(m *launch.Member) bool { return m.Observer })
}

// Without returns all members but some.
func (e Ensemble) Without(some ...*launch.Member) []*launch.Member {
	return slices.DeleteFunc(slices.Clone(e.Members), func(m *launch.Member) bool { return slices.Contains(some, m) })
}
