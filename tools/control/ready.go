package control

import (
	"errors"
	"io"
	"net"
	"os"
	"strconv"
)

// readyVariable names the descriptor of a pipe to the script that started the server.
const readyVariable = "PADDOCK_READY_FD"

// AnnounceReady tells the script or the systemd that started this server, if either did, that it is ready.
func AnnounceReady(getenv func(string) string) error {
	var starter io.WriteCloser
	if fd, err := strconv.ParseUint(getenv(readyVariable), 10, 31); err == nil {
		starter = os.NewFile(uintptr(fd), readyVariable)
	} else if socket := getenv("NOTIFY_SOCKET"); socket == "" {
		return nil
	} else if starter, err = net.Dial("unixgram", socket); err != nil { // see sd_notify(3)
		return err
	}
	_, err := io.WriteString(starter, "READY=1\n")
	return errors.Join(err, starter.Close())
}
