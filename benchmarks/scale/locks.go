package main

import (
	"context"
	_ "embed"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/paddock-zk/paddock/net/client"
)

const (
	lockTime = 2 * time.Second
	// curatorWarmup is for the client's JVM.
	curatorWarmup = 4 * time.Second

	handOvers = "Hand-overs"
)

// contenders is at least two, or the lock would not change hands.
func (t *trial) contenders() int { return max(t.size, 2) }

func goLocks(t *trial) error {
	locks := make([]*zk.Lock, t.contenders())
	for i := range locks {
		c, _, err := zk.Connect([]string{t.server.Addr}, client.DefaultTimeout, zk.WithLogger(log.New(io.Discard, "", 0)))
		if err != nil {
			return err
		}
		defer c.Close()
		context.AfterFunc(t.ctx, c.Close)
		if _, _, err := c.Exists("/"); err != nil { // waits for the session
			return err
		}
		locks[i] = zk.NewLock(c, t.root, zk.WorldACL(zk.PermAll))
	}
	var holders, taken atomic.Int64
	start, stop := time.Now(), stopAfter(t.span(lockTime))
	err := inParallel(len(locks), len(locks), func(i int) error {
		for more := true; more; more = !stop.Load() {
			if err := locks[i].Lock(); err != nil {
				return err
			}
			alone := holders.Add(1) == 1
			taken.Add(1)
			runtime.Gosched() // gives a second holder its chance to show
			holders.Add(-1)
			if err := locks[i].Unlock(); err != nil {
				return err
			}
			if !alone {
				return wrong("two sessions hold the lock")
			}
		}
		return nil
	})
	if err == nil {
		t.add(figure{label: handOvers, value: float64(taken.Load()) / time.Since(start).Seconds(), unit: perSecond})
	}
	return err
}

//go:embed LockHandOvers.java
var curatorProgram []byte

func curatorLocks(t *trial) error {
	source := filepath.Join(t.Dir, "LockHandOvers.java")
	if err := os.WriteFile(source, curatorProgram, 0o600); err != nil {
		return err
	}
	var jars []string
	for jar := range strings.FieldsSeq("curator-recipes curator-framework curator-client zookeeper guava slf4j-simple") {
		jars = append(jars, "/usr/share/java/"+jar+".jar")
	}
	ms := func(d time.Duration) string { return fmt.Sprint(t.span(d).Milliseconds()) }
	// The first tier alone is done compiling within the warm-up. The second would take a core throughout.
	java := exec.CommandContext(t.ctx, "java", "-XX:TieredStopAtLevel=1", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
		"-cp", strings.Join(jars, ":"), source, t.server.Addr, t.root, fmt.Sprint(t.contenders()), ms(curatorWarmup), ms(lockTime))
	var complaints strings.Builder
	java.Stderr = &complaints
	output, err := java.Output()
	if err != nil {
		return fmt.Errorf("java, which needs a JDK and Debian's libcurator-recipes-java: %w: %s", err, &complaints)
	}
	rate, err := strconv.ParseFloat(strings.TrimSpace(string(output)), 64)
	if err == nil {
		t.add(figure{label: handOvers, value: rate, unit: perSecond})
	}
	return err
}
