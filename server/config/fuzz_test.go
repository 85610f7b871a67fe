package config

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"
)

// Run this with -fuzzminimizetime 20x, or shrinking the first new input takes the first minute.
func FuzzLoad(f *testing.F) {
	samples, _ := filepath.Glob("testdata/*.*")
	for _, path := range samples {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text), `-Xmx1g "-Dzookeeper.4lw.commands.whitelist=stat, ruok" -Djute.maxbuffer=0xfffff`)
	}
	f.Add("\ufeffdataDir: ./a\\ b // c\r\nserver.1 [::1]:1:2:participant|b:3:4;[::]:\\\r\n 2181",
		"-Dzookeeper.forceSync=no")
	f.Add(minimal+"skipACL=true\n\x1b[2J=\\u001b\nadmin.\x1b=\\n\n"+superDigestKey+"="+superDigest, "-DskipACL=yes")
	dir := f.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "myid"), []byte("1"), 0o600); err != nil {
		f.Fatal(err)
	}
	f.Add("clientPort=2181\n"+three+"server.4=d:1:2:observer\ngroup.1=1:2\ngroup.2=3\nweight.3=0\ndataDir="+dir, "")
	path := filepath.Join(dir, "zoo.cfg")
	f.Fuzz(func(t *testing.T, cfg, flags string) {
		// These two keys would let the fuzzer open any file on the machine.
		if both := cfg + flags; strings.Contains(both, "dynamicConfigFile") || strings.Contains(both, "login.config") {
			return
		}
		write(t, path, cfg)
		c, err := Load([]string{path}, env{"JVMFLAGS": flags}.get)
		if err != nil {
			wantPrintable(t, strings.Split(err.Error(), "\n"))
			return
		}
		wantPrintable(t, c.Warnings)
		wantPrintable(t, strings.Split(report(t, c), "\n"))
		if _, _, err := net.SplitHostPort(c.ClientAddress); err != nil {
			t.Error(err)
		}
		if c.DataDir == "" || c.DataLogDir == "" || c.TickTime <= 0 || c.MinSessionTimeout <= 0 ||
			c.MinSessionTimeout > c.MaxSessionTimeout || c.MaxBuffer <= 0 || c.SnapRetainCount < minSnapshots ||
			c.ContainerCheckInterval <= 0 || c.ContainerMaxNeverUsed < 0 || !c.DigestHash.Available() {
			t.Errorf("a server cannot run with %+v", c)
		}
		if m := c.Membership; m != nil {
			if _, listed := m.Member(c.ServerID); !listed || !m.IsQuorum(m.Votes) || c.InitLimit <= 0 || c.SyncLimit <= 0 {
				t.Errorf("an ensemble cannot run with %+v and %v", c, m)
			}
		}
		if (c.SkipACL || !c.ForceSync) && !strings.Contains(strings.Join(c.Warnings, "\n"), "turns off") {
			t.Errorf("a protection is off without a warning: %+v", c)
		}
	})
}

func wantPrintable(t *testing.T, lines []string) {
	t.Helper()
	for _, line := range lines {
		if strings.ContainsFunc(line, unicode.IsControl) {
			t.Errorf("control character in %q", line)
		}
	}
}
