package subtree

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/paddock-zk/paddock/proto"
)

// Content is a node's data in JSON: text if it is UTF-8 and base64 if not. Null data has neither.
type Content struct {
	Text   *string `json:"data,omitzero"`
	Base64 []byte  `json:"dataBase64,omitzero"`
}

// ContentOf chooses the form for some data.
func ContentOf(data []byte) Content {
	if data == nil || !utf8.Valid(data) {
		return Content{Base64: data}
	}
	return Content{Text: new(string(data))}
}

// A Grant is an entry of an ACL as people write it.
type Grant struct {
	Scheme string `json:"scheme"`
	ID     string `json:"id"`
	Perms  string `json:"perms"` // letters of "cdrwa"
}

func (g Grant) String() string { return g.Scheme + ":" + g.ID + ":" + g.Perms }

const permLetters = "cdrwa"

var permBits = [len(permLetters)]proto.Perm{
	proto.PermCreate, proto.PermDelete, proto.PermRead, proto.PermWrite, proto.PermAdmin,
}

// GrantsOf decodes an ACL.
func GrantsOf(acl proto.ACL) (grants []Grant) {
	for grant := range acl.All {
		var letters []byte
		for i, bit := range permBits {
			if grant.Perms&bit != 0 {
				letters = append(letters, permLetters[i])
			}
		}
		grants = append(grants, Grant{string(grant.Scheme), string(grant.ID), string(letters)})
	}
	return grants
}

// EncodeACL undoes GrantsOf.
func EncodeACL(grants []Grant) (proto.ACL, error) {
	encoded := make([]proto.Grant, len(grants))
	for i, grant := range grants {
		encoded[i] = proto.Grant{Scheme: []byte(grant.Scheme), ID: []byte(grant.ID)}
		for _, letter := range grant.Perms {
			bit := strings.IndexRune(permLetters, letter)
			if bit < 0 {
				return nil, fmt.Errorf("%q is not a permission: use the letters of %s", letter, permLetters)
			}
			encoded[i].Perms |= permBits[bit]
		}
	}
	return proto.MakeACL(encoded...), nil
}
