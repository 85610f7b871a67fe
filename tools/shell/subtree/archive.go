package subtree

import (
	"encoding/json"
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
	TTLMs int64   `json:"ttlMs,omitempty"`
}

var typeNames = []string{
	proto.ModePersistent: "", proto.ModeEphemeral: "ephemeral", proto.ModeContainer: "container", proto.ModeTTL: "ttl",
}

// Export writes an archive of the subtree that lay at root. One that fails is not valid JSON, so it cannot be
// taken for complete.
func Export(out io.Writer, root string, source Source) error {
	name, _ := json.Marshal(root) // a string cannot fail
	// The head waits for the first node, so that a missing root writes nothing.
	line := fmt.Appendf(nil, "{\"version\":%d,\"root\":%s,\"nodes\":[\n", archiveVersion, name)
	var held []byte // the latest node, until it is known whether a comma ends its line
	err := source(func(r Record) (err error) {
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

// An Archive is a file that has been read and checked in full, so that a bad one changes nothing.
type Archive struct {
	Root    string
	Records []Record
}

// Source hands over the records.
func (a *Archive) Source(emit func(Record) error) error {
	for _, record := range a.Records {
		if err := emit(record); err != nil {
			return err
		}
	}
	return nil
}

// ParseArchive reads what Export writes, with its keys in any order and any white space.
func ParseArchive(in io.Reader) (*Archive, error) {
	p := parser{Decoder: json.NewDecoder(in), index: map[string]int{}}
	p.DisallowUnknownFields()
	if err := p.document(); err != nil {
		if errors.Is(err, io.EOF) {
			err = io.ErrUnexpectedEOF
		}
		return nil, fmt.Errorf("near byte %d: %w", p.InputOffset(), err)
	}
	return new(p.Archive), nil // a copy, which lets go of the index
}

type parser struct {
	*json.Decoder
	Archive
	index map[string]int // of each path in Records
}

// within calls item for each member of the object or array that comes next.
func (p *parser) within(opening json.Delim, item func() error) error {
	token, err := p.Token()
	if err == nil && token != opening {
		err = fmt.Errorf("found %v where %v was due", token, opening)
	}
	for err == nil && p.More() {
		err = item()
	}
	if err == nil {
		_, err = p.Token()
	}
	return err
}

func (p *parser) document() error {
	version := 0
	err := p.within('{', func() error {
		key, err := p.Token()
		switch {
		case err != nil:
			return err
		case key == "version":
			if err = p.Decode(&version); err == nil && version != archiveVersion {
				err = fmt.Errorf("this is version %d of the format, and zk-cli reads version %d", version, archiveVersion)
			}
			return err
		case key == "root":
			return p.Decode(&p.Root)
		case key == "nodes":
			return p.within('[', p.node)
		}
		return fmt.Errorf("unknown key %q", key)
	})
	if err != nil {
		return err
	}
	if version == 0 || len(p.Records) == 0 || !proto.ValidPath([]byte(p.Root)) {
		return errors.New(`an export needs a "version", a valid path as its "root", and "nodes"`)
	}
	if _, err := p.Token(); !errors.Is(err, io.EOF) {
		return errors.New("text follows the end of the document")
	}
	return nil
}

func (p *parser) node() error {
	var e entry
	if err := p.Decode(&e); err != nil {
		return err
	}
	record, err := e.record()
	if err == nil {
		err = p.place(record)
	}
	if err != nil {
		return fmt.Errorf("node %q: %w", e.Path, err)
	}
	return nil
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

func (p *parser) place(r Record) error {
	if _, twice := p.index[r.Path]; twice {
		return errors.New("it appears twice")
	}
	if r.Path != "/" {
		parent, ok := p.index[path.Dir(r.Path)]
		if !ok || p.Records[parent].Mode.Ephemeral() {
			return errors.New("its parent must come before it, and not be ephemeral")
		}
		p.Records[parent].HasChildren = true
	}
	p.index[r.Path], p.Records = len(p.Records), append(p.Records, r)
	return nil
}
