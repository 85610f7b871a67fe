package rig

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// A Shell runs commands as an operator would. They see none of the test's environment but PATH.
type Shell struct {
	T     *testing.T
	Dir   string
	Env   []string
	Stdin string
}

// NewShell returns a shell in an empty directory.
func NewShell(t *testing.T) Shell {
	return Shell{T: t, Dir: t.TempDir(), Env: []string{"PATH=" + os.Getenv("PATH"), "USER=operator"}}
}

// With returns the shell with more variables, each NAME=VALUE.
func (s Shell) With(variables ...string) Shell {
	s.Env = slices.Concat(s.Env, variables)
	return s
}

func (s Shell) command(ctx context.Context, argv []string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "env", argv...) // env searches the shell's PATH, not the test's
	cmd.Dir, cmd.Env, cmd.Stdin = s.Dir, s.Env, strings.NewReader(s.Stdin)
	return cmd
}

// A Result is what a command left.
type Result struct {
	Stdout, Stderr string
	Code           int

	t    *testing.T
	argv []string
}

// Run returns when a command has ended and nothing holds its output open.
func (s Shell) Run(argv ...string) Result {
	s.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd := s.command(context.Background(), argv)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		s.T.Fatal(err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode(), s.T, argv}
}

// Expect ends the test unless the exit status is code and standard output contains all of parts.
func (r Result) Expect(code int, parts ...string) Result {
	r.t.Helper()
	r.require(r.Code == code && containsAll(r.Stdout, parts), "status %d and %q on stdout", code, parts)
	return r
}

// Says ends the test unless standard error contains all of parts.
func (r Result) Says(parts ...string) Result {
	r.t.Helper()
	r.require(containsAll(r.Stderr, parts), "%q on stderr", parts)
	return r
}

func (r Result) require(ok bool, format string, args ...any) {
	r.t.Helper()
	if !ok {
		r.t.Logf("%q gave status %d\nstdout: %s\nstderr: %s", r.argv, r.Code, r.Stdout, r.Stderr)
		r.t.Fatalf("expected "+format, args...)
	}
}

func containsAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

// A Job is a command in the background. It is killed when the test ends.
type Job struct {
	*exec.Cmd
	logPath string
}

// Background starts a command.
func (s Shell) Background(argv ...string) Job {
	s.T.Helper()
	job := Job{s.command(s.T.Context(), argv), filepath.Join(s.T.TempDir(), "output")}
	log, err := os.Create(job.logPath)
	Must(s.T, err)
	defer log.Close()
	job.Stdout, job.Stderr = log, log
	Must(s.T, job.Start())
	s.T.Cleanup(func() {
		_ = job.Wait() // It was killed, or Stop has reported its end.
		if s.T.Failed() {
			s.T.Logf("%q printed:\n%s", argv, job.Log())
		}
	})
	return job
}

// Log returns what the job has printed.
func (j Job) Log() string {
	text, _ := os.ReadFile(j.logPath)
	return string(text)
}

// Stop sends SIGTERM and returns an error unless the job then ends with status 0.
func (j Job) Stop() error {
	if err := j.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	return j.Wait()
}

// Adopt kills, when the test ends, the daemon that has just been started with this pid file. It returns it.
func Adopt(t *testing.T, pidFile string) *os.Process {
	t.Helper()
	pid, err := strconv.Atoi(ReadFile(t, pidFile))
	Must(t, err)
	process, err := os.FindProcess(pid) // On Linux the handle never passes to another process.
	Must(t, err)
	t.Cleanup(func() { _ = process.Kill() })
	return process
}

// ReadFile returns a file's text.
func ReadFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	Must(t, err)
	return string(text)
}

// WriteFile writes a file, and creates its directory.
func WriteFile(t *testing.T, path, text string) {
	t.Helper()
	Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Must(t, os.WriteFile(path, []byte(text), 0o644))
}

// BuildInstallation fills bin with the scripts and the programs that they run. The working directory must be
// that of a package under tests.
func BuildInstallation(bin string) error {
	const script = `cd ../.. && go build -o "$1/" ./cmd/... && cp scripts/*.sh "$1/"`
	if output, err := exec.Command("sh", "-c", script, "sh", bin).CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
}
