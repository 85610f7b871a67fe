//go:build interop

package clients

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

func TestKazoo(t *testing.T) {
	runScenarios(t, []string{"lock", "expiry", "election", "queue", "cache", "restart"},
		"/usr/bin/python3", "testdata/kazoo_recipes.py")
}

func TestCurator(t *testing.T) {
	classes := t.TempDir()
	classPath := classes
	for jar := range strings.FieldsSeq("curator-recipes curator-framework curator-client zookeeper guava slf4j-simple") {
		classPath += ":/usr/share/java/" + jar + ".jar"
	}
	compile := exec.Command("javac", "-cp", classPath, "-d", classes, "testdata/CuratorRecipes.java")
	if output, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", compile, err, output)
	}
	runScenarios(t, []string{"lock", "expiry", "election", "queue", "cache", "restart", "reaping"},
		"java", "-XX:TieredStopAtLevel=1", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", classPath,
		"CuratorRecipes")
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
