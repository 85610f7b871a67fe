package rig

import (
	"fmt"
	"testing"
	"time"
)

// Patience bounds every wait. Only a failing test reaches it.
const Patience = 30 * time.Second

// Scaled returns a size for the full run or for -short.
func Scaled(full, short int) int {
	if testing.Short() {
		return short
	}
	return full
}

// Eventually waits until a condition holds.
func Eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// AwaitLine waits for a line of the log that contains all of parts.
func AwaitLine(t *testing.T, s interface{ Log() string }, parts ...string) {
	t.Helper()
	found := false
	defer func() {
		if !found {
			t.Log(s.Log())
		}
	}()
	Eventually(t, fmt.Sprintf("a log line with %q", parts), func() bool { return len(Lines(s.Log(), parts...)) > 0 })
	found = true
}
