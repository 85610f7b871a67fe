package config

import (
	"math"
	"slices"
	"time"
)

// keys is the one table of keys. It is filled in init because dynamicConfigFile's parser looks keys up in it.
var keys []*key

func init() { keys = slices.Concat(appliedKeys(), refusedKeys(), unbuiltKeys(), inertKeys()) }

// appliedKeys are applied in this order.
func appliedKeys() []*key {
	const maxInt = math.MaxInt32 // ZooKeeper's numbers are Java ints, on the wire too
	return []*key{
		{name: "dataDir", forms: inFile,
			parse: directory(func(l *loader, path string) { l.DataDir = path }),
			doc:   "Required. The directory for snapshots and `myid`"},
		{name: "dataLogDir", forms: inFile, exact: true,
			parse: directory(func(l *loader, path string) { l.DataLogDir = path }),
			doc:   "The directory for the transaction log; `dataDir` if unset"},
		{name: "datadir.autocreate", forms: fileOrFlag, def: "true",
			parse: boolean(func(l *loader, on bool) { l.AutocreateDataDir = on }),
			doc:   "Create those directories if they are missing"},

		{name: "digest.enabled", forms: fileOrFlag, exact: true, def: "true",
			parse: boolean(func(l *loader, on bool) { l.Import.SkipDigest = !on }),
			doc:   "Refuse to import ZooKeeper's data if it differs from ZooKeeper's own digest"},
		{name: "snapshot.trust.empty", forms: fileOrFlag, exact: true, def: "false",
			parse: boolean(func(l *loader, on bool) { l.Import.TrustEmpty = on }),
			doc:   "Import logs that have no snapshot and begin after the first epoch"},

		{name: "clientPort", forms: inFile, parse: parseClientPort,
			doc: "Required, unless the server line has it. 0 is any free port"},
		{name: "clientPortAddress", forms: inFile, parse: parseClientHost,
			doc: "The address or host name to listen on; every address if unset"},
		{name: "maxClientCnxns", forms: inFile, def: "60",
			parse: connections(func(l *loader, n int) { l.MaxClientCnxns = n }),
			doc:   "Connections from one client address. 0 is unlimited"},
		{name: "maxCnxns", forms: fileOrFlag, def: "0",
			parse: connections(func(l *loader, n int) { l.MaxCnxns = n }),
			doc:   "Connections in all. 0 is unlimited"},
		{name: "clientTcpKeepAlive", forms: fileOrFlag, def: "false",
			parse: boolean(func(l *loader, on bool) { l.ClientTCPKeepAlive = on }),
			doc:   "TCP keep-alive on client connections"},
		{name: "jute.maxbuffer", forms: bareFlag, def: "1048575",
			parse: number("bytes", 64, maxInt, func(l *loader, n int64) { l.MaxBuffer = int(n) }),
			doc:   "The largest request, in bytes. Hex such as `0x400000` works"},
		{name: "4lw.commands.whitelist", forms: fileOrFlag, exact: true, def: "ruok,srvr", parse: parseWhitelist,
			doc: "The four-letter words to answer, with commas between them, or `*`. `srvr` is always on"},

		{name: "tickTime", forms: inFile, def: "3000",
			parse: millis(1, maxInt/maxSessionTicks, func(l *loader, d time.Duration) { l.TickTime = d }),
			doc:   "The unit of session timing, in ms"},
		{name: "minSessionTimeout", forms: inFile, def: "-1",
			parse: sessionTimeout(func(l *loader, d time.Duration) { l.MinSessionTimeout = d }),
			doc:   "The shortest session timeout granted, in ms. -1 is 2 ticks"},
		{name: "maxSessionTimeout", forms: inFile, def: "-1",
			parse: sessionTimeout(func(l *loader, d time.Duration) { l.MaxSessionTimeout = d }),
			doc:   "The longest session timeout granted, in ms. -1 is 20 ticks"},

		{name: "extendedTypesEnabled", forms: fileOrFlag, def: "false",
			parse: boolean(func(l *loader, on bool) { l.ExtendedTypes, l.Import.ExtendedTypes = on, on }),
			doc:   "Allow TTL nodes"},
		{name: "enforceQuota", forms: fileOrFlag, exact: true, def: "false",
			parse: boolean(func(l *loader, on bool) { l.EnforceQuota = on }),
			doc:   "Refuse writes that exceed a hard quota"},
		{name: "znode.container.checkIntervalMs", forms: bareFlag, def: "60000",
			parse: millis(1, maxInt, func(l *loader, d time.Duration) { l.ContainerCheckInterval = d }),
			doc:   "How often to look for empty containers and expired TTL nodes"},
		{name: "znode.container.maxPerMinute", forms: bareFlag, def: "10000",
			parse: number("nodes", 1, maxInt, func(l *loader, n int64) { l.ContainerMaxPerMinute = int(n) }),
			doc:   "The most of those nodes to delete in a minute"},
		{name: "znode.container.maxNeverUsedIntervalMs", forms: bareFlag, exact: true, def: "0",
			parse: millis(0, math.MaxInt64/int64(time.Millisecond),
				func(l *loader, d time.Duration) { l.ContainerMaxNeverUsed = d }),
			doc: "Delete a container that never had a child at this age. 0 keeps it"},

		{name: "skipACL", forms: fileOrFlag, exact: true, def: "no",
			parse: safeguard("yes", "turns off every ACL check", func(l *loader, unsafe bool) { l.SkipACL = unsafe }),
			doc:   "Exactly `yes` turns off every ACL check"},
		{name: "DigestAuthenticationProvider.enabled", forms: fileOrFlag, exact: true, def: "true",
			parse: boolean(func(l *loader, on bool) { l.DigestEnabled = on }),
			doc:   "Offer the `digest` scheme"},
		{name: "DigestAuthenticationProvider.digestAlg", forms: fileOrFlag, exact: true, def: "SHA1",
			parse: parseDigestAlgorithm,
			doc:   "Its hash: SHA1, MD5, or one of the SHA-2 and SHA-3 families, such as `SHA-256` or `SHA3-256`"},
		{name: superDigestKey, forms: fileOrFlag, exact: true,
			doc: "`USER:HASH` of a user who passes every ACL check; commas separate several"},

		{name: "forceSync", forms: fileOrFlag, exact: true, def: "yes",
			parse: safeguard("no", "turns off fsync: a power cut can lose acknowledged writes",
				func(l *loader, unsafe bool) { l.ForceSync = !unsafe }),
			doc: "Exactly `no` acknowledges writes without an fsync, so a power cut can lose them"},
		{name: "fsync.warningthresholdms", forms: fileOrFlag | bareFlag, def: "1000",
			parse: millis(0, maxInt, func(l *loader, d time.Duration) { l.FsyncWarningThreshold = d }),
			doc:   "Log an fsync that takes longer"},
		{name: "autopurge.snapRetainCount", forms: inFile, def: "3", parse: parseRetainCount,
			doc: "Snapshots to keep. A count below 3 becomes 3"},
		{name: "autopurge.purgeInterval", forms: inFile, def: "1",
			parse: number("hours", -1, maxInt, func(l *loader, hours int64) { l.Purge = hours > 0 }),
			doc:   "0 turns purging off, which is ZooKeeper's default. Any higher number purges after each snapshot"},
		{name: "paddock.snapshotLogBytes", forms: fileOrFlag | bareFlag, def: "67108864",
			parse: number("bytes", 4096, math.MaxInt64, func(l *loader, n int64) { l.SnapshotLogBytes = n }),
			doc:   "The least growth of the log between two snapshots, in bytes; 4096 or more"},

		{name: "standaloneEnabled", forms: inFile, exact: true, def: "true",
			parse: boolean(func(l *loader, on bool) { l.standalone = on }),
			doc:   "`false` makes a single server line an ensemble of one"},
		{name: "dynamicConfigFile", forms: inFile, exact: true, parse: parseDynamicFile,
			doc: "A file that holds the server, group and weight lines instead. It is read at the start, and never written"},
		{name: serverLines, forms: inFile, exact: true, parse: parseServerLine,
			doc: "A [server line](#ensembles)"},
		{name: groupLines, forms: inFile, exact: true, parse: parseGroupLine,
			doc: "`group.G=ID:ID:…` puts voters in a [group](#groups-and-weights)"},
		{name: weightLines, forms: inFile, exact: true, parse: parseWeightLine,
			doc: "`weight.ID=N` gives a voter its weight in its group; 1 if unset"},
		{name: "peerType", forms: inFile, parse: oneOf("participant", "observer"),
			doc: "`participant` or `observer`. The server line decides; a different value gets a warning"},
		{name: "initLimit", forms: inFile, def: "10",
			parse: ticks(func(l *loader, n int64) { l.initTicks = n }),
			doc:   "The ticks that a server may wait for another while it joins a leader. 0 is the default"},
		{name: "syncLimit", forms: inFile, def: "5",
			parse: ticks(func(l *loader, n int64) { l.syncTicks = n }),
			doc:   "The ticks that a leader and a follower may wait for each other after that. 0 is the default"},
		{name: "paddock.failoverTimeout", forms: fileOrFlag | bareFlag, def: "1500",
			parse: millis(100, maxInt, func(l *loader, d time.Duration) { l.FailoverTimeout = d }),
			doc:   "How long Paddock servers wait for each other's heartbeats, in ms; 100 or more"},
		{name: "quorumListenOnAllIPs", forms: inFile, exact: true, def: "false",
			parse: boolean(func(l *loader, on bool) { l.QuorumListenOnAllIPs = on }),
			doc:   "Open the quorum and election ports on every address, not only that of the server line"},
	}
}

