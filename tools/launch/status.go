package launch

import (
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
)

// probeTimeout is short because a server that is starting or frozen may leave a probe unanswered.
const probeTimeout = 250 * time.Millisecond

// A Status is what srvr says of a server that serves.
type Status struct {
	Mode string // standalone, leader, follower or observer
	Zxid proto.Zxid
}

var statusLines = regexp.MustCompile(`\nZxid: 0x([0-9a-f]+)\nMode: (\S+)\n`)

// Status asks once. It fails if the server is down, slow to answer or not serving.
func (s *Server) Status() (Status, error) {
	answer, err := client.Word(s.Addr, "srvr", probeTimeout)
	fields := statusLines.FindStringSubmatch(answer)
	if fields == nil {
		if err == nil {
			err = fmt.Errorf("%s is not serving: srvr says %.80q", s.Addr, answer)
		}
		return Status{}, err
	}
	zxid, err := strconv.ParseUint(fields[1], 16, 64)
	return Status{fields[2], proto.Zxid(zxid)}, err
}
