package control

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// stopSignals are the values of SIGNAL that end a server.
var stopSignals = map[string]syscall.Signal{
	"TERM": syscall.SIGTERM, "15": syscall.SIGTERM,
	"INT": syscall.SIGINT, "2": syscall.SIGINT,
	"KILL": syscall.SIGKILL, "9": syscall.SIGKILL,
}

// kafkaFlagVariables are those that Kafka's script puts on the JVM's command line, weakest first.
var kafkaFlagVariables = []string{
	"KAFKA_HEAP_OPTS", "KAFKA_JVM_PERFORMANCE_OPTS", "KAFKA_GC_LOG_OPTS", "KAFKA_JMX_OPTS", "KAFKA_LOG4J_OPTS",
	"KAFKA_OPTS", "EXTRA_ARGS",
}

// GatherKafkaFlags joins them in KAFKA_OPTS, which the server reads. A flag that asks for SASL may be in any, and
// must stop the start.
func GatherKafkaFlags() error {
	var flags []string
	for _, variable := range kafkaFlagVariables {
		if value := os.Getenv(variable); value != "" {
			flags = append(flags, value)
		}
	}
	return os.Setenv("KAFKA_OPTS", strings.Join(flags, " "))
}

// StartForKafka runs the server in the background as Kafka's script does: in silence, and with no pid file.
func (s Server) StartForKafka() error {
	if err := s.checkInitialized(); err != nil {
		return err
	}
	d, err := s.spawn(filepath.Join(s.logDir("LOG_DIR"), "zookeeper.out"))
	if err != nil {
		return err
	}
	return d.awaitReady(s.Stderr)
}

// StopAll ends every server that this installation's scripts have started. Kafka's script would end every
// ZooKeeper on the host.
func (in Installation) StopAll() error {
	name := cmp.Or(os.Getenv("SIGNAL"), "TERM")
	signal, ok := stopSignals[strings.TrimPrefix(name, "SIG")]
	if !ok {
		return fmt.Errorf("SIGNAL=%q: expected TERM, INT or KILL", name)
	}
	ids, err := processIDs()
	if err != nil {
		return err
	}
	var outcomes []error
	for _, id := range ids {
		pid, err := strconv.Atoi(id)
		if err != nil {
			continue
		}
		process, err := os.FindProcess(pid)
		if err != nil {
			continue
		}
		if line := commandLineOf(pid); strings.HasPrefix(line, in.program()+" ") && strings.Contains(line, MainClass) {
			outcomes = append(outcomes, terminate(process, signal))
		}
		_ = process.Release() // only frees a descriptor
	}
	if len(outcomes) == 0 {
		fmt.Fprintln(in.Stdout, "No zookeeper server to stop")
		return fmt.Errorf("no script has started %s", in.program())
	}
	return errors.Join(outcomes...)
}
