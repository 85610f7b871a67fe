package shell

import (
	"fmt"
	"strings"

	"github.com/paddock-zk/paddock/proto"
	"github.com/paddock-zk/paddock/tools/shell/subtree"
)

// parseACL parses "scheme:id:perms,...". An id may hold colons.
func (in *invocation) parseACL(text string) (proto.ACL, error) {
	var grants []subtree.Grant
	for entry := range strings.SplitSeq(text, ",") {
		scheme, rest, _ := strings.Cut(entry, ":")
		last := strings.LastIndexByte(rest, ':')
		if last < 0 {
			return nil, in.misuse("%s does not have the form scheme:id:perm; put quotes around data that has spaces", entry)
		}
		grants = append(grants, subtree.Grant{Scheme: scheme, ID: rest[:last], Perms: rest[last+1:]})
	}
	return subtree.EncodeACL(grants)
}

func getACL(in *invocation) error {
	node := report{Path: in.words[0]}
	err := in.session.Ask(proto.OpGetACL, node.Path).Decode(in.ctx, func(r *proto.Reader) {
		node.ACL, node.Stat = subtree.GrantsOf(r.ACL()), readStat(r)
	})
	if err != nil {
		return err
	}
	var lines []string
	for _, grant := range node.ACL {
		lines = append(lines, fmt.Sprintf("'%s,'%s", grant.Scheme, grant.ID), ": "+grant.Perms)
	}
	return in.report(node, lines...)
}

func setACL(in *invocation) (err error) {
	w := proto.Write{Op: proto.OpSetACL}
	if w.ACL, err = in.parseACL(in.words[1]); err != nil {
		return err
	}
	if w.Version, err = in.version(2); err != nil {
		return err
	}
	if !in.has("R") {
		return in.reportStat(in.session.Write(in.words[0], w))
	}
	if w.Version != proto.AnyVersion {
		return in.misuse("-R cannot be combined with a version")
	}
	return subtree.SetACL(in.ctx, in.session, in.words[0], w.ACL, in.console.progress("Changed"))
}

func addAuth(in *invocation) error {
	return in.await(in.session.AddAuth(in.words[0], strings.Join(in.words[1:], "")))
}

func whoAmI(in *invocation) error {
	identities, lines := []object{}, []string{"Auth scheme: User"}
	err := in.session.Send(proto.OpWhoAmI, "", nil).Decode(in.ctx, func(r *proto.Reader) {
		for count := r.Int32(); count > 0 && r.Err() == nil; count-- {
			scheme, user := string(r.Bytes()), string(r.Bytes())
			identities, lines = append(identities, object{"scheme": scheme, "user": user}), append(lines, scheme+": "+user)
		}
	})
	if err != nil {
		return err
	}
	return in.result(identities, lines...)
}
