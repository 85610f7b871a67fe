package config

import (
	"strconv"
	"testing"
	"time"
)

func TestPrecedence(t *testing.T) {
	s := start{cfg: minimal, env: env{}}
	check := func(want int) {
		t.Helper()
		c, err := s.load(t)
		if err != nil {
			t.Fatal(err)
		}
		wantEqual(t, []int{c.MaxCnxns, len(c.Warnings)}, []int{want, want - 1})
	}
	for i, variable := range []string{
		"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "JAVA_OPTS", "KAFKA_OPTS", "SERVER_JVMFLAGS", "JVMFLAGS", "_JAVA_OPTIONS",
	} {
		s.env[variable] = "-Dzookeeper.maxCnxns=" + strconv.Itoa(i+1)
		check(i + 1)
	}
	s.args = []string{"-Dzookeeper.maxCnxns=8"}
	check(8)
	s.cfg += "maxCnxns=9"
	check(9)
}

func TestQuotingInVariables(t *testing.T) {
	const words, limit = "-Dzookeeper.4lw.commands.whitelist=", "-Dzookeeper.maxCnxns=7"
	for _, flags := range []string{
		words + "stat,ruok " + limit,
		words + "stat, ruok\n\t" + limit + "\r\n",
		words + `"stat, ruok" ` + limit,
		words + `'stat, ruok' ` + limit,
		`"` + words + `stat, ruok" '` + limit + `'`,
		`"-Xmx1g ` + words + `stat,ruok ` + limit + `"`,
		`-Da=it's ` + words + `stat,ruok ` + limit + ` -Db=it's`,
		`-XX:OnOutOfMemoryError="kill -9 %p" -cp /a:/b ` + words + `stat,ruok ` + limit,
	} {
		c := start{cfg: minimal, env: env{"JVMFLAGS": flags}}.succeeds(t)
		wantEqual(t, []any{c.FourLetterWords, c.MaxCnxns}, []any{[]string{"stat", "ruok"}, 7})
	}
}

func TestOtherProgramsFlagsPassInSilence(t *testing.T) {
	start{cfg: minimal, args: []string{
		"-Xmx1g", "-XX:+UseG1GC", "-server", "-ea", "-cp", "a.jar", "-javaagent:jmx.jar=7071", "--add-opens", "a/b=c",
		"-Dlog4j.configuration=file:log4j.properties", "-Dcom.sun.management.jmxremote", "-Dserver.port=8080",
		"-Dgroup.id=g", "-Dssl.protocol=TLS", "-Dzookeeper.log.dir=/logs", "-Dzookeeper.jmx.log4j.disable=true",
		"-Dzookeeper.server.principal=zk", "-Dfsync.warningthresholdms=5", "-Dpaddock.snapshotLogBytes=8192",
	}}.succeeds(t)
}

func TestBadArguments(t *testing.T) {
	start{cfg: minimal, args: []string{"--chekc"}}.fails(t, `unknown option "--chekc"`)
	start{cfg: minimal, args: []string{"-D", "a=b"}}.fails(t, `unknown option "-D"`)
	start{cfg: minimal, args: []string{"other.cfg"}}.fails(t, "expected the path of a zoo.cfg, or PORT DATADIR")
}

func TestArgumentsInPlaceOfAFile(t *testing.T) {
	for tick, args := range map[time.Duration][]string{3000: {"2181", "d"}, 10: {"2181", "d", "10"}} {
		c, err := Load(args, env{}.get)
		if err != nil {
			t.Fatal(err)
		}
		wantWarnings(t, c)
		wantEqual(t, []any{c.ClientAddress, c.DataLogDir, c.TickTime, c.MaxClientCnxns},
			[]any{":2181", "d", tick * time.Millisecond, 0})
	}
	if _, err := Load([]string{"2181", "d", "10", "x"}, env{}.get); err == nil {
		t.Error("accepted x as maxClientCnxns")
	}
}

func TestDefaultFile(t *testing.T) {
	t.Chdir(t.TempDir())
	_, err := Load(nil, env{}.get)
	if err == nil {
		t.Fatal("loaded without a file")
	}
	wantParts(t, err.Error(), "there is no conf/zoo.cfg", "dataDir=")
	write(t, "conf/zoo.cfg", minimal)
	if _, err := Load(nil, env{}.get); err != nil {
		t.Error(err)
	}
}
