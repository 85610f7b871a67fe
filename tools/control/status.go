package control

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"regexp"
	"time"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/server/config"
)

const answerTimeout = 5 * time.Second

var modeLine = regexp.MustCompile(`(?m)^Mode: [a-z-]+$`)

// Status prints the server's mode. It fails unless the server is serving.
func (s Server) Status() error {
	host, port, err := s.clientAddress()
	if err != nil {
		return err
	}
	fmt.Fprintf(s.Stdout, "Client port found: %s. Client address: %s. Client SSL: false.\n", port, host)
	answer, err := askServer(host, port)
	mode := modeLine.FindString(answer)
	if state, _ := askMigration(host, port); mode != "" { // the mode stays the last line, where scripts look for it
		fmt.Fprint(s.Stdout, state)
	}
	fmt.Fprintln(s.Stdout, cmp.Or(mode, "Error contacting service. It is probably not running."))
	if mode != "" {
		return nil
	}
	return cmp.Or(err, fmt.Errorf("the port is open, but srvr answers %.80q; "+
		"a server does not serve while it recovers its data or waits for a quorum", answer))
}

func (s Server) clientAddress() (host, port string, err error) {
	address, err := config.ClientAddress([]string{s.ConfigPath}, os.Getenv)
	if err != nil {
		return "", "", err
	}
	host, port, err = net.SplitHostPort(address)
	return cmp.Or(host, "localhost"), port, err
}

// askServer sends the one word that no whitelist turns off.
func askServer(host, port string) (string, error) {
	return client.Word(net.JoinHostPort(host, port), "srvr", answerTimeout)
}
