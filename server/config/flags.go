package config

import (
	"fmt"
	"regexp"
	"strings"
)

const commandLine = "command line"

// flagVariables hold JVM flags. A later one wins, as JVMFLAGS wins over SERVER_JVMFLAGS in zkServer.sh.
// The first two and the last are read by the JVM itself.
var flagVariables = []string{
	"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "JAVA_OPTS", "KAFKA_OPTS", "SERVER_JVMFLAGS", "JVMFLAGS", "_JAVA_OPTIONS",
}

var (
	// A flag in a variable runs up to the next word that starts with a dash. Pairing quotes as a shell does would let
	// an apostrophe in a password swallow the flags after it.
	flagStart = regexp.MustCompile(`\s["']?-`)

	jvmFlag = regexp.MustCompile(`^(-X|-verbose|-javaagent:|-agent(lib|path):|-(ea|da|esa|dsa|server|client|d64)(:|$)|` +
		`--(add-[a-z]+|class-path|illegal-access|enable-native-access)=)`)
	jvmFlagWithOperand = regexp.MustCompile(`^(-cp|-classpath|--class-path|--add-(opens|exports|modules|reads))$`)
)

// environmentSettings returns the -D flags in the environment, weakest first.
func environmentSettings(getenv func(string) string) []*setting {
	var settings []*setting
	for _, variable := range flagVariables {
		for _, flag := range flagStart.Split(" "+getenv(variable), -1)[1:] {
			if assignment, ok := strings.CutPrefix(flag, "D"); ok {
				settings = append(settings, flagSetting(assignment, "$"+variable))
			}
		}
	}
	return settings
}

// splitArguments separates -D flags from operands. It refuses other options than the JVM's, or a mistyped --check
// would start a server.
func splitArguments(args []string) (settings []*setting, operands []string, err error) {
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case strings.HasPrefix(arg, "-D") && arg != "-D":
			settings = append(settings, flagSetting(arg[len("-D"):], commandLine))
		case jvmFlagWithOperand.MatchString(arg):
			i++
		case jvmFlag.MatchString(arg):
		case strings.HasPrefix(arg, "-"):
			option, _, _ := strings.Cut(arg, "=")
			return nil, nil, fmt.Errorf("unknown option %q: expected --check, --help, --version or -Dkey=value", option)
		default:
			operands = append(operands, arg)
		}
	}
	return settings, operands, nil
}

func flagSetting(assignment, origin string) *setting {
	name, value, _ := strings.Cut(assignment, "=")
	return newSetting(name, value, bareFlag, origin)
}
