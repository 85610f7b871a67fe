package inspect

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"strings"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/tools/stored"
	"github.com/paddock-zk/paddock/tools/terminal"
)

var errDiffer = errors.New("the two states differ")

// configPath is filled in by each server from its own file.
const configPath = "/zookeeper/config"

func diff(j *job) error {
	path, err := stored.NodePath(j.under)
	if err != nil {
		return err
	}
	if len(j.operands) == 1 && !j.at.IsSet() {
		return errors.New("give two sources, or one and the earlier point as --at")
	}
	first, before, err := j.load()
	if err != nil {
		return err
	}
	second, to := first, j.to
	if len(j.operands) > 1 {
		j.LogDir = "" // it is the first's
		if second, err = j.Open(j.operands[1]); err != nil {
			return err
		}
		if !to.IsSet() && j.at.IsSet() {
			to = stored.PointAt(before.Zxid())
		}
	}
	after, err := second.Tree(to)
	if err != nil {
		return err
	}
	d := differ{job: j}
	d.nodes(before.WalkFrom([]byte(path)), after.WalkFrom([]byte(path)))
	if path == "/" {
		d.sessions("-", before, after)
		d.sessions("+", after, before)
	}
	if d.err != nil || d.count == 0 {
		return d.err
	}
	return fmt.Errorf("%w in %d places, between zxid %v and %v", errDiffer, d.count, before.Zxid(), after.Zxid())
}

type differ struct {
	*job
	count int
	err   error
}

type difference struct {
	Change  string         `json:"change"`
	Path    string         `json:"path,omitzero"`
	Session string         `json:"session,omitzero"`
	Fields  []string       `json:"fields,omitzero"`
	Before  jsontext.Value `json:"before,omitzero"`
	After   jsontext.Value `json:"after,omitzero"`
}

func (d *differ) nodes(first, second *engine.Walk) {
	var a, b engine.Record
	hasA, hasB := first.Next(&a), second.Next(&b)
	for (hasA || hasB) && d.err == nil {
		switch order := compareWalked(a.Path, b.Path); {
		case !hasB || hasA && order < 0:
			d.node("-", &a, nil, nil)
			hasA = first.Next(&a)
		case !hasA || order > 0:
			d.node("+", nil, &b, nil)
			hasB = second.Next(&b)
		default:
			if fields := changedFields(&a, &b); fields != nil && string(a.Path) != configPath {
				d.node("~", &a, &b, fields)
			}
			hasA, hasB = first.Next(&a), second.Next(&b)
		}
	}
}

// compareWalked orders paths as a walk does: a slash comes before any character of a name.
func compareWalked(a, b []byte) int {
	for i := range min(len(a), len(b)) {
		switch {
		case a[i] == b[i]:
		case a[i] == '/':
			return -1
		case b[i] == '/':
			return 1
		default:
			return cmp.Compare(a[i], b[i])
		}
	}
	return cmp.Compare(len(a), len(b))
}

func changedFields(a, b *engine.Record) (fields []string) {
	note := func(name string, changed bool) {
		if changed {
			fields = append(fields, name)
		}
	}
	note("data", !bytes.Equal(a.Data, b.Data) || (a.Data == nil) != (b.Data == nil))
	note("acl", !bytes.Equal(a.ACL, b.ACL))
	note("type", a.Session != b.Session || a.TTLMs != b.TTLMs || a.Container != b.Container)
	note("czxid", a.Czxid != b.Czxid)
	note("ctime", a.Ctime != b.Ctime)
	note("mzxid", a.Mzxid != b.Mzxid)
	note("mtime", a.Mtime != b.Mtime)
	note("pzxid", a.Pzxid != b.Pzxid)
	note("version", a.Version != b.Version)
	note("cversion", a.Creates != b.Creates || a.Children != b.Children)
	note("aversion", a.Aversion != b.Aversion)
	return fields
}

func (d *differ) node(change string, before, after *engine.Record, fields []string) {
	line := difference{Change: change, Path: string(cmp.Or(before, after).Path), Fields: fields}
	if d.asJSON && before != nil {
		line.Before = bytes.Clone(d.jsonOf(before))
	}
	if d.asJSON && after != nil {
		line.After = d.jsonOf(after)
	}
	d.print(&line, strings.TrimSuffix(string(terminal.AppendWord(nil, []byte(line.Path)))+" "+strings.Join(fields, ","), " "))
}

// sessions reports those of one tree that the other lacks.
func (d *differ) sessions(change string, tree, other *engine.Tree) {
	for id := range tree.Sessions() {
		if _, open := other.Session(id); !open && d.err == nil {
			d.print(&difference{Change: change, Session: id.String()}, "session "+id.String())
		}
	}
}

func (d *differ) print(line *difference, text string) {
	if d.count++; d.asJSON {
		d.err = d.JSON(line)
	} else {
		_, d.err = fmt.Fprintln(d.Out, line.Change, text)
	}
}
