package inspect

import (
	"bytes"
	"cmp"
	"fmt"

	"github.com/paddock-zk/paddock/engine"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/shell/subtree"
	"github.com/paddock-zk/paddock/tools/stored"
	"github.com/paddock-zk/paddock/tools/terminal"
)

func modeOf(r *engine.Record) proto.CreateMode {
	switch {
	case r.Container:
		return proto.ModeContainer
	case r.TTLMs != 0:
		return proto.ModeTTL
	case r.Session != 0:
		return proto.ModeEphemeral
	}
	return proto.ModePersistent
}

func typeOf(r *engine.Record) string { return cmp.Or(subtree.TypeName(modeOf(r)), "persistent") }

// jsonOf returns a line that is valid until the next call.
func (j *job) jsonOf(r *engine.Record) []byte {
	o, s := &j.object, r.Stat()
	o.Text("path", r.Path)
	o.Data(r.Data)
	o.ACL(r.ACL)
	if o.Text("type", typeOf(r)); r.TTLMs != 0 {
		o.Int("ttlMs", r.TTLMs)
	}
	o.ID("czxid", s.Czxid)
	o.ID("mzxid", s.Mzxid)
	o.ID("pzxid", s.Pzxid)
	o.Int("ctime", s.Ctime)
	o.Int("mtime", s.Mtime)
	o.Int("version", int64(s.Version))
	o.Int("cversion", int64(s.Cversion))
	o.Int("aversion", int64(s.Aversion))
	o.ID("ephemeralOwner", s.EphemeralOwner)
	o.Int("dataLength", int64(s.DataLength))
	o.Int("numChildren", int64(s.NumChildren))
	return o.Line()
}

func (j *job) printJSON(r *engine.Record) error {
	_, err := j.Out.Write(j.jsonOf(r))
	return err
}

func nameOf(path []byte) []byte { return path[bytes.LastIndexByte(path, '/')+1:] }

// level counts the steps from a node down to one below it.
func level(top, path []byte) int {
	if len(top) == 1 {
		return bytes.Count(path, top)
	}
	return bytes.Count(path[len(top):], []byte("/"))
}

// printLine prints some indentation and one word.
func (j *job) printLine(indent int, word []byte) error {
	line := j.Out.AvailableBuffer()
	for range indent {
		line = append(line, "  "...)
	}
	_, err := j.Out.Write(append(terminal.AppendWord(line, word), '\n'))
	return err
}

func list(j *job) error {
	walk, r, err := j.walk()
	for ; err == nil && walk.Next(r); walk.SkipChildren() {
		if j.asJSON {
			err = j.printJSON(r)
		} else {
			err = j.printLine(0, nameOf(r.Path))
		}
	}
	return err
}

func printTree(j *job) error {
	walk, r, err := j.walk()
	if err != nil {
		return err
	}
	top := r.Path
	for err = j.printLine(0, top); err == nil && walk.Next(r); {
		depth := level(top, r.Path)
		if err = j.printLine(depth, nameOf(r.Path)); depth == j.depth {
			walk.SkipChildren()
		}
	}
	return err
}

func get(j *job) error {
	_, r, err := j.walk()
	switch {
	case err != nil:
	case j.asJSON:
		err = j.printJSON(r)
	case j.stat:
		j.printStat(r)
	case j.OnTerminal:
		_, err = fmt.Fprintln(j.Out, terminal.Escape(string(r.Data)))
	default:
		_, err = j.Out.Write(r.Data)
	}
	return err
}

// printStat uses the names of zkCli.
func (j *job) printStat(r *engine.Record) {
	n := r.Stat()
	fmt.Fprintf(j.Out, "cZxid = %s\nctime = %s\nmZxid = %s\nmtime = %s\npZxid = %s\ncversion = %d\ndataVersion = %d\n"+
		"aclVersion = %d\nephemeralOwner = %s\ndataLength = %d\nnumChildren = %d\ntype = %s\n",
		n.Czxid, stored.FormatTime(n.Ctime), n.Mzxid, stored.FormatTime(n.Mtime), n.Pzxid, n.Cversion, n.Version,
		n.Aversion, n.EphemeralOwner, n.DataLength, n.NumChildren, typeOf(r))
	if r.TTLMs != 0 {
		fmt.Fprintf(j.Out, "ttlMs = %d\n", r.TTLMs)
	}
	for _, grant := range subtree.GrantsOf(r.ACL) {
		fmt.Fprintf(j.Out, "acl = %s\n", terminal.AppendWord(nil, []byte(grant.String())))
	}
}

func dump(j *job) error {
	walk, r, err := j.walk()
	for more := err == nil; more; more = err == nil && walk.Next(r) {
		err = j.printJSON(r)
	}
	return err
}

func extract(j *job) error {
	walk, r, err := j.walk()
	if err != nil {
		return err
	}
	top := string(r.Path)
	out := escapingWriter{j}
	return subtree.Export(out, top, func(emit func(subtree.Record) error) (err error) {
		for more := true; more; more = err == nil && walk.Next(r) {
			path := string(r.Path)
			if top == "/" && path == "/zookeeper" { // as zk-cli export does
				walk.SkipChildren()
				continue
			}
			if top != "/" {
				path = cmp.Or(path[len(top):], "/")
			}
			err = emit(subtree.Record{Path: path, Data: r.Data, ACL: r.ACL, Mode: modeOf(r), TTLMs: r.TTLMs})
		}
		return err
	})
}

// An escapingWriter takes whole lines of JSON, which mean the same once escaped.
type escapingWriter struct{ *job }

func (w escapingWriter) Write(lines []byte) (int, error) {
	_, err := w.Out.WriteString(terminal.Escape(string(lines)))
	return len(lines), err
}
