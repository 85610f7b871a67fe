package peer

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"math"
	"net"
	"net/netip"
	"strings"

	"github.com/paddock-zk/paddock/proto"
)

// A header is what the dialler of an election port says first. It gets no reply.
//
//	version int64, server id int64, the dialler's election addresses as a string, joined by "|"
//
// A version of 0 or more is the oldest form: it is the server id, and nothing follows.
type header struct {
	id        int64
	addresses []proto.Endpoint
}

const (
	versionOneAddress    = -65536
	versionManyAddresses = -65535
	maxAddressBytes      = 2048
	// maxDialBacks bounds the dials that one header can cause.
	maxDialBacks = 8
	// anonymousID is claimed by observers that have no id.
	anonymousID = math.MaxInt64
)

func (h header) append(dst []byte) []byte {
	version := int64(versionOneAddress)
	if len(h.addresses) > 1 {
		version = versionManyAddresses
	}
	return proto.AppendString(proto.AppendInt64(proto.AppendInt64(dst, version), h.id), join(h.addresses))
}

func join(addresses []proto.Endpoint) string {
	var texts []string
	for _, at := range addresses {
		texts = append(texts, at.String())
	}
	return strings.Join(texts, "|")
}

// readHeader leaves out wildcard addresses, which say where the dialler listens but not how to reach it.
func readHeader(r *bufio.Reader) (h header, err error) {
	var version int64
	if err := binary.Read(r, binary.BigEndian, &version); err != nil || version >= 0 {
		return header{id: version}, err
	}
	if version != versionOneAddress && version != versionManyAddresses {
		return header{}, fmt.Errorf("%w: unknown election protocol %d", proto.ErrMalformed, version)
	}
	if err := binary.Read(r, binary.BigEndian, &h.id); err != nil {
		return header{}, err
	}
	if h.id < 0 {
		return header{}, fmt.Errorf("%w: negative server id %d", proto.ErrMalformed, h.id)
	}
	addresses, err := proto.ReadBuffer(r, maxAddressBytes)
	if err != nil {
		return header{}, err
	}
	for text := range strings.SplitSeq(string(addresses), "|") {
		at, ok := parseEndpoint(text)
		if !ok {
			return header{}, fmt.Errorf("%w: %.80q is not HOST:PORT", proto.ErrMalformed, text)
		}
		if addr, _ := netip.ParseAddr(at.Host); !addr.Unmap().IsUnspecified() && len(h.addresses) < maxDialBacks {
			h.addresses = append(h.addresses, at)
		}
	}
	return h, nil
}

func parseEndpoint(text string) (at proto.Endpoint, ok bool) {
	host, port, err := net.SplitHostPort(text)
	if err == nil {
		at.Host, err = proto.ParseHost(host)
	}
	if err == nil {
		at.Port, err = proto.ParsePort(port)
	}
	return at, err == nil
}
