package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paddock-zk/paddock/proto"
)

// A parser checks a setting and stores it. Its error says what is expected; the loader adds where and which key.
type parser func(*loader, *setting) error

const (
	minSessionTicks, maxSessionTicks = 2, 20
	minSnapshots                     = 3
)

// parseInt takes hex as well, which is how jute.maxbuffer is usually written.
func parseInt(text, unit string, least, most int64) (int64, error) {
	digits, base := text, 10
	if hex, ok := strings.CutPrefix(strings.ToLower(text), "0x"); ok {
		digits, base = hex, 16
	}
	n, err := strconv.ParseInt(digits, base, 64)
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("expected a whole number of %s from %d to %d", unit, least, most)
	}
	return n, nil
}

func number(unit string, least, most int64, store func(*loader, int64)) parser {
	return func(l *loader, s *setting) error {
		n, err := parseInt(s.value, unit, least, most)
		store(l, n)
		return err
	}
}

func millis(least, most int64, store func(*loader, time.Duration)) parser {
	return number("milliseconds", least, most, func(l *loader, n int64) { store(l, time.Duration(n)*time.Millisecond) })
}

// ticks takes 0, which is ZooKeeper's value for a limit that is not set, as the default.
func ticks(store func(*loader, int64)) parser {
	parse := number("ticks", 0, math.MaxInt32, store)
	return func(l *loader, s *setting) error {
		if _, err := parseInt(s.value, "ticks", 0, 0); err == nil {
			s.value = s.key.def
		}
		return parse(l, s)
	}
}

// connections stores a limit, with 0 for none.
func connections(store func(*loader, int)) parser {
	return number("connections", -1, math.MaxInt32, func(l *loader, n int64) { store(l, max(int(n), 0)) })
}

func sessionTimeout(store func(*loader, time.Duration)) parser {
	parse := millis(1, math.MaxInt32, store)
	return func(l *loader, s *setting) error {
		if s.value == "-1" {
			store(l, -1)
		} else if err := parse(l, s); err != nil {
			return fmt.Errorf("%w, or -1 for the default", err)
		}
		return nil
	}
}

func parseBool(text string) (bool, error) {
	on := strings.EqualFold(text, "true")
	if !on && !strings.EqualFold(text, "false") {
		return false, errors.New("expected true or false")
	}
	return on, nil
}

func boolean(store func(*loader, bool)) parser {
	return func(l *loader, s *setting) error {
		on, err := parseBool(s.value)
		store(l, on)
		return err
	}
}

// safeguard parses a yes/no key whose default protects the data. ZooKeeper drops the protection for one exact word
// and nothing else, not even that word with a comment, so a line that was harmless there stays harmless here.
func safeguard(unsafeWord, risk string, store func(l *loader, unsafe bool)) parser {
	return func(l *loader, s *setting) error {
		unsafe := s.literal == unsafeWord
		store(l, unsafe)
		if unsafe {
			l.warn(s, "%s", risk)
			return nil
		}
		sameAsDefault := map[string]string{"yes": "true", "no": "false"}[s.key.def]
		if !strings.EqualFold(s.value, s.key.def) && !strings.EqualFold(s.value, sameAsDefault) {
			s.value = s.literal
			l.warn(s, "has no effect, as in ZooKeeper, which acts only on the word %s with no quotes or comment",
				unsafeWord)
			s.note = "ignored"
		}
		s.value = s.key.def
		return nil
	}
}

func oneOf(choices ...string) parser {
	return func(_ *loader, s *setting) error {
		if !slices.Contains(choices, strings.ToLower(s.value)) {
			return errors.New("expected " + strings.Join(choices, " or "))
		}
		return nil
	}
}

func parseClientPort(l *loader, s *setting) (err error) {
	if l.client.Port, err = proto.ParsePort(s.value); err != nil {
		return errors.New("expected a port from 0 to 65535")
	}
	return nil
}

func parseClientHost(l *loader, s *setting) (err error) {
	if l.client.Host, err = proto.ParseHost(s.value); err != nil {
		return errors.New("expected a host name or an IP address, without a port")
	}
	return nil
}

func parseRetainCount(l *loader, s *setting) error {
	n, err := parseInt(s.value, "snapshots", -1, math.MaxInt32)
	if err == nil && n < minSnapshots {
		l.warn(s, "is raised to %d, as in ZooKeeper", minSnapshots)
		n, s.value = minSnapshots, strconv.Itoa(minSnapshots)
	}
	l.SnapRetainCount = int(n)
	return err
}

// zooKeeperWords are all of ZooKeeper's four-letter words.
var zooKeeperWords = strings.Fields(
	"conf cons crst dirs dump envi gtmk hash isro mntr ruok srst srvr stat stmk wchc wchp wchs *")

func parseWhitelist(l *loader, s *setting) error {
	for word := range strings.SplitSeq(s.value, ",") {
		switch word = trim(word); {
		case slices.Contains(zooKeeperWords, word):
			l.FourLetterWords = append(l.FourLetterWords, word)
		case word != "":
			l.Warnings = append(l.Warnings, fmt.Sprintf("%s: %s: %.20q is no four-letter word; "+
				"expected words such as ruok with commas between them, or *", s.origin, s.written(), word))
		}
	}
	return nil
}
