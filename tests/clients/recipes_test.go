//go:build interop

package clients

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"testing"

	"github.com/paddock-zk/paddock/tests/rig"
)

func TestKazoo(t *testing.T) {
	runScenarios(t, []string{"lock", "expiry", "election", "queue", "cache", "restart"},
		"/usr/bin/python3", "testdata/kazoo_recipes.py")
}

func TestCurator(t *testing.T) {
	argv := rig.CuratorProgram(t, "testdata/CuratorRecipes.java")
	runScenarios(t, []string{"lock", "expiry", "election", "queue", "cache", "restart", "reaping"}, argv[0], argv[1:]...)
}

// runScenarios runs "command ADDRESS SCENARIO" for each scenario, on a new server. The program prints "passed"
// at its end. When it prints "restart", the server is killed and started again, and the program gets a line.
func runScenarios(t *testing.T, scenarios []string, command string, args ...string) {
	for _, scenario := range scenarios {
		t.Run(scenario, func(t *testing.T) {
			server := start(t)
			ctx, cancel := context.WithTimeout(t.Context(), 3*patience)
			defer cancel()
			cmd := exec.CommandContext(ctx, command, append(args, server.Addr, scenario)...)
			var stderr bytes.Buffer
			cmd.Stderr = &stderr
			stdin, err := cmd.StdinPipe()
			expect(t, err, nil)
			stdout, err := cmd.StdoutPipe()
			expect(t, err, nil)
			expect(t, cmd.Start(), nil)
			var last string
			for lines := bufio.NewScanner(stdout); lines.Scan(); {
				if last = lines.Text(); last == "restart" {
					expect(t, server.Restart(), nil)
					fmt.Fprintln(stdin)
				}
			}
			if err := cmd.Wait(); err != nil || last != "passed" {
				t.Fatalf("ended with %v after printing %q\n%s", err, last, &stderr)
			}
		})
	}
}
