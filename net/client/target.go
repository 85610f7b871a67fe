package client

import (
	"fmt"
	"net"
	"strings"

	"github.com/paddock-zk/paddock/proto"
)

const defaultPort = "2181"

// parseConnectString splits "host[:port],host[:port][/chroot]". Without a chroot, root is empty.
func parseConnectString(text string) (addrs []string, root string, err error) {
	hosts, root, _ := strings.Cut(text, "/")
	if root != "" {
		if root = "/" + root; !proto.ValidPath([]byte(root)) {
			return nil, "", fmt.Errorf("connect string %q: the chroot %q is not a valid path", text, root)
		}
	}
	for addr := range strings.SplitSeq(hosts, ",") {
		addr = strings.TrimSpace(addr)
		if !strings.Contains(addr, ":") || strings.HasSuffix(addr, "]") {
			addr += ":" + defaultPort
		}
		host, port, err := net.SplitHostPort(addr)
		if err == nil {
			_, err = proto.ParsePort(port)
		}
		if err != nil || host == "" {
			return nil, "", fmt.Errorf("connect string %q: %q is not HOST:PORT", text, addr)
		}
		addrs = append(addrs, addr)
	}
	return addrs, root, nil
}

// ServerPath returns the server's name for a path: the path with the chroot before it.
func (s *Session) ServerPath(path string) string {
	if path == "/" && s.root != "" {
		return s.root
	}
	return s.root + path
}

// ClientPath undoes ServerPath. A path outside the chroot is returned as it is.
func (s *Session) ClientPath(path string) string {
	rest, ok := strings.CutPrefix(path, s.root)
	switch {
	case ok && rest == "":
		return "/"
	case ok && rest[0] == '/':
		return rest
	}
	return path
}

// Unrooted returns a view of the same session without its chroot, which can reach /zookeeper.
func (s *Session) Unrooted() *Session { return &Session{link: s.link} }
