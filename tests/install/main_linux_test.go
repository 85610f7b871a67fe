// Package install checks what packaging holds. No container engine, kubelet or systemd runs here: their files are
// read, and the commands in them are run as processes.
package install

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tests/rig"
)

// scratch outlives single tests, and any user may enter it.
var scratch string

func TestMain(m *testing.M) {
	scratch = must(os.MkdirTemp("", "install"))
	defer os.RemoveAll(scratch)
	check(os.Chmod(scratch, 0o755))
	m.Run()
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func inCheckout(path string) string { return must(filepath.Abs(filepath.Join("../..", path))) }

// image holds what the Dockerfile puts on the PATH, and the entry point.
var image = sync.OnceValue(func() string {
	bin := filepath.Join(scratch, "bin")
	check(rig.BuildInstallation(bin))
	entryPoint := must(os.ReadFile(inCheckout("packaging/docker/docker-entrypoint.sh")))
	check(os.WriteFile(filepath.Join(bin, "docker-entrypoint.sh"), entryPoint, 0o755))
	return bin
})

// expectService writes through one address and reads through another.
func expectService(t *testing.T, writeTo, readFrom string) {
	t.Helper()
	dial := func(addr string) (conn *client.Conn) {
		rig.Eventually(t, "a session on "+addr, func() bool {
			var err error
			conn, err = client.Dial(addr)
			return err == nil
		})
		return conn
	}
	writer, reader := dial(writeTo), dial(readFrom)
	defer writer.Drop()
	defer reader.Drop()
	path, err := writer.Create("/installed-", []byte("yes"), proto.ModePersistentSequential)
	rig.Must(t, err)
	rig.Must(t, reader.Sync())
	if data, _, err := reader.Get(path); err != nil || string(data) != "yes" {
		t.Fatalf("read %q, %v", data, err)
	}
}
