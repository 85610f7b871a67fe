package sim

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Each bug is planted by building the simulator against a changed copy of one file.
var plantedBugs = []struct{ name, file, right, wrong string }{
	{
		"ACK before fsync", "follower.go",
		"durable := min(f.log.durable, f.matched)",
		"durable := f.matched",
	},
	{
		"epoch stored before history", "follower_sync.go",
		"f.stage, f.matched, f.acked = receivingSync, from, from",
		"f.stage, f.matched, f.acked = receivingSync, from, from\n" +
			"if kind != proto.PacketCopy { f.saveEpochs(proto.Epochs{Accepted: f.epoch, Current: f.epoch, History: f.history}, func() {}) }",
	},
	{
		"commit with a minority", "leader.go",
		"if agreed > l.base {",
		"for _, p := range l.learners { if p.stage >= synced { agreed = max(agreed, min(p.acked, l.log.durable)) } }\n" +
			"if agreed > l.base {",
	},
	{
		"skipped TRUNC", "follower_sync.go",
		"case last < f.log.last:",
		"case false:",
	},
}

// lostData matches the failures that show harm done, and not merely a server that is stuck.
var lostData = regexp.MustCompile(`seed \d+ fails (` + string(agreement) + `|` + string(durability) + `|` +
	string(serverError) + `: .* (committed through|does not fit the tree)).*`)

func TestPlantedBugsAreCaught(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the simulator once for each bug")
	}
	for _, bug := range plantedBugs {
		t.Run(bug.name, func(t *testing.T) {
			overlay := plant(t, filepath.Join("..", "..", "quorum", bug.file), bug.right, bug.wrong)
			output, _ := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet", "off", "-count", "1",
				"-run", "^TestSeeds$", ".", "-seeds", "2000").CombinedOutput()
			found := lostData.Find(output)
			if found == nil {
				t.Fatalf("no seed lost data:\n%s", output)
			}
			t.Logf("%s", found)
		})
	}
}

// plant returns an overlay in which a file has its one occurrence of right replaced.
func plant(t *testing.T, file, right, wrong string) (overlay string) {
	source, err := os.ReadFile(file)
	if err != nil || strings.Count(string(source), right) != 1 {
		t.Fatalf("%s does not hold %q exactly once, so the bug must be planted anew: %v", file, right, err)
	}
	dir := t.TempDir()
	changed, overlay := filepath.Join(dir, "changed.go"), filepath.Join(dir, "overlay.json")
	text, err := json.Marshal(map[string]any{"Replace": map[string]string{file: changed}})
	if err := errors.Join(err, os.WriteFile(overlay, text, 0o600),
		os.WriteFile(changed, []byte(strings.Replace(string(source), right, wrong, 1)), 0o600)); err != nil {
		t.Fatal(err)
	}
	return overlay
}
