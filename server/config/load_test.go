package config

import (
	"crypto"
	"strings"
	"testing"
	"time"

	"github.com/paddock-zk/paddock/store/zookeeper"
)

func TestDefault(t *testing.T) {
	c := Default("d # 1")
	wantWarnings(t, c)
	wantEqual(t, values(c), Config{
		DataDir: "d # 1", DataLogDir: "d # 1", AutocreateDataDir: true, ClientAddress: "127.0.0.1:0", ServerID: 1,
		TickTime: 3 * time.Second, MinSessionTimeout: 6 * time.Second, MaxSessionTimeout: time.Minute,
		MaxClientCnxns: 60, MaxBuffer: 0xfffff, ForceSync: true, DigestEnabled: true, DigestHash: crypto.SHA1,
		ContainerCheckInterval: time.Minute, ContainerMaxPerMinute: 10000,
		SnapRetainCount: 3, Purge: true, SnapshotLogBytes: 64 << 20, FsyncWarningThreshold: time.Second,
		FourLetterWords: []string{"ruok", "srvr"},
		InitLimit:       30 * time.Second, SyncLimit: 15 * time.Second, FailoverTimeout: 1500 * time.Millisecond,
	})
}

func TestEveryKeyReachesItsField(t *testing.T) {
	digest := "root:" + strings.Repeat("A", 43) + "="
	c := start{
		cfg: `dataDir=/a
			dataLogDir=/b
			datadir.autocreate=false
			clientPort=1
			clientPortAddress=::1
			tickTime=2
			minSessionTimeout=3
			maxSessionTimeout=4
			maxClientCnxns=5
			maxCnxns=6
			clientTcpKeepAlive=TRUE
			extendedTypesEnabled=true
			enforceQuota=true
			skipACL=yes
			forceSync=no
			DigestAuthenticationProvider.enabled=false
			DigestAuthenticationProvider.digestAlg=sha3-256
			DigestAuthenticationProvider.superDigest=` + digest + ` # for emergencies
			autopurge.snapRetainCount=7
			autopurge.purgeInterval=0
			paddock.snapshotLogBytes=4096
			fsync.warningthresholdms=8
			digest.enabled=false
			snapshot.trust.empty=true
			initLimit=12
			syncLimit=13
			paddock.failoverTimeout=140
			quorumListenOnAllIPs=true
			4lw.commands.whitelist=stat, mntr`,
		args: []string{"-Djute.maxbuffer=0x400000", "-Dznode.container.checkIntervalMs=9",
			"-Dznode.container.maxPerMinute=10", "-Dznode.container.maxNeverUsedIntervalMs=11"},
	}.succeeds(t, "turns off every ACL check", "turns off fsync")
	const ms = time.Millisecond
	wantEqual(t, values(c), Config{
		DataDir: "/a", DataLogDir: "/b", ClientAddress: "[::1]:1", ServerID: 1,
		Import:   zookeeper.Rules{ExtendedTypes: true, TrustEmpty: true, SkipDigest: true},
		TickTime: 2 * ms, MinSessionTimeout: 3 * ms, MaxSessionTimeout: 4 * ms,
		MaxClientCnxns: 5, MaxCnxns: 6, MaxBuffer: 4 << 20,
		ClientTCPKeepAlive: true, ExtendedTypes: true, EnforceQuota: true, SkipACL: true,
		SuperDigests: []string{digest}, DigestHash: crypto.SHA3_256,
		ContainerCheckInterval: 9 * ms, ContainerMaxPerMinute: 10, ContainerMaxNeverUsed: 11 * ms,
		SnapRetainCount: 7, SnapshotLogBytes: 4096, FsyncWarningThreshold: 8 * ms,
		FourLetterWords: []string{"stat", "mntr"},
		InitLimit:       24 * ms, SyncLimit: 26 * ms, FailoverTimeout: 140 * ms, QuorumListenOnAllIPs: true,
	})
}

