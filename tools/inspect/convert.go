package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/paddock-zk/paddock/disk"
	"github.com/paddock-zk/paddock/server"
	"github.com/paddock-zk/paddock/server/config"
	"github.com/paddock-zk/paddock/store"
	"github.com/paddock-zk/paddock/store/zookeeper"
	"github.com/paddock-zk/paddock/tools/terminal"
)

func (j *job) say(format string, args ...any) {
	fmt.Fprintln(j.Out, terminal.Escape(fmt.Sprintf(format, args...)))
}

func backup(j *job) error {
	file := j.operands[1]
	if _, err := os.Lstat(file); err == nil {
		return fmt.Errorf("%s exists; name a new file", file)
	}
	if _, err := os.Stat(filepath.Dir(file)); err != nil {
		return err
	}
	_, tree, err := j.load()
	if err != nil {
		return err
	}
	zxid, nodes := tree.Zxid(), tree.NodeCount()
	if err := store.WriteBackup(j.FS, file, tree, time.Now()); err != nil {
		return err
	}
	j.say("Wrote and verified %s: %d nodes at zxid %v.", file, nodes, zxid)
	return nil
}

func restore(j *job) error {
	source, tree, err := j.load()
	if err != nil {
		return err
	}
	opts := store.Options{DataDir: j.operands[1], LogDir: j.newLogDir, Now: time.Now()}
	zxid, err := store.Restore(inheritingFS{j.FS}, opts, tree, source.Epochs.Accepted, j.keepSessions)
	if err != nil {
		return err
	}
	j.say("Restored the tree at zxid %v into %s. It continues from zxid %v.", tree.Zxid(), opts.DataDir, zxid)
	if !j.keepSessions {
		j.say("Every session is closed and its ephemeral nodes are gone, so running clients will start new sessions.")
	}
	return nil
}

func export(j *job) error {
	out := j.operands[1]
	if names, err := j.FS.List(out); len(names) > 0 {
		return fmt.Errorf("%s is not empty; name a new directory", out)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	source, err := j.Open(j.operands[0])
	if err != nil {
		return err
	}
	e, err := source.Export(j.at)
	if err != nil {
		return err
	}
	// The folder gets its name last, so that ZooKeeper never finds half of it.
	folder := filepath.Join(out, zookeeper.Folder)
	temp := folder + disk.TempSuffix
	if err := disk.MkdirAll(j.FS, temp); err != nil {
		return err
	}
	err = e.Write(j.FS, temp, temp)
	if myid, readErr := os.ReadFile(filepath.Join(source.DataDir, "myid")); readErr == nil && source.DataDir != "" && err == nil {
		err = disk.WriteFile(j.FS, filepath.Join(out, "myid"), myid)
	}
	if err != nil {
		return errors.Join(err, os.RemoveAll(temp))
	}
	if err := cmp.Or(j.FS.Rename(temp, folder), j.FS.SyncDir(out)); err != nil {
		return err
	}
	j.say("Exported through zxid %v. ZooKeeper can start with %s as dataDir, and no dataLogDir.", e.Last(), out)
	needs, err := e.Needs()
	j.warn(needs)
	return err
}

func (j *job) warn(needs zookeeper.Needs) {
	if needs.RandomPasswords > 0 {
		j.say("ZooKeeper cannot resume %d sessions, which have random passwords. Their clients will see them expire.", needs.RandomPasswords)
	}
	if needs.TTLNodes > 0 {
		j.say("ZooKeeper needs extendedTypesEnabled=true, or it deletes the %d nodes that have a TTL.", needs.TTLNodes)
	}
}

func handBack(j *job) error {
	if info, err := os.Stat(j.operands[0]); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a directory; name the server's zoo.cfg", j.operands[0])
	}
	dataDir, logDir, err := config.Directories(j.operands, os.Getenv)
	if err != nil {
		return err
	}
	if err := server.CheckZooKeeperStopped(dataDir, logDir); err != nil {
		return err
	}
	done, err := store.HandBack(inheritingFS{j.FS}, store.Options{DataDir: dataDir, LogDir: logDir, Logger: j.Logger})
	if errors.Is(err, disk.ErrLocked) {
		return fmt.Errorf("a Paddock server is running on %s; stop it first", dataDir)
	} else if err != nil {
		return err
	}
	if done.SetAside == nil {
		j.say("%s is ZooKeeper's already. Nothing was changed.", done.Folders[0])
		return nil
	}
	j.say("ZooKeeper can now start on %s. Once it has run well, delete:", done.Folders[0])
	for _, folder := range done.SetAside {
		j.say("  %s", folder)
	}
	j.warn(done.Needs)
	return nil
}
