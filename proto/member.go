package proto

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// A Member is one server of an ensemble, as a membership line describes it:
//
//	server.ID = PEER { "|" PEER } [ ";" [ HOST ":" ] clientPort ]
//	PEER      = HOST ":" quorumPort ":" electionPort [ ":participant" | ":observer" ]
//	HOST      = name | IPv4 | "[" IPv6 "]"
type Member struct {
	ID       int64
	Peers    []Peer // at least one
	Observer bool
	Client   *Endpoint // nil if the line has no client port
}

// A Peer is an address at which the other servers reach a member.
type Peer struct {
	Host                     string
	QuorumPort, ElectionPort uint16
}

// An Endpoint is an address to listen on. An empty host is every address.
type Endpoint struct {
	Host string
	Port uint16
}

// String returns the form that net.Listen takes.
func (e Endpoint) String() string { return net.JoinHostPort(e.Host, strconv.Itoa(int(e.Port))) }

var errMemberSyntax = errors.New("expected HOST:QUORUM_PORT:ELECTION_PORT[:observer][;[HOST:]CLIENT_PORT], " +
	"with an IPv6 host in brackets")

// ParseMember parses the two sides of a membership line. It looks up no names.
func ParseMember(key, value string) (Member, error) {
	digits, isServer := strings.CutPrefix(key, "server.")
	id, err := strconv.ParseUint(digits, 10, 63)
	if !isServer || err != nil {
		return Member{}, errors.New("expected the key server.ID, where ID is a number from 0 up")
	}
	m := Member{ID: int64(id)}
	peers, client, _ := strings.Cut(value, ";")
	role := ""
	for text := range strings.SplitSeq(peers, "|") {
		peer, peerRole, err := parsePeer(text)
		if err != nil {
			return Member{}, err
		}
		if peerRole != "" {
			if role != "" && role != peerRole {
				return Member{}, errors.New("expected the same role on every address")
			}
			role = peerRole
		}
		m.Peers = append(m.Peers, peer)
	}
	m.Observer = role == "observer"
	if strings.TrimSpace(client) != "" {
		if m.Client, err = parseClient(client); err != nil {
			return Member{}, err
		}
	}
	return m, nil
}

func parsePeer(text string) (peer Peer, role string, err error) {
	fields := splitAddress(text)
	if len(fields) != 3 && len(fields) != 4 {
		return Peer{}, "", errMemberSyntax
	}
	if peer.Host, err = ParseHost(fields[0]); err != nil {
		return Peer{}, "", err
	}
	if peer.QuorumPort, err = ParsePort(fields[1]); err != nil {
		return Peer{}, "", err
	}
	if peer.ElectionPort, err = ParsePort(fields[2]); err != nil {
		return Peer{}, "", err
	}
	if peer.QuorumPort == peer.ElectionPort {
		return Peer{}, "", errors.New("expected the quorum port and the election port to differ")
	}
	if len(fields) == 4 {
		if role = strings.ToLower(fields[3]); role != "participant" && role != "observer" {
			return Peer{}, "", fmt.Errorf("expected the role participant or observer, not %q; "+
				"a client port follows a semicolon", fields[3])
		}
	}
	return peer, role, nil
}

func parseClient(text string) (client *Endpoint, err error) {
	fields := splitAddress(text)
	if len(fields) > 2 {
		return nil, errMemberSyntax
	}
	client = new(Endpoint)
	if len(fields) == 2 {
		if client.Host, err = ParseHost(fields[0]); err != nil {
			return nil, err
		}
	}
	client.Port, err = ParsePort(fields[len(fields)-1])
	return client, err
}

// splitAddress splits at the colons that follow a bracketed host, and trims each field.
func splitAddress(text string) []string {
	hostEnd := strings.IndexByte(text, ']') + 1
	fields := strings.Split(text[hostEnd:], ":")
	fields[0] = text[:hostEnd] + fields[0]
	for i := range fields {
		fields[i] = strings.TrimSpace(fields[i])
	}
	return fields
}

// The letter keeps a mistyped IPv4 address from passing as a name.
var hostName = regexp.MustCompile(`^[\w.-]*[A-Za-z][\w.-]*$`)

// ParseHost checks a host name or an IP address, and returns it without brackets.
func ParseHost(text string) (string, error) {
	host := text
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		host = text[1 : len(text)-1]
	}
	addr, err := netip.ParseAddr(host)
	if err == nil && (addr.Zone() == "" || zoneName.MatchString(addr.Zone())) || hostName.MatchString(text) {
		return host, nil
	}
	return "", fmt.Errorf("expected a host name or an IP address, not %q", text)
}

var zoneName = regexp.MustCompile(`^[\w.-]+$`)

// ParsePort parses a decimal TCP port.
func ParsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0, fmt.Errorf("expected a port from 0 to 65535, not %q", text)
	}
	return uint16(port), nil
}
