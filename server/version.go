package server

import (
	"os"
	"strconv"
	"time"
)

// The Makefile sets both when it links.
var (
	// Version is Paddock's own.
	Version = "0.1.0"
	// builtAt is in seconds since 1970.
	builtAt string
)

// AnnouncedVersion is what monitoring sees. Tools read the leading numbers to learn which ZooKeeper
// features they may use, and go-zookeeper needs this shape and this form of date.
func AnnouncedVersion() string {
	return "3.9.5-paddock-" + Version + ", built on " + buildTime().UTC().Format("01/02/2006 15:04 MST")
}

// buildTime is, after a plain go build, the time of the program's file.
func buildTime() time.Time {
	if seconds, err := strconv.ParseInt(builtAt, 10, 64); err == nil {
		return time.Unix(seconds, 0)
	}
	path, _ := os.Executable() // if it fails, so does Stat
	info, err := os.Stat(path)
	if err != nil {
		return time.Unix(0, 0)
	}
	return info.ModTime()
}
