package control

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/store"
)

const (
	// startPatience is below the 90 s that systemd gives a forking service, so a long recovery is not killed.
	startPatience = time.Minute
	// maxReasonBytes bounds what is shown of a failed start's log.
	maxReasonBytes = 8 << 10
)

// commandLine ends in the main class and the file, as ZooKeeper's does.
func (s Server) commandLine() []string {
	if autocreateDisabled() {
		return []string{s.program(), "-Dzookeeper.datadir.autocreate=false", MainClass, s.ConfigPath}
	}
	return []string{s.program(), MainClass, s.ConfigPath}
}

func autocreateDisabled() bool { return os.Getenv("ZOO_DATADIR_AUTOCREATE_DISABLE") != "" }

func (s Server) checkInitialized() error {
	if !autocreateDisabled() {
		return nil
	}
	dataDir, logDir, err := s.directories()
	if err != nil {
		return err
	}
	return store.CheckInitialized(disk.OS{}, dataDir, logDir)
}

func (s Server) logPath() string {
	host, _ := os.Hostname() // only part of a name
	name := cmp.Or(os.Getenv("ZOO_LOG_FILE"), fmt.Sprintf("zookeeper-%s-server-%s.out", os.Getenv("USER"), host))
	return filepath.Join(s.logDir("ZOO_LOG_DIR"), name)
}

// PrintCommand prints, for a shell, what Start runs.
func (s Server) PrintCommand() error {
	quote := func(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
	for _, word := range s.commandLine() {
		fmt.Fprint(s.Stdout, quote(word), " ")
	}
	_, err := fmt.Fprintf(s.Stdout, ">> %s 2>&1 < /dev/null\n", quote(s.logPath()))
	return err
}

// Become replaces this process with the server. It returns only an error.
func (s Server) Become() error {
	if err := s.checkInitialized(); err != nil {
		return err
	}
	return fmt.Errorf("cannot run %s: %w", s.program(), syscall.Exec(s.program(), s.commandLine(), os.Environ()))
}

// Start runs the server in the background and returns when it is ready.
func (s Server) Start() error {
	fmt.Fprint(s.Stdout, "Starting zookeeper ... ")
	outcome, err := s.start()
	fmt.Fprintln(s.Stdout, outcome)
	return err
}

func (s Server) start() (outcome string, err error) {
	const failed, noPID = "FAILED TO START", "FAILED TO WRITE PID"
	path, err := s.pidPath()
	if err == nil {
		err = s.checkInitialized()
	}
	if err != nil {
		return failed, err
	}
	file, err := s.claimPIDFile(path)
	if running, ok := errors.AsType[alreadyRunning](err); ok {
		return fmt.Sprintf("already running as process %d.", running.pid), err
	} else if err != nil {
		return noPID, err
	}
	defer file.Close()
	d, err := s.spawn(s.logPath(), file)
	if err != nil {
		return "SERVER DID NOT START", errors.Join(err, os.Remove(path))
	}
	if _, err := fmt.Fprint(file, d.Process.Pid); err != nil { // then nothing could stop it later
		return noPID, errors.Join(err, terminate(d.Process, syscall.SIGTERM), os.Remove(path))
	}
	if err := d.awaitReady(s.Stderr); err != nil {
		return failed, errors.Join(err, os.Remove(path))
	}
	return "STARTED", nil
}

// A daemon is a server that was just started in the background.
type daemon struct {
	*exec.Cmd
	ready     *os.File
	logPath   string
	logOffset int64 // where its output starts
}

// spawn starts the server in a session of its own. It holds the kept files open for as long as it lives.
func (s Server) spawn(logPath string, kept ...*os.File) (*daemon, error) {
	if err := os.MkdirAll(filepath.Dir(logPath), 0o755); err != nil {
		return nil, fmt.Errorf("cannot create the directory for the server's log: %w", err)
	}
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, fmt.Errorf("cannot write the server's log: %w", err)
	}
	defer log.Close()
	info, err := log.Stat()
	if err != nil {
		return nil, err
	}
	ready, announce, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer announce.Close()
	argv := s.commandLine()
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, &syscall.SysProcAttr{Setsid: true}
	cmd.ExtraFiles, cmd.Env = append([]*os.File{announce}, kept...), append(os.Environ(), readyVariable+"=3")
	return &daemon{cmd, ready, logPath, info.Size()}, cmd.Start()
}

// awaitReady fails, with what the server logged, if it ends before it is ready.
func (d *daemon) awaitReady(notes io.Writer) error {
	defer d.ready.Close()
	if err := d.ready.SetReadDeadline(time.Now().Add(startPatience)); err != nil {
		return err
	}
	announcement, err := io.ReadAll(d.ready)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		fmt.Fprintf(notes, "The server is still recovering its data after %v; see %s\n", startPatience, d.logPath)
		return nil
	}
	if err != nil || len(announcement) > 0 {
		return err
	}
	_ = d.Wait() // ProcessState tells
	return fmt.Errorf("the server ended with %v. From %s:\n%s", d.ProcessState, d.logPath, d.logged())
}

func (d *daemon) logged() string {
	log, err := os.Open(d.logPath)
	if err != nil {
		return err.Error()
	}
	defer log.Close()
	end, _ := log.Seek(0, io.SeekEnd) // a log that is no file shows nothing
	from := max(d.logOffset, end-maxReasonBytes)
	text, _ := io.ReadAll(io.NewSectionReader(log, from, max(end-from, 0)))
	return strings.TrimSpace(string(text))
}
