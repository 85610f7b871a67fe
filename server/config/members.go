package config

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/paddock-zk/paddock/proto"
)

const serverLines, groupLines, weightLines = "server.*", "group.*", "weight.*"

func (k *key) isMembership() bool {
	return k != nil && (k.name == serverLines || k.name == groupLines || k.name == weightLines)
}

// standaloneID is what a standalone ZooKeeper puts in its session ids.
const standaloneID = 1

// ttlOwnerByte is the top byte that marks a node's owner as a time to live, so no session id may start with it.
const ttlOwnerByte = 0xff

type member struct {
	proto.Member
	line *setting
}

func parseServerLine(l *loader, s *setting) error {
	m, err := proto.ParseMember(s.name, s.value)
	if err == nil {
		l.members = append(l.members, member{m, s})
	}
	return err
}

// parseDynamicFile offers the settings of the file that holds the membership.
func parseDynamicFile(l *loader, s *setting) error {
	if s.value == "" {
		return nil
	}
	for _, name := range l.names {
		if static := l.chosen[name]; static.key.isMembership() {
			l.fail(static, errors.New("expected server, group and weight lines only in the dynamicConfigFile"))
		}
	}
	path, err := l.path(s)
	if err != nil {
		return err
	}
	settings, err := readSettings(path)
	for _, line := range settings {
		if line.form == inFile && findKey(line.name).isMembership() {
			l.add(line)
		} else {
			l.errs = append(l.errs, fmt.Errorf("%s: %s: expected only server, group and weight lines in a dynamicConfigFile",
				line.origin, line.written()))
		}
	}
	if err == nil && len(settings) == 0 {
		return errors.New("expected a server line in that file")
	}
	return err
}

// settleMembership follows ZooKeeper: two voters make an ensemble, and so does one if standaloneEnabled is false.
func (l *loader) settleMembership() {
	l.ServerID = standaloneID
	membership := l.membership()
	voters := 0
	for _, m := range l.members {
		if !m.Observer {
			voters++
		}
	}
	switch {
	case len(l.errs) > 0:
	case len(l.members) == 0:
		if !l.standalone {
			l.fail(l.chosen["standaloneEnabled"], errors.New("expected true, or a server line"))
		}
	case voters == 0:
		l.fail(l.members[0].line, errors.New("expected a participant: an observer needs an ensemble to observe"))
	case voters > 1 || !l.standalone:
		l.settleEnsemble(membership, voters)
	case len(l.members) > 1:
		l.fail(l.members[1].line, errors.New("expected a second participant, or standaloneEnabled=false: "+
			"one participant runs standalone, and cannot have observers"))
	default:
		l.settleOnlyMember(l.members[0])
	}
}

func (l *loader) settleOnlyMember(m member) {
	myid, err := l.readMyID()
	if err != nil {
		l.errs = append(l.errs, err)
		return
	}
	ours := myid != nil && l.ServerID == m.ID
	if myid != nil && !ours {
		l.warn(myid, "does not match %s; the server runs standalone", m.line)
	}
	l.settleClientOfLine(m, ours)
}

// settleClientOfLine reconciles a server line's client address with clientPort and clientPortAddress.
func (l *loader) settleClientOfLine(m member, ours bool) {
	switch {
	case m.Client == nil:
	case !l.given("clientPort") && !l.given("clientPortAddress"):
		l.listenAs(m)
	case m.Client.Port == l.client.Port && everyAddress(l.client.Host):
		l.listenAs(m)
	case m.Client.Port != l.client.Port && ours && l.given("clientPort"):
		l.fail(m.line, fmt.Errorf("expected the same client port as clientPort (%s)", describe(l.chosen["clientPort"])))
	case *m.Client != l.client:
		l.warn(m.line, "has a client address that is not used: clientPort and clientPortAddress say %s", l.client)
	}
}

func (l *loader) listenAs(m member) {
	l.client = *m.Client
	l.derive("clientPort", strconv.Itoa(int(l.client.Port)), m.line.origin)
	l.derive("clientPortAddress", l.client.Host, m.line.origin)
}

func (l *loader) myIDPath() string { return filepath.Join(l.DataDir, "myid") }

// readMyID sets ServerID from the file myid. Without that file, which a standalone server may lack, it returns nil.
func (l *loader) readMyID() (*setting, error) {
	path := l.myIDPath()
	text, err := readText(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for i, line := range strings.Split(text, "\n") {
		if isComment(line) {
			continue
		}
		s := newSetting("myid", line, inFile, fmt.Sprintf("%s:%d", printable(path), i+1))
		id, err := strconv.ParseUint(s.value, 10, 63)
		if err != nil {
			return nil, fmt.Errorf("%s: expected this server's id alone, such as 1", s)
		}
		if l.ExtendedTypes && uint8(id) == ttlOwnerByte {
			return nil, fmt.Errorf("%s: expected an id of at most 254, because extendedTypesEnabled is true", s)
		}
		l.ServerID, l.settings = int64(id), append(l.settings, s)
		return s, nil
	}
	return nil, fmt.Errorf("%s is empty: expected this server's id, such as 1", printable(path))
}
