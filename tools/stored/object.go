package stored

import (
	"bytes"
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strconv"
	"unicode/utf8"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/shell/subtree"
	"github.com/paddock-zk/paddock/tools/terminal"
)

// An Object builds one JSON object after another, for output that has millions: reflection would take most of the time.
type Object struct {
	buf          []byte
	acl, aclJSON []byte // the last one, which most neighbours share
}

func (o *Object) member(name string) []byte {
	separator := byte(',')
	if len(o.buf) == 0 {
		separator = '{'
	}
	return append(append(append(o.buf, separator, '"'), name...), '"', ':')
}

// Int adds a number.
func (o *Object) Int(name string, value int64) { o.buf = strconv.AppendInt(o.member(name), value, 10) }

// True adds a flag that is set.
func (o *Object) True(name string) { o.buf = append(o.member(name), "true"...) }

// ID adds a zxid or a session id as text, because it does not fit the numbers of most JSON readers.
func (o *Object) ID[ID ~int64](name string, id ID) {
	o.buf = append(AppendID(append(o.member(name), '"'), id), '"')
}

// Text adds a string, in a form that is safe on a terminal.
func (o *Object) Text[Text ~string | ~[]byte](name string, text Text) {
	o.buf = o.member(name)
	start := len(o.buf)
	o.buf, _ = jsontext.AppendQuote(o.buf, text) // a stray byte becomes U+FFFD
	for _, b := range o.buf[start:] {
		if b > '~' {
			o.buf = append(o.buf[:start], terminal.Escape(string(o.buf[start:]))...)
			return
		}
	}
}

// Data adds a node's data, as subtree.Content has it.
func (o *Object) Data(data []byte) {
	switch {
	case data == nil:
	case utf8.Valid(data):
		o.Text("data", data)
	default:
		o.buf = append(base64.StdEncoding.AppendEncode(append(o.member("dataBase64"), '"'), data), '"')
	}
}

// ACL adds a list of subtree.Grant.
func (o *Object) ACL(acl proto.ACL) {
	if o.aclJSON == nil || !bytes.Equal(acl, o.acl) {
		text, _ := json.Marshal(subtree.GrantsOf(acl), jsontext.AllowInvalidUTF8(true)) // strings cannot fail
		o.acl, o.aclJSON = bytes.Clone(acl), []byte(terminal.Escape(string(text)))
	}
	o.buf = append(o.member("acl"), o.aclJSON...)
}

// Line ends the object. The result is valid until the next is begun.
func (o *Object) Line() []byte {
	line := append(o.buf, '}', '\n')
	o.buf = line[:0]
	return line
}
