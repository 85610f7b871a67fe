package proto

import (
	"reflect"
	"strings"
	"testing"
)

func TestParseMember(t *testing.T) {
	zk1 := []Peer{{"zk-1.example", 2888, 3888}}
	for value, want := range map[string]Member{
		"zk-1.example:2888:3888":                          {Peers: zk1},
		"zk-1.example:2888:3888;":                         {Peers: zk1},
		"zk-1.example:2888:3888:OBSERVER":                 {Peers: zk1, Observer: true},
		"zk-1.example : 2888 : 3888 ; 2181":               {Peers: zk1, Client: &Endpoint{"", 2181}},
		"zk-1.example:2888:3888:participant;0.0.0.0:2181": {Peers: zk1, Client: &Endpoint{"0.0.0.0", 2181}},

		"[fe80::1%eth0]:1:2;[::1]:3":    {Peers: []Peer{{"fe80::1%eth0", 1, 2}}, Client: &Endpoint{"::1", 3}},
		"a_b:1:2|10.0.0.1:3:4:observer": {Peers: []Peer{{"a_b", 1, 2}, {"10.0.0.1", 3, 4}}, Observer: true},
	} {
		want.ID = 7
		if got, err := ParseMember("server.7", value); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v; want %+v", value, got, err, want)
		}
	}
}

func TestParseMemberSaysWhatIsExpected(t *testing.T) {
	for line, want := range map[string]string{
		"server.x=a:1:2":  "server.ID",
		"server.-1=a:1:2": "server.ID",
		"1=a:1:2":         "server.ID",
		"server.1=":       "HOST:QUORUM_PORT:ELECTION_PORT",
		"server.1=a:1":    "HOST:QUORUM_PORT:ELECTION_PORT",
		"server.1=a:1:2|": "HOST:QUORUM_PORT:ELECTION_PORT",

		"server.1=::1:1:2":                          "brackets",
		"server.1=a:1:2;::1:3":                      "brackets",
		"server.1=:1:2":                             "host name",
		"server.1=10.0.0.256:1:2":                   "host name",
		"server.1=[a]:1:2":                          "host name",
		"server.1=a:1:65536":                        "port from 0 to 65535",
		"server.1=a:1:2;3;4":                        "port from 0 to 65535",
		"server.1=a:1:1":                            "to differ",
		"server.1=a:1:2:2181":                       "follows a semicolon",
		"server.1=a:1:2:observer|b:1:2:participant": "same role",
	} {
		key, value, _ := strings.Cut(line, "=")
		if _, err := ParseMember(key, value); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", line, err, want)
		}
	}
}
