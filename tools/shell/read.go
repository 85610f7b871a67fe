package shell

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/paddock-zk/paddock/net/client"
	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/shell/subtree"
	"github.com/paddock-zk/paddock/tools/terminal"
)

// await waits for a call whose reply says nothing more than that it succeeded.
func (in *invocation) await(call *client.Call) error {
	_, err := call.Wait(in.ctx)
	return err
}

// statFields is a Stat in JSON. Zxids and the owner are in hex, since many readers round 64-bit numbers.
type statFields struct {
	CZxid          string `json:"cZxid"`
	Ctime          int64  `json:"ctime"`
	MZxid          string `json:"mZxid"`
	Mtime          int64  `json:"mtime"`
	PZxid          string `json:"pZxid"`
	Cversion       int32  `json:"cversion"`
	DataVersion    int32  `json:"dataVersion"`
	ACLVersion     int32  `json:"aclVersion"`
	EphemeralOwner string `json:"ephemeralOwner"`
	DataLength     int32  `json:"dataLength"`
	NumChildren    int32  `json:"numChildren"`
}

func readStat(r *proto.Reader) *statFields {
	s := r.Stat()
	inHex := func(n int64) string { return fmt.Sprintf("%#x", uint64(n)) }
	return &statFields{
		inHex(int64(s.Czxid)), s.Ctime, inHex(int64(s.Mzxid)), s.Mtime, inHex(int64(s.Pzxid)),
		s.Cversion, s.Version, s.Aversion, inHex(int64(s.EphemeralOwner)), s.DataLength, s.NumChildren,
	}
}

func (s *statFields) String() string {
	date := func(ms int64) string { return time.UnixMilli(ms).Format("Mon Jan 02 15:04:05 MST 2006") }
	return fmt.Sprintf("cZxid = %s\nctime = %s\nmZxid = %s\nmtime = %s\npZxid = %s\ncversion = %d\ndataVersion = %d\n"+
		"aclVersion = %d\nephemeralOwner = %s\ndataLength = %d\nnumChildren = %d",
		s.CZxid, date(s.Ctime), s.MZxid, date(s.Mtime), s.PZxid, s.Cversion, s.DataVersion,
		s.ACLVersion, s.EphemeralOwner, s.DataLength, s.NumChildren)
}

// A report is what a command has learnt about one node.
type report struct {
	Path string `json:"path"`
	subtree.Content
	Children []string        `json:"children,omitzero"`
	ACL      []subtree.Grant `json:"acl,omitempty"`
	Stat     *statFields     `json:"stat,omitempty"`
}

// report prints r, or the lines and after -s the stat.
func (in *invocation) report(r report, lines ...string) error {
	if in.has("s") && r.Stat != nil {
		lines = append(lines, r.Stat.String())
	}
	return in.result(r, lines...)
}

func bracketed(items []string) string { return "[" + strings.Join(items, ", ") + "]" }

func list(in *invocation) error {
	if in.has("R") {
		return listRecursively(in)
	}
	node := report{Path: in.words[0]}
	err := in.session.Read(proto.OpGetChildren2, node.Path, in.watch()).Decode(in.ctx, func(r *proto.Reader) {
		node.Children, node.Stat = client.SortedStrings(r), readStat(r)
	})
	if err != nil {
		return err
	}
	return in.report(node, bracketed(node.Children))
}

func listWithStat(in *invocation) error {
	in.options["s"] = ""
	return list(in)
}

// readNode waits for a reply of data and a stat.
func (in *invocation) readNode(path string, call *client.Call) (data []byte, node report, err error) {
	err = call.Decode(in.ctx, func(r *proto.Reader) { data, node.Stat = r.Bytes(), readStat(r) })
	node.Path, node.Content = path, subtree.ContentOf(data)
	return data, node, err
}

func get(in *invocation) error {
	form, err := in.oneOf("b", "x", "o")
	if err != nil {
		return err
	}
	exact := form == "o" && in.options["o"] == "-"
	if exact && (terminalOf(in.Stdout) != nil || in.has("s")) {
		return errors.New("get -o - writes raw bytes and nothing else: redirect it from the terminal, and leave out -s")
	}
	data, node, err := in.readNode(in.words[0], in.session.Read(proto.OpGetData, in.words[0], in.watch()))
	switch {
	case err != nil:
		return err
	case exact:
		_, err = in.console.results.Write(data)
		return err
	case form == "o":
		err := save(in.options["o"], func(file io.Writer) error {
			_, err := file.Write(data)
			return err
		})
		if err != nil {
			return err
		}
		return in.report(report{Path: node.Path, Stat: node.Stat})
	case data == nil:
		return in.report(node, "null")
	case form == "b":
		return in.report(node, base64.StdEncoding.EncodeToString(data))
	case form == "x":
		return in.report(node, strings.TrimSuffix(hex.Dump(data), "\n"))
	}
	text := string(data)
	if !in.json && terminal.Escape(text) != text {
		defer in.console.note("Bytes that are not text are shown as escapes. get -o, -b and -x give them exactly.")
	}
	return in.report(node, text)
}

func stat(in *invocation) error {
	in.options["s"] = ""
	return in.reportStat(in.session.Read(proto.OpExists, in.words[0], in.watch()))
}

// reportStat waits for a reply that is a stat.
func (in *invocation) reportStat(call *client.Call) error {
	node := report{Path: in.words[0]}
	if err := call.Decode(in.ctx, func(r *proto.Reader) { node.Stat = readStat(r) }); err != nil {
		return err
	}
	return in.report(node)
}

func getEphemerals(in *invocation) error {
	prefix := append(in.words, "/")[0]
	if err := checkPath(prefix, true); err != nil {
		return err
	}
	var paths []string
	err := in.session.Ask(proto.OpGetEphemerals, prefix).Decode(in.ctx, func(r *proto.Reader) {
		paths = client.SortedStrings(r)
	})
	if err != nil {
		return err
	}
	for i, path := range paths {
		paths[i] = in.session.ClientPath(path)
	}
	return in.result(paths, bracketed(paths))
}

func countDescendants(in *invocation) error {
	var count int32
	call := in.session.Ask(proto.OpGetAllChildrenNumber, in.words[0])
	if err := call.Decode(in.ctx, func(r *proto.Reader) { count = r.Int32() }); err != nil {
		return err
	}
	return in.result(count, strconv.Itoa(int(count)))
}

func syncServer(in *invocation) error {
	if err := in.await(in.session.Ask(proto.OpSync, in.words[0])); err != nil {
		return err
	}
	return in.result(report{Path: in.words[0]}, "Sync is OK")
}
