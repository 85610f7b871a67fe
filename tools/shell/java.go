package shell

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/paddock-zk/paddock/server/config"
)

// flagVariables are those whose -D flags reach Java's zkCli, weakest first. The JVM itself reads three of them.
var flagVariables = []string{"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "CLIENT_JVMFLAGS", "JVMFLAGS", "_JAVA_OPTIONS"}

// A property is a setting of the Java client, and the variable or file that gave it.
type property struct{ value, origin string }

func (p property) isTrue() bool { return strings.EqualFold(p.value, "true") }

// javaSettings returns what Java's zkCli would be told by the environment and by a -client-configuration file.
func javaSettings(getenv func(string) string, fileName string) (map[string]property, error) {
	settings := map[string]property{}
	for _, variable := range flagVariables {
		for flag := range strings.FieldsSeq(getenv(variable)) {
			if assignment, ok := strings.CutPrefix(strings.TrimLeft(flag, `"'`), "-D"); ok {
				key, value, _ := strings.Cut(assignment, "=")
				settings[key] = property{strings.Trim(value, `"'`), "$" + variable}
			}
		}
	}
	if fileName != "" {
		file, err := loadProperties(fileName)
		if err != nil {
			return nil, fmt.Errorf("-client-configuration: %w", err)
		}
		for key, value := range file.Map() {
			settings[key] = property{strings.TrimSpace(value), fileName}
		}
	}
	return settings, nil
}

// checkJavaSettings refuses those that ask for TLS or SASL. To go on would send credentials in the clear, or act
// under another identity than the user meant.
func checkJavaSettings(getenv func(string) string, fileName string) error {
	settings, err := javaSettings(getenv, fileName)
	if err != nil {
		return err
	}
	if secure := settings["zookeeper.client.secure"]; secure.isTrue() {
		return fmt.Errorf("%s sets zookeeper.client.secure, but zk-cli has no TLS\n"+
			"To speak plain text, remove the setting and use the server's clientPort", secure.origin)
	}
	jaas := settings["java.security.auth.login.config"]
	if sasl, set := settings["zookeeper.sasl.client"]; jaas.value == "" || set && !sasl.isTrue() {
		return nil
	}
	const advice = "To connect without it, add -Dzookeeper.sasl.client=false to CLIENT_JVMFLAGS"
	// A file that only a server uses has no such section.
	section := cmp.Or(settings["zookeeper.sasl.clientconfig"].value, "Client")
	asks, err := config.HasJAASSection(jaas.value, section)
	if err != nil {
		return fmt.Errorf("%s names a JAAS file that may ask for SASL, which zk-cli lacks: %w\n%s", jaas.origin, err, advice)
	}
	if asks {
		return fmt.Errorf("%s names a JAAS file with the section %s, but zk-cli has no SASL\n%s", jaas.origin, section, advice)
	}
	return nil
}
