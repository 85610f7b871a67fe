package scripts

import (
	"testing"

	"github.com/paddock-zk/paddock/tests/rig"
)

const (
	secure = "-Dzookeeper.client.secure=true"
	login  = "-Djava.security.auth.login.config="
)

func TestZkCliRefusesToGoWithoutTLSOrSASL(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.start()
	rig.WriteFile(t, s.Dir+"/both", `Server { a required b="//;"; }; /* and */ Client { a required; };`)
	rig.WriteFile(t, s.Dir+"/server", "// Client {};\nServer { a required b=\"; Client {\"; }; KafkaClient { a required; };")
	with := func(variables ...string) site {
		changed := s
		changed.Shell = s.With(variables...)
		return changed
	}
	for variable, want := range map[string]string{
		"CLIENT_JVMFLAGS=" + secure:                                              "$CLIENT_JVMFLAGS sets zookeeper.client.secure, but zk-cli has no TLS",
		"JVMFLAGS=-Xmx1g\n" + secure + " -Da=b":                                  "$JVMFLAGS sets",
		"JAVA_TOOL_OPTIONS=" + secure:                                            "no TLS",
		`JDK_JAVA_OPTIONS="` + secure + `"`:                                      "no TLS",
		"_JAVA_OPTIONS=-Dzookeeper.client.secure=TRUE":                           "no TLS",
		"CLIENT_JVMFLAGS=" + login + "both":                                      "no SASL",
		"CLIENT_JVMFLAGS=" + login + "=file:both":                                "no SASL",
		"CLIENT_JVMFLAGS=" + login + "missing":                                   "may ask for SASL",
		"JVMFLAGS=" + login + "server -Dzookeeper.sasl.clientconfig=KafkaClient": "no SASL",
	} {
		with(variable).zkCli("create /sent").Expect(1).Says(want)
	}
	for _, variables := range [][]string{
		{"CLIENT_JVMFLAGS=-Xmx1g -Djute.maxbuffer=4000000"},
		{"CLIENT_JVMFLAGS=" + secure, "JVMFLAGS=-Dzookeeper.client.secure=false"},
		{"JVMFLAGS=" + login + "server"},
		{"JVMFLAGS=" + login + "both", "CLIENT_JVMFLAGS=-Dzookeeper.sasl.client=false"},
	} {
		with(variables...).zkCli("ls /").Expect(0, "[zookeeper]\n")
	}
	rig.WriteFile(t, s.home+"/java.env", "CLIENT_JVMFLAGS="+secure)
	s.zkCli("ls /").Expect(1).Says("no TLS")
	s.stop()
}

func TestKafkasScriptRefusesToGoWithoutSASL(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	rig.WriteFile(t, s.Dir+"/jaas", "Server { a required; };")
	for _, variable := range []string{"KAFKA_OPTS=", "EXTRA_ARGS=-name zookeeper ", "KAFKA_HEAP_OPTS=-Xmx1g "} {
		s.With(variable+login+"jaas").Run(script("zookeeper-server-start.sh"), s.ConfigPath).Expect(2).Says("SASL")
	}
}