func refusedKeys() []*key {
	return slices.Concat(
		lacking(refused, "TLS", inFile, unless("0"), "secureClientPort"),
		lacking(refused, "TLS", inFile, whenTrue, "sslQuorum portUnification"),
		lacking(refused, "TLS", fileOrFlag, whenTrue, "client.portUnification"),
		lacking(refused, "SASL", inFile, whenTrue,
			"quorum.auth.enableSasl quorum.auth.learnerRequireSasl quorum.auth.serverRequireSasl"),
		lacking(refused, "SASL", fileOrFlag, whenTrue, "sessionRequireClientSASLAuth"),
		lacking(refused, "SASL", bareFlag, hasServerLogin, "java.security.auth.login.config"),
		lacking(refused, "authentication providers beyond digest and ip", fileOrFlag, addsProvider, "authProvider.*"),
		lacking(refused, "enforced authentication", fileOrFlag, whenTrue, "enforce.auth.enabled"),
		lacking(refused, "an audit log", fileOrFlag, whenTrue, "audit.enable"),
		lacking(refused, "a quorum oracle", inFile, unless(), "oraclePath"),
	)
}

// unbuiltKeys include the details of refused features, which ZooKeeper too ignores until the feature is on.
func unbuiltKeys() []*key {
	isSet := unless("false")
	return slices.Concat(
		lacking(unbuilt, "TLS", fileOrFlag, isSet, "secureClientPortAddress ssl.* sslQuorumReloadCertFiles "+
			"client.certReload X509AuthenticationProvider.superUser"),
		lacking(unbuilt, "SASL", fileOrFlag, isSet, "quorum.auth.* kerberos.* superUser superUser.* "+
			"SASLAuthenticationProvider.superPassword allowSaslFailedClients sasl.serverconfig security.auth_to_local "+
			"letAnySaslUserDoX requireClientAuthScheme jaasLoginRenew"),
		lacking(unbuilt, "authentication providers beyond digest and ip", fileOrFlag, isSet, "ensembleAuthName"),
		lacking(unbuilt, "enforced authentication", fileOrFlag, isSet, "enforce.auth.schemes"),
		lacking(unbuilt, "an audit log", fileOrFlag, isSet, "audit.impl.class"),
		lacking(unbuilt, "the AdminServer", fileOrFlag, isSet,
			"admin.enableServer admin.serverPort admin.* IPAuthenticationProvider.usexforwardedfor"),
		lacking(unbuilt, "metrics providers", inFile,
			unless("false", "org.apache.zookeeper.metrics.impl.DefaultMetricsProvider"),
			"metricsProvider.className metricsProvider.*"),
		lacking(unbuilt, "read-only mode", bareFlag, whenTrue, "readonlymode.enabled"),
		lacking(unbuilt, "local sessions", inFile, whenTrue, "localSessionsEnabled localSessionsUpgradingEnabled"),
		lacking(unbuilt, "reconfig", inFile, whenTrue, "reconfigEnabled"),
		lacking(unbuilt, "a leader that turns clients away", fileOrFlag, unless("yes", "true"), "leaderServes"),
		lacking(unbuilt, "followers that serve observers", inFile, unless("0"), "observerMasterPort"),
	)
}

