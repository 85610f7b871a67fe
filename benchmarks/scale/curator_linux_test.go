//go:build interop

package main

import "testing"

func TestCurator(t *testing.T) { expectSoundFigures(t, tinyPlan(t, "", "curator")) }
