package front

import (
	"fmt"
	"log/slog"
)

// gnetLogger sends gnet's complaints to the server's log, and drops its chatter.
type gnetLogger struct{ logger *slog.Logger }

func (gnetLogger) Debugf(string, ...any) {}

func (gnetLogger) Infof(string, ...any) {}

func (g gnetLogger) Warnf(format string, args ...any) { g.Errorf(format, args...) }

func (g gnetLogger) Errorf(format string, args ...any) {
	g.logger.Error("event loop trouble", "cause", fmt.Sprintf(format, args...))
}

func (gnetLogger) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
