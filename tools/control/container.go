package control

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// imageSettings are the variables of the official image that each give one key. Without a value the key is left
// to the server's default, so purging stays on.
var imageSettings = []struct{ key, variable, value string }{
	{"dataDir", "ZOO_DATA_DIR", ""},
	{"dataLogDir", "ZOO_DATA_LOG_DIR", ""},
	{"tickTime", "ZOO_TICK_TIME", "2000"},
	{"initLimit", "ZOO_INIT_LIMIT", "5"},
	{"syncLimit", "ZOO_SYNC_LIMIT", "2"},
	{"autopurge.snapRetainCount", "ZOO_AUTOPURGE_SNAPRETAINCOUNT", ""},
	{"autopurge.purgeInterval", "ZOO_AUTOPURGE_PURGEINTERVAL", ""},
	{"maxClientCnxns", "ZOO_MAX_CLIENT_CNXNS", ""},
	{"standaloneEnabled", "ZOO_STANDALONE_ENABLED", ""},
	{"admin.enableServer", "ZOO_ADMINSERVER_ENABLED", ""},
	{"4lw.commands.whitelist", "ZOO_4LW_COMMANDS_WHITELIST", ""},
}

// imageConfig returns the zoo.cfg that the ZOO_ variables describe.
func imageConfig() string {
	var lines []string
	for _, s := range imageSettings {
		if value := cmp.Or(os.Getenv(s.variable), s.value); value != "" {
			lines = append(lines, s.key+"="+value)
		}
	}
	lines = append(lines, strings.Fields(cmp.Or(os.Getenv("ZOO_SERVERS"), "server.1=localhost:2888:3888;2181"))...)
	lines = append(lines, strings.Fields(os.Getenv("ZOO_CFG_EXTRA"))...)
	return strings.Join(lines, "\n") + "\n"
}

// ConfigureContainer writes zoo.cfg and myid from the official image's variables. A file that exists is kept.
func (in Installation) ConfigureContainer() error {
	path, err := in.configPath("")
	if err == nil {
		err = writeUnlessThere(path, imageConfig())
	}
	if err != nil {
		return err
	}
	dataDir, _, err := Server{in, path}.directories()
	if err != nil {
		return err
	}
	return writeUnlessThere(filepath.Join(dataDir, "myid"), cmp.Or(os.Getenv("ZOO_MY_ID"), "1")+"\n")
}

func writeUnlessThere(path, text string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return writeReadable(path, text)
}
