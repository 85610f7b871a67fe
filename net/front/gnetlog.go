package front

import (
	"fmt"
	"log/slog"
	"strings"
)

// gnetLogger sends gnet's complaints to the server's log, and drops its chatter.
type gnetLogger struct{ logger *slog.Logger }

func (gnetLogger) Debugf(string, ...any) {}

func (gnetLogger) Infof(string, ...any) {}

// Warnf lets one warning pass. Answering the bell may close a socket whose event is later in the same poll.
// gnet then reads nothing, and no other socket can have taken the number on this loop.
func (g gnetLogger) Warnf(format string, args ...any) {
	if !strings.Contains(format, "of a stale connection") {
		g.Errorf(format, args...)
	}
}

func (g gnetLogger) Errorf(format string, args ...any) {
	g.logger.Error("event loop trouble", "cause", fmt.Sprintf(format, args...))
}

func (gnetLogger) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
