package engine

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/paddock-zk/paddock/proto"
)

// The identity of the credential "super:test", from
// printf super:test | openssl sha1 -binary | base64
const superID = "super:D/InIHSb7yEEbrWz8b9l71RjZJU="

func TestEachOperationNeedsItsPermission(t *testing.T) {
	for _, c := range []struct {
		call
		needs proto.Perm
	}{
		{read(proto.OpExists, "/a"), proto.PermRead},
		{read(proto.OpGetData, "/a"), proto.PermRead},
		{read(proto.OpGetChildren2, "/a"), proto.PermRead},
		{read(proto.OpGetAllChildrenNumber, "/a"), proto.PermRead},
		{read(proto.OpGetACL, "/a"), proto.PermRead | proto.PermAdmin},
		{set("/a", ""), proto.PermWrite},
		{create("/a/new", ""), proto.PermCreate},
		{remove("/a/b"), proto.PermDelete},
		{versioned(proto.OpDeleteContainer, "/a/b", 0), proto.PermDelete}, // ZooKeeper asks for none
		{setACL("/a", proto.OpenACL), proto.PermAdmin},
	} {
		for perms, want := range map[proto.Perm]proto.Code{c.needs: proto.OK, proto.PermAll &^ c.needs: proto.NoAuth} {
			u := newWorld(t).user()
			u.must(create("/a", ""), create("/a/b", ""), setACL("/a", anyone(perms)))
			u.expect(want, c.call)
		}
	}
}

func TestIPScheme(t *testing.T) {
	w := newWorld(t)
	u := w.user()
	for i, c := range []struct {
		id, from string
		want     proto.Code
	}{
		{"192.0.2.1", "192.0.2.1", proto.OK},
		{"192.0.2.1", "::ffff:192.0.2.1", proto.OK},
		{"192.0.2.010", "192.0.2.10", proto.OK},
		{"192.0.2.77/24", "192.0.2.1", proto.OK},
		{"192.0.2.128/25", "192.0.2.1", proto.NoAuth},
		{"0.0.0.0/0", "2001:db8::1", proto.NoAuth},
		{"2001:db8::1", "2001:db8::1%eth0", proto.OK},
		{"2001:db8::/32", "2001:db8:1::1", proto.OK},
		{"2001:db8::/48", "2001:db8:1::1", proto.NoAuth},
	} {
		path := fmt.Sprint("/", i)
		u.must(createAs(path, 0, proto.MakeACL(grant(proto.PermRead, "ip", c.id))))
		u.SetCredentials(new(Auth).Connect(netip.MustParseAddr(c.from)))
		u.expect(c.want, read(proto.OpGetData, path))
	}
}

func TestInvalidIdentities(t *testing.T) {
	u := newWorld(t).user()
	for entry := range strings.FieldsSeq(`world:someone digest:user digest:a:b:c super: sasl:user auth:
		ip: ip:host ip:1.2.3 ip:1.2.3.4.5 ip:1.2.3.256 ip:1.2.3.4/33 ip:1.2.3.4/-1 ip:1.2.3.4/ ip:::1/129 ip:::g`) {
		scheme, id, _ := strings.Cut(entry, ":")
		u.expect(proto.InvalidACL, setACL("/", proto.MakeACL(grant(1, "world", "anyone"), grant(1, scheme, id))))
	}
}

func TestDigestScheme(t *testing.T) {
	w := newWorld(t)
	owner, guesser := w.user("super:test", "super:test"), w.user("super:guess")
	readable := grant(proto.PermRead, "world", "anyone")
	nullAuth := proto.Grant{Perms: proto.PermAll, Scheme: []byte("auth")}
	owner.must(createAs("/a", 0, proto.MakeACL(readable, nullAuth, readable)))
	for u, id := range map[*user]string{owner: superID, guesser: "super:x"} {
		got := u.must(read(proto.OpGetACL, "/a")).ACL()
		equal(t, "ACL", string(got), string(proto.MakeACL(readable, grant(proto.PermAll, "digest", id))))
	}
	guesser.expect(proto.NoAuth, set("/a", ""))
	owner.must(setACL("/a", anyone(0)))
	owner.expect(proto.NoAuth, set("/a", ""))

	w.preparer.rules.Auth.SuperDigests = []string{superID}
	w.user("super:test").must(set("/a", ""), read(proto.OpGetData, "/a"))
	w.preparer.rules.Auth.SkipACL = true
	w.user().must(set("/a", ""), read(proto.OpGetData, "/a"))
}

func TestWhoAmIShowsNamesOnly(t *testing.T) {
	r := newWorld(t).user("ann:secret").must(call{op: proto.OpWhoAmI})
	got := fmt.Sprintf("%d %s=%s %s=%s", r.Int32(), r.Bytes(), r.Bytes(), r.Bytes(), r.Bytes())
	equal(t, "identities", got, "2 ip=192.0.2.1 digest=ann")
	equal(t, "IPv6", javaAddress(netip.MustParseAddr("2001:db8::1")), "2001:db8:0:0:0:0:0:1")
}

func TestIdentitiesAreBounded(t *testing.T) {
	w := newWorld(t)
	name := strings.Repeat("n", maxIdentityBytes/2)
	who := w.user(name+":1", name+":1").Credentials() // a repeat takes no room
	_, err := w.preparer.rules.Auth.Authenticate(who, []byte("digest"), []byte(name+":2"))
	if err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v", err)
	}
}
