package rig

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// CuratorProgram compiles a class against Debian's Curator, and returns the command line that runs it.
func CuratorProgram(t *testing.T, source string) []string {
	t.Helper()
	classes := t.TempDir()
	classPath := classes
	for jar := range strings.FieldsSeq("curator-recipes curator-framework curator-client zookeeper guava slf4j-simple") {
		classPath += ":/usr/share/java/" + jar + ".jar"
	}
	compile := exec.Command("javac", "-cp", classPath, "-d", classes, source)
	if output, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", compile, err, output)
	}
	return []string{
		"java", "-XX:TieredStopAtLevel=1", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", classPath,
		strings.TrimSuffix(filepath.Base(source), ".java"),
	}
}
