package examples

import (
	"testing"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tests/rig"
)

func setting(value string) string { return `{"mode":"` + value + `"}` }

func (a *actor) uses(value string) {
	a.t.Helper()
	a.await(`using map["mode":"`+value+`"]`, 1)
}

func TestConfigFollowsThroughBadEditsDeletionAndExpiry(t *testing.T) {
	s := newStage(t, "config")
	watcher := s.startVia(s.newRelay().loseReply(proto.OpGetData, s.path), mortal, "watch")
	watcher.awaitCut(t) // so it has met a missing node
	watcher.heal()
	s.run("set", setting("first"))
	watcher.uses("first")

	s.start("set", "{").exits(1)
	s.start("set", "null").exits(1)
	_, err := s.Set(s.path, []byte("{"), -1)
	rig.Must(t, err)
	watcher.await("ignored:", 1)

	rig.Must(t, s.Delete(s.path, -1))
	s.run("set", setting("anew"))
	watcher.uses("anew")

	watcher.cut()
	s.run("set", setting("missed"))
	s.expire(watcher.relay)
	watcher.await("config: the session expired", 1)
	watcher.uses("missed")

	reads := watcher.reads.Load()
	watcher.cut()
	watcher.heal()
	rig.Eventually(t, "a read that finds no change", func() bool { return watcher.reads.Load() > reads })
	s.run("set", setting("later"))
	watcher.uses("later")
	watcher.hasSaid("using", 4)
	watcher.hasSaid("ignored:", 1)
}

func TestConfigOutlivesItsPublisherAndARetryUndoesNothing(t *testing.T) {
	s := newStage(t, "config")
	watcher := s.start("watch")
	publish := func(value string) *actor {
		a := s.startVia(s.newRelay().loseReply(proto.OpSetData, value), "set", setting(value))
		a.awaitCut(t)
		watcher.uses(value)
		return a
	}
	alone := publish("alone")
	alone.heal()
	alone.exits(0)

	overtaken := publish("overtaken")
	publish("last").kill()
	overtaken.heal()
	overtaken.exits(1)
	s.start("watch").uses("last")
}
