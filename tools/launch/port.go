package launch

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
)

// Ports stay below the kernel's ephemeral range, where some client's socket could take one while its server
// is down.
const firstPort, portCount = 10000, 32768 - 10000

// They are handed out in one shuffled order, so a port that is chosen but not yet open is not chosen again.
var (
	portOrder  = sync.OnceValue(func() []int { return rand.Perm(portCount) })
	portsTried atomic.Int64
)

func freePort() (port string, err error) {
	for range 100 {
		port = strconv.Itoa(firstPort + portOrder()[portsTried.Add(1)%portCount])
		var listener net.Listener
		if listener, err = net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			return port, listener.Close()
		}
	}
	return "", fmt.Errorf("find a free loopback port: %w", err)
}
