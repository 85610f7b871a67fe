package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/proto"
)

// defaultFile is read when the arguments name no other.
const defaultFile = "conf/zoo.cfg"

// Load reads the configuration. args holds -D flags, JVM flags to ignore, and either a file or
// PORT DATADIR [TICK [MAXCNXNS]]. The file wins over the command line, and that over the environment.
// The error has a line for each fault.
func Load(args []string, getenv func(string) string) (*Config, error) {
	l, err := read(args, getenv)
	if err != nil {
		return nil, err
	}
	return l.finish()
}

// Directories returns dataDir and dataLogDir as Load would, whatever is wrong with the other settings. Scripts need
// them before myid exists, and to stop a server whose file has since been broken.
func Directories(args []string, getenv func(string) string) (dataDir, dataLogDir string, err error) {
	l, err := read(args, getenv)
	if err != nil {
		return "", "", err
	}
	l.errs = nil
	for _, name := range []string{"dataDir", "dataLogDir"} {
		if s := l.chosen[name]; s != nil {
			l.apply(s)
		}
	}
	if l.chosen["dataDir"] == nil {
		l.failMissing("dataDir", exampleDataDir)
	}
	return l.DataDir, cmp.Or(l.DataLogDir, l.DataDir), errors.Join(l.errs...)
}

// ClientAddress is Directories for the client port. It needs myid only if that port is in the server line.
func ClientAddress(args []string, getenv func(string) string) (string, error) {
	l, err := read(args, getenv)
	if err != nil {
		return "", err
	}
	cfg, err := l.finish()
	switch {
	case err == nil:
		return cfg.ClientAddress, nil
	case l.client.Port == 0:
		return "", err
	case everyAddress(l.client.Host):
		l.client.Host = ""
	}
	return l.client.String(), nil
}

func read(args []string, getenv func(string) string) (*loader, error) {
	flags, operands, err := splitArguments(args)
	if err != nil {
		return nil, err
	}
	l := newLoader()
	own, err := l.readOperands(operands)
	if err != nil {
		return nil, err
	}
	for _, s := range slices.Concat(environmentSettings(getenv), flags, own) {
		l.add(s)
	}
	return l, nil
}

// A loader picks one setting for each key, applies them, then settles the keys that depend on each other.
type loader struct {
	Config
	source string              // the file's name, for messages
	chosen map[string]*setting // by name
	names  []string            // of chosen, in order of first appearance
	typos  map[string]*setting // unknown settings, by the key nearest to each
	errs   []error

	client     proto.Endpoint
	standalone bool
	members    []member
	groups     []group
	weights    []weight

	initTicks, syncTicks int64
}

func newLoader() *loader {
	return &loader{source: commandLine, chosen: map[string]*setting{}, typos: map[string]*setting{}}
}

func (l *loader) readOperands(operands []string) ([]*setting, error) {
	const expected = "expected the path of a zoo.cfg, or PORT DATADIR [TICK [MAXCNXNS]]"
	switch len(operands) {
	case 0:
		if _, err := os.Stat(defaultFile); err != nil {
			return nil, fmt.Errorf("there is no %s here: %s. The smallest zoo.cfg has the lines "+
				"dataDir=./data and clientPort=2181", defaultFile, expected)
		}
		return l.readOperands([]string{defaultFile})
	case 1:
		l.source = printable(operands[0])
		return readSettings(operands[0])
	}
	names := []string{"clientPort", "dataDir", "tickTime", "maxClientCnxns"}
	if _, err := proto.ParsePort(operands[0]); err != nil || len(operands) > len(names) {
		return nil, fmt.Errorf("%d arguments, starting with %q: %s", len(operands), operands[0], expected)
	}
	var settings []*setting
	for i, operand := range operands {
		settings = append(settings, argument(names[i], operand))
	}
	if len(operands) < len(names) {
		unlimited := argument("maxClientCnxns", "0")
		unlimited.origin = "default without a file"
		settings = append(settings, unlimited)
	}
	return settings, nil
}

