package launch

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// Ports stay below the kernel's ephemeral range, where some client's socket could take one while its server
// is down.
const firstPort, portCount = 10000, 32768 - 10000

// claims keeps a UDP socket open on the number of each port that was handed out. No process then chooses it
// again while its server is down or yet to start.
var claims sync.Map

func freePort() (port string, err error) {
	for range 100 {
		port = strconv.Itoa(firstPort + rand.IntN(portCount))
		var claim net.PacketConn
		if claim, err = net.ListenPacket("udp", "127.0.0.1:"+port); err != nil {
			continue
		}
		claims.Store(port, claim)
		var listener net.Listener
		if listener, err = net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			return port, listener.Close()
		}
	}
	return "", fmt.Errorf("find a free loopback port: %w", err)
}
