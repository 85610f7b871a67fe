package subtree

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"math"
	"path"

	"github.com/paddock-zk/paddock/proto"
)

// An Archive is a file that has been checked in full, so that a bad one changes nothing. Its data stays in the file.
type Archive struct {
	Root    string
	file    io.ReaderAt
	parents map[string]bool
}

type role byte

const (
	absent role = iota
	ephemeral
	leaf
	parent
)

// CheckArchive reads what Export writes, with its keys in any order and any white space.
func CheckArchive(file io.ReaderAt) (*Archive, error) {
	a, roles := &Archive{file: file, parents: map[string]bool{}}, map[string]role{}
	root, err := parse(file, func(r Record) error { return place(roles, r) })
	if err != nil {
		return nil, err
	}
	a.Root = root
	for path, role := range roles {
		if role == parent {
			a.parents[path] = true
		}
	}
	return a, nil
}

func place(roles map[string]role, r Record) error {
	if roles[r.Path] != absent {
		return fmt.Errorf("node %q: it appears twice", r.Path)
	}
	if r.Path != "/" {
		switch dir := path.Dir(r.Path); roles[dir] {
		case absent, ephemeral:
			return fmt.Errorf("node %q: its parent must come before it, and not be ephemeral", r.Path)
		case leaf:
			roles[dir] = parent
		case parent:
		}
	}
	if roles[r.Path] = leaf; r.Mode.Ephemeral() {
		roles[r.Path] = ephemeral
	}
	return nil
}

// Source reads the file again and hands over its records.
func (a *Archive) Source(emit func(Record) error) error {
	var refusal error // not the file's fault, so it gets no position
	_, err := parse(a.file, func(r Record) error {
		r.HasChildren = a.parents[r.Path]
		refusal = emit(r)
		return refusal
	})
	return cmp.Or(refusal, err)
}

// parse emits each node of an archive as it comes, and returns the root.
func parse(file io.ReaderAt, emit func(Record) error) (string, error) {
	var document struct {
		Version version  `json:"version"`
		Root    string   `json:"root"`
		Nodes   nodeList `json:"nodes"`
	}
	document.Nodes.emit = emit
	err := json.UnmarshalRead(io.NewSectionReader(file, 0, math.MaxInt64), &document, json.RejectUnknownMembers(true))
	if err == nil && (document.Version == 0 || document.Nodes.count == 0 || !proto.ValidPath([]byte(document.Root))) {
		err = errors.New(`an export needs a "version", a valid path as its "root", and "nodes"`)
	}
	return document.Root, inPlainWords(err)
}

// inPlainWords leaves out the Go types that package json names.
func inPlainWords(err error) error {
	if e, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("near byte %d, at %s: %w", e.ByteOffset, cmp.Or(e.JSONPointer, "the top"),
			cmp.Or(e.Err, errors.New("the value has the wrong type")))
	}
	if e, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("near byte %d, at %s: %w", e.ByteOffset, cmp.Or(e.JSONPointer, "the top"), e.Err)
	}
	return err
}

// A version is checked where it stands, before a later format's nodes are taken for mistakes.
type version int

func (v *version) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	err := json.UnmarshalDecode(in, (*int)(v))
	if err == nil && *v != archiveVersion {
		err = fmt.Errorf("this is version %d of the format, and zk-cli reads version %d", *v, archiveVersion)
	}
	return err
}

// A nodeList passes its nodes on and keeps none.
type nodeList struct {
	emit  func(Record) error
	count int
}

func (l *nodeList) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	if token, err := in.ReadToken(); err != nil || token.Kind() != '[' {
		return cmp.Or(err, errors.New("it is not a list"))
	}
	for ; in.PeekKind() != ']'; l.count++ {
		var e entry
		if err := json.UnmarshalDecode(in, &e); err != nil {
			return err
		}
		record, err := e.record()
		if err != nil {
			return fmt.Errorf("node %q: %w", e.Path, err)
		}
		if err := l.emit(record); err != nil {
			return err
		}
	}
	_, err := in.ReadToken()
	return err
}
