// Command offline times zk-logdump and zk-snapshot beside Debian's TxnLogToolkit and SnapshotFormatter, on the
// same files, and prints a Markdown table for each size.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paddock-zk/paddock/benchmarks/internal/testbed"
	"github.com/paddock-zk/paddock/tools/bench"
	"github.com/paddock-zk/paddock/tools/launch"
)

// A row is a command, whose sources are named as generate leaves them. OUT is a path that does not exist.
type row struct {
	command string
	lines   bool   // it prints a line for each record
	java    string // the class and arguments of ZooKeeper's tool
}

var rows = []row{
	{"zk-logdump zookeeper-log", true, "persistence.TxnLogToolkit zookeeper-log"},
	{"zk-logdump --data zookeeper-log", true, "persistence.TxnLogToolkit zookeeper-log"},
	{"zk-snapshot dump zookeeper-snapshot", true, "SnapshotFormatter zookeeper-snapshot"},
	{"zk-logdump paddock", true, ""},
	{"zk-logdump --json paddock", true, ""},
	{"zk-logdump --summary paddock", false, ""},
	{"zk-snapshot du paddock", false, ""},
	{"zk-snapshot dump paddock", true, ""},
	{"zk-snapshot verify paddock", false, ""},
	{"zk-snapshot diff paddock paddock", false, ""},
	{"zk-snapshot backup paddock OUT", false, ""},
	{"zk-snapshot restore paddock OUT", false, ""},
	{"zk-snapshot export paddock OUT", false, ""},
}

func main() {
	sizes := flag.String("records", "1000000,10000000", "comma-separated `sizes`: nodes in a snapshot, and transactions in a log")
	javaCap := flag.Duration("java-cap", 10*time.Minute, "when to give up on a tool of ZooKeeper's; 0 leaves them out")
	dir := flag.String("dir", "/var/tmp", "a `directory` on the disk to measure, for a temporary folder")
	only := flag.Bool("generate", false, "only write the files, into -dir itself")
	match := flag.String("match", "", "time only the commands that contain this `text`")
	flag.Parse()
	rows = slices.DeleteFunc(rows, func(r row) bool { return !strings.Contains(r.command, *match) })
	ctx := bench.Interruptible()
	for size := range strings.SplitSeq(*sizes, ",") {
		records, err := strconv.Atoi(size)
		switch {
		case err != nil || records < 1:
			err = fmt.Errorf("-records: %q is not a positive number", size)
		case *only:
			err = generate(*dir, records)
		default:
			err = measure(ctx, *dir, records, *javaCap)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, "offline:", err)
			os.Exit(1)
		}
	}
}

func measure(ctx context.Context, dir string, records int, javaCap time.Duration) error {
	dir, err := os.MkdirTemp(dir, "paddock-offline")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if err := testbed.BuildCommands(dir, "zk-logdump", "zk-snapshot"); err != nil {
		return err
	}
	if _, err := testbed.TimeCommand(ctx, []string{os.Args[0], "-generate", "-dir", dir, "-records", strconv.Itoa(records)}, 0); err != nil {
		return err
	}
	timeCommand := func(prefix []string, command string, r row, limit time.Duration) (testbed.Timing, error) {
		argv := prefix
		for word := range strings.FieldsSeq(command) {
			if _, err := os.Stat(filepath.Join(dir, word)); err == nil || word == "OUT" {
				word = filepath.Join(dir, word)
			}
			argv = append(argv, word)
		}
		defer os.RemoveAll(filepath.Join(dir, "OUT"))
		t, err := testbed.TimeCommand(ctx, argv, limit)
		if err == nil && r.lines && !t.Stopped && t.Printed < int64(records*pathBytes) {
			err = fmt.Errorf("%q printed only %d bytes", argv, t.Printed)
		}
		return t, err
	}
	fmt.Printf("\n%d records. Each cell is one run: its time, start included, and its peak memory.\n\n", records)
	fmt.Print("| Command | Paddock | ZooKeeper | Ratio |\n|---|--:|--:|--:|\n")
	theirs := map[string]testbed.Timing{}
	for _, r := range rows {
		ours, err := timeCommand(nil, r.command, r, 0)
		if _, known := theirs[r.java]; err == nil && r.java != "" && javaCap > 0 && !known {
			java := []string{"java", "-Xmx12g", "-XX:+UseParallelGC", "-cp", launch.ZooKeeperJar + ":/usr/share/java/slf4j-nop.jar"}
			theirs[r.java], err = timeCommand(java, "org.apache.zookeeper.server."+r.java, r, javaCap)
		}
		if err != nil {
			return err
		}
		comparison := "| |"
		if t, ok := theirs[r.java]; ok {
			comparison = fmt.Sprintf("%v | %s%.1fx |", t, map[bool]string{true: "over "}[t.Stopped], t.Took.Seconds()/ours.Took.Seconds())
		}
		fmt.Printf("| `%s` | %v | %s\n", r.command, ours, comparison)
	}
	return nil
}