func TestFilesInUse(t *testing.T) {
	for path, want := range map[string]struct {
		address  string
		tick     time.Duration
		purge    bool
		warnings []string
	}{
		"../../conf/zoo.cfg":        {"127.0.0.1:2181", 2 * time.Second, true, nil},
		"testdata/sample.cfg":       {":2181", 2 * time.Second, true, nil},
		"testdata/kafka.properties": {":2181", 3 * time.Second, true, nil},
		"testdata/docker.cfg":       {":2181", 2 * time.Second, false, []string{"AdminServer"}},
	} {
		c, err := Load([]string{path}, env{}.get)
		if err != nil {
			t.Fatal(err)
		}
		wantEqual(t, []any{c.ClientAddress, c.TickTime, c.Purge}, []any{want.address, want.tick, want.purge})
		wantWarnings(t, c, want.warnings...)
	}
}

func TestWrongValueNamesThePlaceTheKeyAndWhatIsExpected(t *testing.T) {
	for line, expected := range map[string]string{
		"clientPort=65536":                 "a port from 0 to 65535",
		"clientPort=":                      "a port from 0 to 65535",
		"clientPort=2181#port":             "a port from 0 to 65535",
		"clientPortAddress=127.0.0.1:2181": "a host name or an IP address, without a port",
		"tickTime=0":                       "a whole number of milliseconds from 1",
		"tickTime=2s":                      "a whole number of milliseconds",
		"tickTime=2,000":                   "a whole number of milliseconds",
		"tickTime=2147483647":              "a whole number of milliseconds from 1 to 107374182",
		"minSessionTimeout=-2":             "a whole number of milliseconds from 1 to 2147483647, or -1",
		"initLimit=ten":                    "a whole number of ticks",
		"extendedTypesEnabled=yes":         "true or false",
		"sslQuorum=on":                     "true or false",
		"electionAlg=0":                    "3",
		"peerType=voter":                   "participant or observer",
		"paddock.snapshotLogBytes=4095":    "a whole number of bytes from 4096",
		"paddock.failoverTimeout=99":       "a whole number of milliseconds from 100",
		"group.x=1":                        "the key group.G",
		"group.1=1,2":                      "server ids with colons between them",
		"weight.x=1":                       "the key weight.ID",
		"weight.1=-1":                      "a whole number of votes from 0",
		"dataLogDir=":                      "a path",
		"standaloneEnabled=false":          "true, or a server line",
		"server.1=a:1":                     "HOST:QUORUM_PORT",

		"DigestAuthenticationProvider.digestAlg=CRC32": "one of SHA-1, ",
	} {
		start{cfg: minimal + line}.fails(t, "zoo.cfg:3: "+line+": expected "+expected)
	}
	start{cfg: minimal, env: env{"KAFKA_OPTS": "-Djute.maxbuffer=4M"}}.
		fails(t, "$KAFKA_OPTS: -Djute.maxbuffer=4M: expected a whole number of bytes")
	start{cfg: minimal + "maxSessionTimeout=5000"}.fails(t, "6000 from default, 2 ticks", "5000 from zoo.cfg:3")
	start{cfg: minimal + "tickTime=x\nmaxCnxns=y"}.fails(t, "tickTime=x", "maxCnxns=y")
}

func TestMissingKeys(t *testing.T) {
	start{}.fails(t, "zoo.cfg: dataDir is not set")
	start{cfg: "dataDir=/d\nclientport=2181"}.fails(t, "clientPort is not set", "zoo.cfg:2 has the unknown key clientport")
	start{cfg: "dataDir=/d\nclientPortAddress=localhost"}.fails(t, "expected clientPort to be set too")
}

