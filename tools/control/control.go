// Package control does the work of ZooKeeper's and Kafka's scripts, which in Paddock only set up the environment.
//
// Standard output keeps the words that operators' scripts match; reasons are returned as errors. A verb returns
// when its effect is there to see, not after a pause, and signals a process only once it knows it for the server.
package control

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/paddock-zk/paddock/server/config"
)

// MainClass is on the command line of every server that a script starts, because check and stop scripts look for it.
const MainClass = "org.apache.zookeeper.server.quorum.QuorumPeerMain"

// An Installation is a directory laid out like ZooKeeper's, and where its scripts print.
type Installation struct {
	Bin            string // holds zk-server; conf and logs lie beside it
	Stdout, Stderr io.Writer
}

// Here returns the installation that this program is part of.
func Here() (Installation, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	return Installation{Bin: filepath.Dir(self), Stdout: os.Stdout, Stderr: os.Stderr}, err
}

func (in Installation) program() string { return filepath.Join(in.Bin, "zk-server") }

// logDir returns what the variable names, or else the installation's own.
func (in Installation) logDir(variable string) string {
	return cmp.Or(os.Getenv(variable), filepath.Join(filepath.Dir(in.Bin), "logs"))
}

// configPath finds a file named on the command line, or else by ZOOCFG. A bare name is one in ZOOCFGDIR.
func (in Installation) configPath(given string) (string, error) {
	name := cmp.Or(given, os.Getenv("ZOOCFG"), "zoo.cfg")
	if !filepath.IsAbs(name) && !strings.Contains(given, "/") {
		name = filepath.Join(cmp.Or(os.Getenv("ZOOCFGDIR"), filepath.Join(filepath.Dir(in.Bin), "conf")), name)
	}
	return filepath.Abs(name)
}

// A Server is one configuration file, run by an installation.
type Server struct {
	Installation
	ConfigPath string // absolute
}

// Server returns the server of a file as zkServer.sh takes it: a path, a name in ZOOCFGDIR, or "" for the default.
func (in Installation) Server(file string) (Server, error) {
	path, err := in.configPath(file)
	if err != nil {
		return Server{}, err
	}
	if _, err := os.Stat(path); err != nil {
		if _, sampleErr := os.Stat(filepath.Join(filepath.Dir(path), "zoo_sample.cfg")); sampleErr == nil {
			err = fmt.Errorf("%w; copy zoo_sample.cfg, which lies beside it, to that name", err)
		}
		return Server{}, fmt.Errorf("cannot find the configuration: %w", err)
	}
	return Server{in, path}, nil
}

func (s Server) directories() (dataDir, logDir string, err error) {
	return config.Directories([]string{s.ConfigPath}, os.Getenv)
}

// sameFile reports whether two paths lead to one file, which exists.
func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
