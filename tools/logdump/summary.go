package logdump

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/stored"
	"github.com/paddock-zk/paddock/tools/terminal"
)

const sequenceDigits = 10

type tally struct {
	Name       string `json:"name"`
	Operations int64  `json:"operations"`
	Bytes      int64  `json:"bytes"`
}

// tallies holds no pointers in its values, since there may be millions.
type tallies[K comparable] map[K][2]int64

func (t tallies[K]) add(key K, op *operation) {
	sums := t[key]
	t[key] = [2]int64{sums[0] + 1, sums[1] + int64(len(op.Data))}
}

// top returns the n busiest.
func (t tallies[K]) top(n int, name func(K) string) []tally {
	busiest := []tally{}
	for key, sums := range t {
		if len(busiest) == n && sums[0] < busiest[n-1].Operations {
			continue
		}
		item := tally{name(key), sums[0], sums[1]}
		at, _ := slices.BinarySearchFunc(busiest, item, func(a, b tally) int {
			return cmp.Or(cmp.Compare(b.Operations, a.Operations), cmp.Compare(b.Bytes, a.Bytes), strings.Compare(a.Name, b.Name))
		})
		if at < n {
			busiest = slices.Insert(busiest[:min(len(busiest), n-1)], at, item)
		}
	}
	return busiest
}

type summary struct {
	first, last proto.TxnHeader
	operations  int64
	kinds       tallies[proto.Op]
	paths       tallies[string]
	sessions    tallies[proto.SessionID]
}

func newSummary() *summary {
	return &summary{kinds: tallies[proto.Op]{}, paths: tallies[string]{}, sessions: tallies[proto.SessionID]{}}
}

func (s *summary) add(op *operation) error {
	if s.operations++; s.operations == 1 {
		s.first.Zxid = op.Zxid
	}
	s.first.TimeMs, s.last.TimeMs, s.last.Zxid = cmp.Or(s.first.TimeMs, op.TimeMs), cmp.Or(op.TimeMs, s.last.TimeMs), op.Zxid
	s.kinds.add(op.kind(), op)
	if op.Session != 0 {
		s.sessions.add(op.Session, op)
	}
	if len(op.Path) > 0 {
		s.paths.add(withoutSequence(op.Path), op)
	}
	return nil
}

// withoutSequence counts the nodes of one lock or queue as one path. Lock recipes put a unique prefix in the name too.
func withoutSequence(path []byte) string {
	if len(path) <= sequenceDigits || slices.ContainsFunc(path[len(path)-sequenceDigits:], func(b byte) bool { return b < '0' || b > '9' }) {
		return string(path)
	}
	return strings.TrimSuffix(string(proto.Parent(path)), "/") + "/*"
}

func (s *summary) print(c *stored.Console, top int, asJSON bool) error {
	report := struct {
		Operations int64   `json:"operations"`
		FirstZxid  string  `json:"firstZxid"`
		LastZxid   string  `json:"lastZxid"`
		FirstTime  string  `json:"firstTime"`
		LastTime   string  `json:"lastTime"`
		Types      []tally `json:"types"`
		Paths      []tally `json:"paths"`
		Sessions   []tally `json:"sessions"`
	}{
		s.operations, s.first.Zxid.String(), s.last.Zxid.String(), stored.FormatTime(s.first.TimeMs), stored.FormatTime(s.last.TimeMs),
		s.kinds.top(len(s.kinds), kindName), s.paths.top(top, func(path string) string { return path }),
		s.sessions.top(top, proto.SessionID.String),
	}
	if asJSON {
		return c.JSON(report)
	}
	fmt.Fprintf(c.Out, "%d operations", report.Operations)
	if report.Operations > 0 {
		fmt.Fprintf(c.Out, ", from %s at %s to %s at %s", report.FirstZxid, report.FirstTime, report.LastZxid, report.LastTime)
	}
	fmt.Fprintln(c.Out)
	for i, table := range [][]tally{report.Types, report.Paths, report.Sessions} {
		if len(table) > 0 {
			fmt.Fprintf(c.Out, "\n%12s %14s  %s\n", "OPERATIONS", "BYTES", []string{"TYPE", "PATH", "SESSION"}[i])
		}
		for _, row := range table {
			fmt.Fprintf(c.Out, "%12d %14d  %s\n", row.Operations, row.Bytes, terminal.AppendWord(nil, []byte(row.Name)))
		}
	}
	return nil
}
