package control

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/paddock-zk/paddock/store"
)

// Cleanup asks the server to keep only this many snapshots and the log that they need, and waits until it has
// purged the rest. A server that is not running finds the request when it starts. Many cron jobs also name
// the directory; unless dir is "", it must be dataDir.
func (s Server) Cleanup(dir string, snapshots int) error {
	host, port, err := s.clientAddress()
	if err != nil {
		return err
	}
	dataDir, _, err := s.directories()
	if err != nil {
		return err
	}
	if dir != "" && !sameFile(dir, dataDir) {
		return fmt.Errorf("%s is not the dataDir of %s, which is %s; --config chooses another server", dir, s.ConfigPath, dataDir)
	}
	request := store.PurgeRequest(dataDir, snapshots)
	if err := leaveRequest(request); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("dataDir %s holds no data of Paddock's, and ZooKeeper's files are never purged", dataDir)
	} else if err != nil {
		return fmt.Errorf("cannot ask the server to purge: %w", err)
	}
	if _, err := askServer(host, port); err != nil {
		fmt.Fprintf(s.Stdout, "The server does not answer (%v). It will purge when it next runs.\n", err)
		return nil
	}
	if !await(func() bool { return wasTaken(request) }) {
		return fmt.Errorf("the server has not purged after %v; look at its log. The request stands: %s", patience, request)
	}
	fmt.Fprintf(s.Stdout, "Purged all but the newest %d snapshots and the log that is still needed.\n", snapshots)
	return nil
}
