package config

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strconv"
	"time"
)

const exampleDataDir = "/var/lib/zookeeper"

// settle fills in and checks what depends on more than one key.
func (l *loader) settle() {
	l.settleDirectories()
	l.settleTimeouts()
	l.settleSuperDigests()
	if len(l.errs) == 0 {
		l.settleMembership()
	}
	if len(l.errs) == 0 {
		l.settleClientAddress()
	}
	if len(l.errs) == 0 && l.Membership != nil {
		l.checkPorts()
	}
}

// derive records a value that follows from another setting.
func (l *loader) derive(name, value, origin string) {
	s := l.chosen[name]
	s.value, s.origin = value, origin
}

func (l *loader) settleDirectories() {
	if !l.given("dataDir") {
		l.failMissing("dataDir", exampleDataDir)
	}
	if !l.given("dataLogDir") {
		l.DataLogDir = l.DataDir
		l.derive("dataLogDir", l.DataDir, "default, dataDir")
	}
}

func (l *loader) settleTimeouts() {
	inTicks := func(name string, timeout *time.Duration, ticks time.Duration) {
		if *timeout < 0 {
			*timeout = ticks * l.TickTime
			origin := fmt.Sprintf("%s, %d ticks", l.chosen[name].origin, ticks)
			l.derive(name, strconv.FormatInt(timeout.Milliseconds(), 10), origin)
		}
	}
	inTicks("minSessionTimeout", &l.MinSessionTimeout, minSessionTicks)
	inTicks("maxSessionTimeout", &l.MaxSessionTimeout, maxSessionTicks)
	limit := func(ticks int64) time.Duration { // at most 24 days, like ZooKeeper's int of milliseconds
		return time.Duration(min(ticks*l.TickTime.Milliseconds(), math.MaxInt32)) * time.Millisecond
	}
	l.InitLimit, l.SyncLimit = limit(l.initTicks), limit(l.syncTicks)
	if l.MinSessionTimeout > l.MaxSessionTimeout {
		l.errs = append(l.errs, fmt.Errorf("%s: expected minSessionTimeout (%s) to be at most maxSessionTimeout (%s)",
			l.source, describe(l.chosen["minSessionTimeout"]), describe(l.chosen["maxSessionTimeout"])))
	}
}

func describe(s *setting) string { return s.shown() + " from " + s.origin }

func (l *loader) settleClientAddress() {
	switch {
	case l.given("clientPort"):
	case l.given("clientPortAddress"):
		l.fail(l.chosen["clientPortAddress"], errors.New("expected clientPort to be set too"))
	default:
		l.failMissing("clientPort", "2181")
	}
	if everyAddress(l.client.Host) {
		l.client.Host = ""
		l.chosen["clientPortAddress"].value = "(every address)"
	}
	l.ClientAddress = l.client.String()
}

// everyAddress is true of 0.0.0.0 too, on which Java accepts IPv6 as well.
func everyAddress(host string) bool {
	addr, err := netip.ParseAddr(host)
	return host == "" || err == nil && addr.IsUnspecified()
}
