// Package launch runs Paddock or ZooKeeper as a child process, for tests and benchmarks.
//
// Both get the same zoo.cfg and are watched only from outside, so what is measured or checked on one is
// measured or checked in the same way on the other. A Server is one port and one directory; its process
// may end and start again many times. An Ensemble is several Servers, of either kind.
package launch

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	// patience bounds a start and a clean stop. A JVM on a busy machine needs many seconds for either.
	patience = 2 * time.Minute
	// probeInterval is the resolution of a measured start-up time.
	probeInterval = 5 * time.Millisecond
	logTailBytes  = 4 << 10
)

// Options describe a server.
type Options struct {
	Program Program
	// Dir receives zoo.cfg, the log and the data directory. It is created if need be, and never removed.
	Dir string
	// Config holds extra zoo.cfg lines. A line replaces the default with the same key: tickTime=2000,
	// admin.enableServer=false and dataDir.
	Config []string
	// Flags holds arguments such as "-Djute.maxbuffer=4096".
	Flags []string
}

// A Server is a configured server and its latest process. Kill, Stop, Signal and Wait may run concurrently
// with each other, but not with Spawn or Restart.
type Server struct {
	Addr       string // 127.0.0.1:PORT
	DataDir    string // unless Options.Config names another
	ConfigPath string
	LogPath    string // standard output and error of every process, appended

	flags, argv []string
	process     *process
}

type process struct {
	*exec.Cmd
	exited chan struct{}
	result error // valid once exited is closed
}

// Start configures a server, starts it and waits until it serves. After an error no process is left.
func Start(o Options) (*Server, error) {
	s, err := Configure(o)
	if err != nil {
		return nil, err
	}
	if err := s.Restart(); err != nil {
		return nil, err
	}
	return s, nil
}

// Configure picks a port and writes zoo.cfg. It starts nothing.
func Configure(o Options) (*Server, error) {
	dir, err := filepath.Abs(o.Dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	s := &Server{
		Addr: "127.0.0.1:" + port, DataDir: filepath.Join(dir, "data"),
		ConfigPath: filepath.Join(dir, "zoo.cfg"), LogPath: filepath.Join(dir, "server.log"), flags: o.Flags,
	}
	s.SetProgram(o.Program)
	defaults := unlessSet(o.Config, "tickTime=2000", "admin.enableServer=false", "dataDir="+s.DataDir)
	lines := slices.Concat(defaults, []string{"clientPortAddress=127.0.0.1", "clientPort=" + port}, o.Config)
	return s, os.WriteFile(s.ConfigPath, []byte(strings.Join(lines, "\n")+"\n"), 0o600)
}

// unlessSet returns the defaults whose keys are not in config.
func unlessSet(config []string, defaults ...string) []string {
	return slices.DeleteFunc(defaults, func(line string) bool {
		key, _, _ := strings.Cut(line, "=")
		return slices.ContainsFunc(config, func(other string) bool { return strings.HasPrefix(other, key+"=") })
	})
}

// SetProgram chooses what the next process runs.
func (s *Server) SetProgram(p Program) { s.argv = p(s.ConfigPath, s.flags) }

// Restart kills the process if it still runs, starts another on the same port and data, and waits until
// that one serves. After an error no process is left.
func (s *Server) Restart() error {
	if err := s.Spawn(); err != nil {
		return err
	}
	err := s.WaitServing()
	if err != nil {
		s.Kill()
	}
	return err
}

// Spawn is Restart without the wait.
func (s *Server) Spawn() error {
	s.Kill()
	log, err := os.OpenFile(s.LogPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	p := &process{Cmd: exec.Command(s.argv[0], s.argv[1:]...), exited: make(chan struct{})}
	p.Stdout, p.Stderr, p.SysProcAttr = log, log, childAttributes()
	p.Env = slices.DeleteFunc(os.Environ(), carriesJVMFlags)
	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the forking thread ends, so hold on to that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := p.Start()
		started <- err
		if err == nil {
			p.result = p.Wait()
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		return err
	}
	s.process = p
	return nil
}

func carriesJVMFlags(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return slices.Contains([]string{
		"JVMFLAGS", "SERVER_JVMFLAGS", "KAFKA_OPTS", "JAVA_OPTS",
		"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS",
	}, name)
}

// WaitServing waits until srvr reports a mode. If the process ends first, the error wraps Wait's.
func (s *Server) WaitServing() error {
	deadline := time.After(patience)
	for {
		if _, err := s.Status(); err == nil {
			return nil
		}
		select {
		case <-s.process.exited:
			return s.failure(errors.Join(errors.New("ended before it served"), s.process.result))
		case <-deadline:
			return s.failure(fmt.Errorf("not serving after %v", patience))
		case <-time.After(probeInterval):
		}
	}
}

func (s *Server) failure(cause error) error {
	log, _ := os.ReadFile(s.LogPath) // the cause matters more than a log that cannot be read
	return fmt.Errorf("%s on %s: %w\nThe end of %s:\n%s",
		s.argv[0], s.Addr, cause, s.LogPath, log[max(len(log)-logTailBytes, 0):])
}

// Running reports whether there is a process that has not ended.
func (s *Server) Running() bool {
	if s.process == nil {
		return false
	}
	select {
	case <-s.process.exited:
		return false
	default:
		return true
	}
}

// Pid returns the id of the latest process.
func (s *Server) Pid() int { return s.process.Process.Pid }

// Signal sends a signal to the process.
func (s *Server) Signal(signal os.Signal) error { return s.process.Process.Signal(signal) }

// Wait waits until the process has ended. It returns nil after exit code 0, and else an *exec.ExitError.
func (s *Server) Wait() error {
	<-s.process.exited
	return s.process.result
}

// Kill sends SIGKILL and waits until the process has ended. It does nothing if there is none.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.Signal(syscall.SIGKILL) // fails only if the process has ended
		<-s.process.exited
	}
}

// Stop sends SIGTERM and returns what Wait returns, which for a JVM is exit code 143. A process that does
// not end in time is killed.
func (s *Server) Stop() error {
	if err := s.Signal(syscall.SIGTERM); err != nil {
		return s.failure(err)
	}
	select {
	case <-s.process.exited:
		return s.process.result
	case <-time.After(patience):
		s.Kill()
		return s.failure(fmt.Errorf("still running %v after SIGTERM", patience))
	}
}

// Usage is what a running process has taken from the machine.
type Usage struct {
	ResidentBytes, PeakResidentBytes int64
	CPU                              time.Duration // user and system time of all threads
}

// Usage measures the running process. On other systems than Linux it returns errors.ErrUnsupported.
func (s *Server) Usage() (Usage, error) { return usage(s.Pid()) }
