//go:build !linux

package peer

import (
	"net"
	"time"
)

// limitUnacknowledged needs Linux. Elsewhere only an idle connection is found dead quickly.
func limitUnacknowledged(*net.TCPConn, time.Duration) error { return nil }