func TestUnknownKeyNamesTheNearest(t *testing.T) {
	for typo, nearest := range map[string]string{
		"TICKTIME":                "tickTime",
		"maxClientConnections":    "maxClientCnxns",
		"autopurge.purgeinterval": "autopurge.purgeInterval",
		"4lw.command.whitelist":   "4lw.commands.whitelist",
		"secureClientport":        "secureClientPort",
	} {
		start{cfg: minimal + typo + "=1"}.succeeds(t,
			"zoo.cfg:3: unknown key "+typo+" is ignored; the nearest real one is "+nearest)
	}
	start{cfg: minimal, args: []string{"-Djute.maxBuffer=1", "-Dzookeeper.skipAcl=yes"}}.
		succeeds(t, "nearest real one is jute.maxbuffer", "nearest real one is skipACL")
}

func TestValuesThatZooKeeperAdjusts(t *testing.T) {
	c := start{cfg: minimal + "autopurge.snapRetainCount=1\nmaxClientCnxns=-1\nclientPortAddress=0.0.0.0\n" +
		"tickTime=100\nminSessionTimeout=-1"}.succeeds(t, "raised to 3")
	wantEqual(t, []any{c.SnapRetainCount, c.MaxClientCnxns, c.ClientAddress, c.MinSessionTimeout, c.MaxSessionTimeout},
		[]any{3, 0, ":2181", 200 * time.Millisecond, 2 * time.Second})
}

func TestWhitelist(t *testing.T) {
	for line, want := range map[string][3]bool{
		"":                                  {true, true, false},
		"4lw.commands.whitelist=":           {false, true, false},
		"4lw.commands.whitelist=stat":       {false, true, true},
		"4lw.commands.whitelist=stat, ruok": {true, true, true},
		"4lw.commands.whitelist=* # all":    {true, true, true},
	} {
		c := start{cfg: minimal + line}.succeeds(t)
		wantEqual(t, [3]bool{c.WordEnabled("ruok"), c.WordEnabled("srvr"), c.WordEnabled("stat")}, want)
	}
	start{cfg: minimal + "4lw.commands.whitelist=stat ruok"}.succeeds(t, `"stat ruok" is no four-letter word`)
}

func TestLinesDeadInZooKeeperWeakenNothing(t *testing.T) {
	want := values(start{cfg: minimal}.succeeds(t))
	for _, line := range []string{
		"skipACL=true", "skipACL=YES", `skipACL="yes"`, "skipACL=yes # testing", "zookeeper.skipACL=yes",
		"forceSync=false", "forceSync=No", "forceSync=no // faster", "zookeeper.forceSync=no",
		"zookeeper.DigestAuthenticationProvider.superDigest=" + superDigest, "zookeeper.4lw.commands.whitelist=*",
		"znode.container.maxNeverUsedIntervalMs=1", "zookeeper.dataLogDir=/elsewhere",
	} {
		wantEqual(t, values(start{cfg: minimal + line}.succeeds(t, "has no effect, as in ZooKeeper")), want)
	}
	for _, flag := range []string{"-DskipACL=yes", "-DforceSync=no", "-Dzookeeper.dataLogDir=/elsewhere"} {
		wantEqual(t, values(start{cfg: minimal, args: []string{flag}}.succeeds(t, "has no effect, as in ZooKeeper")), want)
	}
	wantEqual(t, values(start{cfg: minimal + "skipACL=false\nforceSync=true"}.succeeds(t)), want)
}

func TestHarmlessKeyInTheWrongFormIsApplied(t *testing.T) {
	c := start{cfg: minimal + "jute.maxbuffer=4096\nzookeeper.extendedTypesEnabled=true"}.
		succeeds(t, "pass it as -Djute.maxbuffer", "write it as extendedTypesEnabled in the file")
	wantEqual(t, []any{c.MaxBuffer, c.ExtendedTypes}, []any{4096, true})

	c = start{cfg: minimal + "jute.maxbuffer=4096", env: env{"JAVA_OPTS": "-Djute.maxbuffer=8192"}}.
		succeeds(t, "zoo.cfg:3: jute.maxbuffer=4096 is overridden by $JAVA_OPTS")
	wantEqual(t, c.MaxBuffer, 8192)
}

