package launch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

// EnsembleOptions describe an ensemble.
type EnsembleOptions struct {
	// Options apply to every member. Each gets the subdirectory of Dir that is named for its id. Config
	// also replaces the defaults initLimit=10 and syncLimit=5, and must not set dataDir.
	Options
	// Voters have the ids from 1 up, and Observers those that follow.
	Voters, Observers int
	// Proxied sends all traffic between members through this process, for Pause, Cut and Heal.
	Proxied bool
}

// An Ensemble is a set of servers on loopback that know each other.
type Ensemble struct {
	Members []*Member // by id: Members[0] has id 1
	network *network  // nil unless proxied
}

// A Member is one server of an ensemble. SetProgram makes it another kind of server from its next start.
type Member struct {
	*Server
	ID       int64
	Observer bool
	Ports    PeerPorts // where it listens
}

// PeerPorts are a quorum port and an election port on 127.0.0.1.
type PeerPorts struct{ Quorum, Election string }

// ConfigureEnsemble picks ports and writes each member's zoo.cfg and myid. It starts no process. The caller
// must Close the result.
func ConfigureEnsemble(o EnsembleOptions) (*Ensemble, error) {
	e := new(Ensemble)
	for i := range o.Voters + o.Observers {
		quorum, quorumErr := freePort()
		election, electionErr := freePort()
		if err := errors.Join(quorumErr, electionErr); err != nil {
			return nil, err
		}
		e.Members = append(e.Members, &Member{ID: int64(i + 1), Observer: i >= o.Voters, Ports: PeerPorts{quorum, election}})
	}
	if o.Proxied {
		e.network = newNetwork()
	}
	for _, m := range e.Members {
		if err := e.configure(m, o.Options); err != nil {
			e.Close()
			return nil, err
		}
	}
	return e, nil
}

func (e *Ensemble) configure(m *Member, o Options) (err error) {
	lines := unlessSet(o.Config, "initLimit=10", "syncLimit=5")
	for _, other := range e.Members {
		ports, role := other.Ports, "participant"
		if e.network != nil && other != m {
			if ports, err = e.network.proxy(m, other); err != nil {
				return err
			}
		}
		if other.Observer {
			role = "observer"
		}
		lines = append(lines, fmt.Sprintf("server.%d=127.0.0.1:%s:%s:%s", other.ID, ports.Quorum, ports.Election, role))
	}
	o.Dir, o.Config = filepath.Join(o.Dir, strconv.FormatInt(m.ID, 10)), slices.Concat(lines, o.Config)
	if m.Server, err = Configure(o); err != nil {
		return err
	}
	return m.writeMyID()
}

func (m *Member) writeMyID() error {
	if err := os.MkdirAll(m.DataDir, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(m.DataDir, "myid"), fmt.Appendln(nil, m.ID), 0o600)
}

// Wipe kills the member and leaves it nothing but its myid, as after a change of disk.
func (m *Member) Wipe() error {
	m.Kill()
	if err := os.RemoveAll(m.DataDir); err != nil {
		return err
	}
	return m.writeMyID()
}

// Start starts the given members, or else all, and waits until they serve. Together with those that run
// already they must be a quorum.
func (e *Ensemble) Start(members ...*Member) error {
	members = e.orAll(members)
	for _, m := range members {
		if err := m.Spawn(); err != nil {
			return err
		}
	}
	for _, m := range members {
		if err := m.WaitServing(); err != nil {
			return err
		}
	}
	return nil
}

func (e *Ensemble) orAll(members []*Member) []*Member {
	if len(members) == 0 {
		return e.Members
	}
	return members
}

// WaitLeader waits until exactly one of the given members, or else of all, leads, and the others that have a
// process serve. So leave out any that is frozen or cut off.
func (e *Ensemble) WaitLeader(among ...*Member) (*Member, error) {
	for deadline := time.Now().Add(patience); ; time.Sleep(probeInterval) {
		running := slices.DeleteFunc(slices.Clone(e.orAll(among)), func(m *Member) bool { return !m.Running() })
		leader, err := leaderOf(running)
		if err == nil {
			return leader, nil
		}
		if len(running) == 0 || time.Now().After(deadline) {
			return nil, fmt.Errorf("waiting for a leader among %d running servers: %w", len(running), err)
		}
	}
}

func leaderOf(members []*Member) (*Member, error) {
	var leaders []*Member
	for _, m := range members {
		status, err := m.Status()
		if err != nil {
			return nil, fmt.Errorf("server %d, whose log is %s: %w", m.ID, m.LogPath, err)
		}
		if status.Mode == "leader" {
			leaders = append(leaders, m)
		}
	}
	if len(leaders) != 1 {
		return nil, fmt.Errorf("%d of them lead", len(leaders))
	}
	return leaders[0], nil
}

// Close kills every member and ends the proxies. The files stay.
func (e *Ensemble) Close() {
	for _, m := range e.Members {
		if m.Server != nil {
			m.Kill()
		}
	}
	if e.network != nil {
		e.network.close()
	}
}
