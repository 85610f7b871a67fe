package proto

// A Perm is a set of permissions.
type Perm int32

// The five permissions.
const (
	PermRead Perm = 1 << iota
	PermWrite
	PermCreate
	PermDelete
	PermAdmin
	PermAll = PermRead | PermWrite | PermCreate | PermDelete | PermAdmin
)

// A Grant is one entry of an ACL.
type Grant struct {
	Perms      Perm
	Scheme, ID []byte
}

// An ACL is an encoded vector of grants, count included. It stays encoded from request to log to
// tree to reply, and equal ACLs are equal bytes.
type ACL []byte

// OpenACL gives everyone every permission. It must not be modified.
var OpenACL = MakeACL(Grant{PermAll, []byte("world"), []byte("anyone")})

// MakeACL encodes grants.
func MakeACL(grants ...Grant) ACL {
	acl := AppendInt32(nil, int32(len(grants)))
	for _, g := range grants {
		acl = AppendBytes(AppendBytes(AppendInt32(acl, g.Perms), g.Scheme), g.ID)
	}
	return acl
}

// All yields each grant.
func (acl ACL) All(yield func(Grant) bool) {
	r := NewReader(acl)
	for n := r.Int32(); n > 0; n-- {
		if g := r.grant(); r.failed || !yield(g) {
			return
		}
	}
}

// ACL reads a vector of grants without decoding it.
func (r *Reader) ACL() ACL {
	start := r.pos
	for n := r.Int32(); n > 0 && !r.failed; n-- {
		r.grant()
	}
	return r.since(start)
}

func (r *Reader) grant() Grant { return Grant{Perm(r.Int32()), r.Bytes(), r.Bytes()} }
