package subtree

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"unicode/utf8"

	"github.com/paddock-zk/paddock/proto"
)

// An archive is one JSON document with a node on each line, parents first:
//
//	{"version":1,"root":"/app","nodes":[
//	{"path":"/","data":"text","acl":[{"scheme":"world","id":"anyone","perms":"cdrwa"}]},
//	{"path":"/lock","dataBase64":"/w==","type":"ephemeral"}
//	]}
const archiveVersion = 1

// MaxTTLMs is the longest time to live that a node can have.
const MaxTTLMs = 1<<40 - 1

type entry struct {
	Path string `json:"path"`
	Content
	ACL   []Grant `json:"acl,omitempty"`
	Type  string  `json:"type,omitempty"`
	TTLMs int64   `json:"ttlMs,omitzero"`
}

var typeNames = []string{
	proto.ModePersistent: "", proto.ModeEphemeral: "ephemeral", proto.ModeContainer: "container", proto.ModeTTL: "ttl",
}

// TypeName names a kind of node as an archive does. A persistent one has no name.
func TypeName(mode proto.CreateMode) string { return typeNames[mode] }

// Export writes an archive of the subtree that lay at root. One that fails is not valid JSON, so it cannot be
// taken for complete.
func Export(out io.Writer, root string, source Source) error {
	name, err := json.Marshal(root)
	if err != nil {
		return err
	}
	// The head waits for the first node, so that a missing root writes nothing.
	line := fmt.Appendf(nil, "{\"version\":%d,\"root\":%s,\"nodes\":[\n", archiveVersion, name)
	var held []byte // the latest node, until it is known whether a comma ends its line
	err = source(func(r Record) (err error) {
		e := entry{r.Path, ContentOf(r.Data), GrantsOf(r.ACL), typeNames[r.Mode], r.TTLMs}
		if slices.ContainsFunc(e.ACL, func(g Grant) bool { return !utf8.ValidString(g.ID) }) {
			return fmt.Errorf("the ACL of %s is not UTF-8, so JSON cannot hold it", path.Join(root, r.Path))
		}
		if held != nil {
			line = append(append(line[:0], held...), ",\n"...)
		}
		if held, err = json.Marshal(e); err == nil {
			_, err = out.Write(line)
		}
		return err
	})
	if err == nil {
		_, err = out.Write(append(held, "\n]}\n"...))
	}
	return err
}

func (e *entry) record() (r Record, err error) {
	r = Record{Path: e.Path, Data: e.Base64, Mode: proto.CreateMode(slices.Index(typeNames, e.Type)), TTLMs: e.TTLMs}
	switch {
	case !proto.ValidPath([]byte(e.Path)):
		return r, errors.New("the path is not valid")
	case e.Text != nil && e.Base64 != nil:
		return r, errors.New(`it has both "data" and "dataBase64"`)
	case !r.Mode.Valid():
		return r, fmt.Errorf("its type %q is not ephemeral, container or ttl", e.Type)
	case r.Mode.HasTTL() != (e.TTLMs != 0) || e.TTLMs < 0 || e.TTLMs > MaxTTLMs:
		return r, fmt.Errorf(`the type ttl, and no other, needs a "ttlMs" from 1 to %d`, int64(MaxTTLMs))
	case e.ACL != nil && len(e.ACL) == 0:
		return r, errors.New("its ACL is empty")
	}
	if e.Text != nil {
		r.Data = []byte(*e.Text)
	}
	if e.ACL != nil {
		r.ACL, err = EncodeACL(e.ACL)
	}
	return r, err
}
