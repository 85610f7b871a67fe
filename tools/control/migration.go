package control

import (
	"errors"
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/server/admin"
	"github.com/paddock-zk/paddock/store"
)

// migrationPatience is far more than a request needs to be seen and committed. A refusal shows only as silence.
const migrationPatience = 5 * time.Second

var migrationAnswer = regexp.MustCompile(`^Migration: [ -~]+\n[ -~]+\n$`)

// EndMigration makes the whole ensemble give new sessions random passwords.
func (s Server) EndMigration() error { return s.setMigration(false) }

// ReopenMigration makes it give them passwords that ZooKeeper accepts.
func (s Server) ReopenMigration() error { return s.setMigration(true) }

func (s Server) setMigration(on bool) error {
	host, port, err := s.clientAddress()
	if err != nil {
		return err
	}
	dataDir, _, err := s.directories()
	if err != nil {
		return err
	}
	state, err := askMigration(host, port)
	if err != nil {
		return fmt.Errorf("this needs a Paddock server that is serving: %w", err)
	}
	request := store.MigrationRequest(dataDir, on)
	if err := leaveRequest(request); err != nil {
		return fmt.Errorf("cannot ask the server: %w", err)
	}
	defer os.Remove(request) // it must not take effect at some later time
	var taken time.Time
	await(func() bool {
		if taken.IsZero() && wasTaken(request) {
			taken = time.Now()
		}
		state, _ = askMigration(host, port)
		return !taken.IsZero() && (strings.HasPrefix(state, admin.MigrationLine(on)) || time.Since(taken) > migrationPatience)
	})
	if fmt.Fprint(s.Stdout, state); !strings.HasPrefix(state, admin.MigrationLine(on)) {
		return errors.New("nothing has changed. The migration cannot end while a ZooKeeper server is a member; " +
			"the log of this server or of the leader has the reason")
	}
	return nil
}

func askMigration(host, port string) (string, error) {
	answer, err := client.Word(net.JoinHostPort(host, port), admin.MigrationWord, answerTimeout)
	if err == nil && !migrationAnswer.MatchString(answer) {
		err = fmt.Errorf("%s answers %.80q", admin.MigrationWord, answer)
	}
	if err != nil {
		return "", err
	}
	return answer, nil
}