// add offers a setting, which is stronger than all before it unless ZooKeeper would ignore it.
func (l *loader) add(s *setting) {
	s.key = findKey(s.name)
	switch {
	case s.form == bareFlag && !ownsFlag(s):
		return
	case s.key == nil:
		l.warnUnknown(s)
		return
	case s.misplaced() && s.key.exact:
		l.warn(s, "has no effect, as in ZooKeeper; %s", s.key.advice(s.name))
		return
	}
	winner, loser := s, l.chosen[s.name]
	if loser == nil {
		l.chosen[s.name], l.names = s, append(l.names, s.name)
		return
	}
	if winner.misplaced() && !loser.misplaced() {
		winner, loser = loser, winner
	}
	l.chosen[s.name] = winner
	switch {
	case winner.value == loser.value || s.key.class == inert:
	case s.key.name == serverLines:
		// Three lines with one id would otherwise become three standalone servers.
		l.fail(winner, fmt.Errorf("expected an id of its own, but %s has the same", loser.origin))
	default:
		l.warn(loser, "is overridden by %s", winner)
	}
}

// ownsFlag tells our flags without the prefix zookeeper. from those of the JVM, log4j and other programs.
func ownsFlag(s *setting) bool {
	if s.key != nil {
		return !s.misplaced() || s.key.class == applied && !s.key.isFamily()
	}
	space, _, _ := strings.Cut(s.name, ".")
	return slices.Contains([]string{"jute", "znode", "readonlymode", "paddock"}, space)
}

// warnUnknown leaves the value out, since the key may be a misspelt password.
func (l *loader) warnUnknown(s *setting) {
	nearest := nearestKey(s.name)
	l.typos[nearest] = s
	l.Warnings = append(l.Warnings,
		fmt.Sprintf("%s: unknown key %s is ignored; the nearest real one is %s", s.origin, s.written(), nearest))
}

func (l *loader) finish() (*Config, error) {
	for _, k := range keys {
		if k.class != applied || k.isFamily() {
			continue
		}
		if l.chosen[k.name] == nil {
			l.chosen[k.name] = &setting{name: k.name, value: k.def, literal: k.def, form: inFile, origin: byDefault, key: k}
		}
		l.apply(l.chosen[k.name])
	}
	for _, name := range l.names {
		if s := l.chosen[name]; s.key.class != applied || s.key.isFamily() {
			l.apply(s)
		}
	}
	// Keys are compared only once each is sound, so that one fault gives one message.
	if len(l.errs) == 0 {
		l.settle()
	}
	if len(l.errs) > 0 {
		return nil, errors.Join(l.errs...)
	}
	c := l.Config
	return &c, nil
}

const byDefault = "default"

func (l *loader) apply(s *setting) {
	l.settings = append(l.settings, s)
	if s.key.class != applied {
		s.note = "no effect"
	} else if s.origin != byDefault && s.misplaced() {
		l.warn(s, "is applied, but ZooKeeper ignores it in this form; %s", s.key.advice(s.name))
	}
	if s.key.parse == nil || s.origin == byDefault && s.value == "" {
		return
	}
	if err := s.key.parse(l, s); err != nil {
		l.fail(s, err)
	}
}

// given reports whether the operator set an applied key.
func (l *loader) given(name string) bool { return l.chosen[name].origin != byDefault }

func (l *loader) warn(s *setting, format string, args ...any) {
	l.Warnings = append(l.Warnings, s.String()+" "+fmt.Sprintf(format, args...))
}

func (l *loader) fail(s *setting, err error) { l.errs = append(l.errs, fmt.Errorf("%s: %w", s, err)) }

func (l *loader) failMissing(name, example string) {
	err := fmt.Errorf("%s: %s is not set: expected a line such as %s=%s", l.source, name, name, example)
	if typo := l.typos[name]; typo != nil {
		err = fmt.Errorf("%w; %s has the unknown key %s", err, typo.origin, typo.written())
	}
	l.errs = append(l.errs, err)
}