func inertKeys() []*key {
	tuning := func(topic string, parse parser, names string) []*key {
		return rows(key{class: inert, forms: fileOrFlag, doc: topic, parse: parse}, names)
	}
	return slices.Concat(
		tuning("ZooKeeper's peer connections", oneOf("3"), "electionAlg"),
		tuning("ZooKeeper's peer connections", nil, `db.autocreate connectToLearnerMasterLimit syncEnabled
			cnxTimeout tcpKeepAlive electionPortBindRetry quorumCnxnTimeoutMs quorum.cnxn.threads.size multiAddress.*
			fastleader.* leader.* learner.* follower.* observer.* observerMaster.sizeLimit
			maxConcurrentSnapSyncs maxConcurrentDiffSyncs leaderConnectDelayDuringRetryMs forceSnapshotSync
			forward_learner_requests_to_commit_processor_disabled`),
		tuning("ZooKeeper's storage", nil, `snapCount snapSizeLimitInKb preAllocSize txnLogSizeLimitInKb commitLogCount
			snapshotSizeFactor snapshot.compression.method flushDelay maxBatchSize
			maxWriteQueuePollTime emulate353TTLNodes closeSessionTxn.enabled serializeLastProcessedZxid.enabled`),
		tuning("ZooKeeper's threads, queues and caches", nil, `serverCnxnFactory clientPortListenBacklog nio.* netty.*
			commitProcessor.* globalOutstandingLimit enableEagerACLCheck watchManagerName watcherClean* bitHashCacheSize
			maxInProcessingDeadWatchers maxResponseCacheSize maxGetChildrenResponseCacheSize intBufferStartingSizeBytes
			connection_throttle_* request_throttle* request_stale_* throttled_op_wait_time largeRequestThreshold
			largeRequestMaxBytes`),
		tuning("the JVM and its logging", nil, `jvm.pause.* jmx.* log.* root.logger console.threshold tracelog.*
			auditlog.* messageTracker.* pathStats.* fips-mode`),
		tuning("Java clients", nil, `client.secure clientCnxnSocket sasl.client* server.principal server.realm
			request.timeout disableAutoWatchReset`),
	)
}