func TestDuplicates(t *testing.T) {
	start{cfg: minimal + minimal}.succeeds(t)
	c := start{cfg: minimal + "clientPort=2182"}.succeeds(t, "zoo.cfg:2: clientPort=2181 is overridden by zoo.cfg:3")
	wantEqual(t, c.ClientAddress, ":2182")
}

func TestUnbuiltProtectionStopsTheStart(t *testing.T) {
	for _, line := range []string{
		"secureClientPort=2281", "sslQuorum=true", "portUnification=true", "client.portUnification=True",
		"quorum.auth.enableSasl=true", "sessionRequireClientSASLAuth=true", "enforce.auth.enabled=true",
		"authProvider.1=org.apache.zookeeper.server.auth.SASLAuthenticationProvider", "audit.enable=true",
		"zookeeper.audit.enable=true", "oraclePath=/oracle",
	} {
		start{cfg: minimal + line}.fails(t, "zoo.cfg:3: "+line+": refusing to start")
	}
	start{cfg: minimal, env: env{"SERVER_JVMFLAGS": "-Xmx1g -Dzookeeper.authProvider.x=X"}}.fails(t, "$SERVER_JVMFLAGS")
	start{cfg: minimal + "zookeeper.audit.enable=false", args: []string{"-Dzookeeper.audit.enable=true"}}.
		fails(t, "an audit log")
}

func TestUnbuiltKeys(t *testing.T) {
	start{cfg: minimal + `secureClientPort=
		sslQuorum=false
		audit.enable=false
		enforce.auth.enabled=false
		authProvider.1=org.apache.zookeeper.server.auth.IPAuthenticationProvider
		admin.enableServer=false
		reconfigEnabled=false
		snapCount=100
		nio.numWorkerThreads=4`}.succeeds(t)
	start{cfg: minimal + "reconfigEnabled=true\nadmin.serverPort=8080\nssl.keyStore.location=/k",
		args: []string{"-Dreadonlymode.enabled=true"}}.succeeds(t, "read-only mode", "reconfig", "AdminServer", "TLS")
}

func TestJAAS(t *testing.T) {
	with := func(jaas string, args ...string) start {
		return start{cfg: minimal, args: args, env: env{"KAFKA_OPTS": "-Djava.security.auth.login.config=jaas.conf"},
			files: map[string]string{"jaas.conf": jaas}}
	}
	with(`Client { M required url="http://x"; }; Server /* sasl */`+"\n{ M required; };").fails(t, "SASL")
	with(`Zk { M required; };`, "-Dzookeeper.sasl.serverconfig=Zk").fails(t, "SASL")
	with("// Server {\n/* Server {\n*/ KafkaServer { M required password=\"Server {\"; };").succeeds(t)
	start{cfg: minimal, args: []string{"-Djava.security.auth.login.config=gone"}}.fails(t, "cannot read gone")
}

func TestSuperDigests(t *testing.T) {
	const line = minimal + superDigestKey + "="
	wantEqual(t, start{cfg: line + superDigest}.succeeds(t).SuperDigests, []string{superDigest})
	wantEqual(t, len(start{cfg: line + superDigest + ", x" + superDigest}.succeeds(t, "only one").SuperDigests), 2)
	start{cfg: line + "super:test"}.fails(t, "=(hidden): expected USER:HASH")
	start{cfg: line + superDigest + "\nDigestAuthenticationProvider.digestAlg=SHA-256"}.fails(t, "the SHA-256 of")
	for _, hash := range digestHashes {
		c := start{cfg: minimal + "DigestAuthenticationProvider.digestAlg=" + hash.String()}.succeeds(t)
		wantEqual(t, c.DigestHash.New().Size(), hash.Size())
	}
}
