//go:build interop

// Package differential sends the same random requests to Paddock and to a real ZooKeeper, and demands the
// same answers. ZooKeeper is the only model: nothing here predicts a reply, so a misreading of the protocol
// cannot hide in both the server and its test.
//
// One connection acts at a time, and pipelines only requests whose outcome ZooKeeper does not leave to
// timing, so a seed fixes every reply, zxid and notification. message_test.go removes what must differ
// between any two servers; zk380_test.go holds what differs between ZooKeeper 3.8.0 and 3.9.
package differential

import (
	"crypto/sha1"
	"encoding/base64"
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/launch"
)

var (
	seed       = flag.Uint64("seed", 1, "seed of the random operations")
	operations = flag.Int("operations", 100_000, "random operations in each run")
	classPath  = flag.String("zookeeper39", "",
		"class path of a ZooKeeper 3.9.5 to compare with, in place of Debian's 3.8.0 and its allowances")

	paddockProgram launch.Program
)

const (
	superCredential = "root:secret"
	maxFrameBytes   = 1<<20 - 1 // the default of jute.maxbuffer
	// A run must not depend on the clock, so no session may expire in it and no node be reaped.
	minTimeoutMs, maxTimeoutMs = 3_600_000, 7_200_000
	// coveringOperations is the length from which a run is expected to reach everything.
	coveringOperations = 50_000
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "differential")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	binary, err := launch.BuildPaddock(dir)
	if err != nil {
		log.Panic(err)
	}
	paddockProgram = launch.Paddock(binary)
	m.Run()
}

func TestSameAnswersAsZooKeeper(t *testing.T) {
	for i, optionsOn := range []bool{true, false} {
		t.Run(fmt.Sprintf("TTL and quotas enforced %t", optionsOn), func(t *testing.T) {
			r := newRun(*seed, uint64(i), startPaddock(t, optionsOn), startZooKeeper(t, optionsOn))
			if err := r.play(*operations); err != nil {
				t.Fatal(err)
			}
			t.Logf("%d operations and %d more that compare the trees; reached %v", r.operations, r.audits, r.reached)
			if missed := r.missed(optionsOn); len(missed) > 0 && *operations >= coveringOperations {
				t.Errorf("seed %d never reached: %s", *seed, strings.Join(missed, ", "))
			}
		})
	}
}

// Each fault is planted in what Paddock sends, the first time it fits.
func TestPlantedDifferenceIsNoticed(t *testing.T) {
	isEvent := func(f client.Reply) bool { return f.Xid == proto.XidEvent }
	faults := map[string]func(proto.Op, client.Reply) (planted []client.Reply, ok bool){
		"lost event": func(_ proto.Op, f client.Reply) ([]client.Reply, bool) { return nil, isEvent(f) },
		"early event zxid": func(_ proto.Op, f client.Reply) ([]client.Reply, bool) {
			f.Zxid--
			return []client.Reply{f}, isEvent(f) && f.Zxid > 0
		},
		"wrong code": func(_ proto.Op, f client.Reply) ([]client.Reply, bool) {
			fits := f.Code == proto.BadVersion
			f.Code = proto.NotEmpty
			return []client.Reply{f}, fits
		},
		"wrong pzxid": func(op proto.Op, f client.Reply) ([]client.Reply, bool) {
			if op != proto.OpSetData || isEvent(f) || f.Code != proto.OK {
				return nil, false
			}
			f.Body[proto.StatBytes-1] ^= 1
			return []client.Reply{f}, true
		},
	}
	for name, fault := range faults {
		t.Run(name, func(t *testing.T) {
			r := newRun(*seed, 0, startPaddock(t, true), startZooKeeper(t, true))
			plantedAt := -1
			r.servers[paddock].tamper = func(op proto.Op, f client.Reply) []client.Reply {
				if plantedAt < 0 {
					if planted, ok := fault(op, f); ok {
						plantedAt = r.step
						return planted
					}
				}
				return []client.Reply{f}
			}
			err := r.play(coveringOperations)
			if err == nil || r.step != plantedAt {
				t.Fatalf("planted at step %d; the run ended at step %d with: %v", plantedAt, r.step, err)
			}
		})
	}
}

func startPaddock(t *testing.T, optionsOn bool) string {
	return start(t, paddockProgram, optionsOn)
}

func startZooKeeper(t *testing.T, optionsOn bool) string {
	// The response cache is keyed by Stat, so it would serve stale quota statistics, which change in place.
	debian := launch.ZooKeeper("-Dzookeeper.maxResponseCacheSize=0", "-Dorg.slf4j.simpleLogger.defaultLogLevel=off",
		"-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1")
	return start(t, func(config string, flags []string) []string {
		argv := debian(config, flags)
		if *classPath != "" {
			argv[slices.Index(argv, "-cp")+1] = *classPath
		}
		return argv
	}, optionsOn)
}

func start(t *testing.T, program launch.Program, optionsOn bool) (addr string) {
	t.Helper()
	server, err := launch.Start(launch.Options{
		Program: program,
		Dir:     t.TempDir(),
		Config: []string{
			"forceSync=no", fmt.Sprint("minSessionTimeout=", minTimeoutMs), fmt.Sprint("maxSessionTimeout=", maxTimeoutMs),
		},
		Flags: []string{
			fmt.Sprint("-Dzookeeper.extendedTypesEnabled=", optionsOn), fmt.Sprint("-Dzookeeper.enforceQuota=", optionsOn),
			fmt.Sprint("-Dznode.container.checkIntervalMs=", maxTimeoutMs),
			"-Dzookeeper.DigestAuthenticationProvider.superDigest=" + digest(superCredential),
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Kill)
	return server.Addr
}

// digest returns the identity that a credential of the form user:password proves.
func digest(credential string) string {
	user, _, _ := strings.Cut(credential, ":")
	sum := sha1.Sum([]byte(credential))
	return user + ":" + base64.StdEncoding.EncodeToString(sum[:])
}
