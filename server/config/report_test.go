package config

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestReportShowsEachOrigin(t *testing.T) {
	c := start{
		cfg:   "dataDir=./data\ntickTime=100 # ms\nserver.2=a:1:2;2181\nsnapCount=5\nskipACL=true",
		args:  []string{"-Djute.maxbuffer=4096"},
		env:   env{"KAFKA_OPTS": "-Dzookeeper.maxCnxns=9"},
		files: map[string]string{"data/myid": "2"},
	}.succeeds(t, "skipACL")
	wantParts(t, regexp.MustCompile(`  +`).ReplaceAllString(report(t, c), "|"),
		"\ndataLogDir|./data|default, dataDir\n",
		"\nclientPort|2181|zoo.cfg:3\n",
		"\nclientPortAddress|(every address)|zoo.cfg:3\n",
		"\ntickTime|100|zoo.cfg:2\n",
		"\nmaxSessionTimeout|2000|default, 20 ticks\n",
		"\nmaxClientCnxns|60|default\n",
		"\nmaxCnxns|9|$KAFKA_OPTS\n",
		"\njute.maxbuffer|4096|command line\n",
		"\nskipACL|no|zoo.cfg:5 (ignored)\n",
		"\nsnapCount|5|zoo.cfg:4 (no effect)\n",
		"\nmyid|2|data/myid:1\n",
		"\nwarning: zoo.cfg:5: skipACL=true has no effect")
}

func TestSecretsAreNeverShown(t *testing.T) {
	const secret = "D/InIHSb7"
	for _, s := range []start{
		{cfg: minimal + superDigestKey + "=" + superDigest},
		{cfg: minimal + superDigestKey + "=" + secret},
		{cfg: minimal + "zookeeper." + superDigestKey + "=" + superDigest},
		{cfg: minimal + "ssl.keyStore.password=1" + secret + "\nssl.keyStore.password=2" + secret},
		{cfg: minimal + "ssl.keyStore.pasword=" + secret},
		{cfg: minimal + "keyStorePasword=" + secret},
		{cfg: minimal + "ssl.keyStore.password=" + secret + `\uxyz`},
		{cfg: minimal + "tickTime=1\\\nssl.keyStore.password=" + secret},
		{cfg: minimal, env: env{"JVMFLAGS": "-Dzookeeper.log.dir=/l-Dzookeeper." + superDigestKey + "=" + superDigest}},
		{cfg: minimal, args: []string{"-Djavax.net.ssl.keyStorePassword=" + secret}},
		{cfg: minimal, args: []string{"--password=" + secret}},
	} {
		c, err := s.load(t)
		output := fmt.Sprint(err)
		if err == nil {
			output = report(t, c)
		}
		if strings.Contains(output, secret) {
			t.Errorf("%+v shows the secret:\n%s", s, output)
		}
	}
}

func TestCheckDirectories(t *testing.T) {
	files := map[string]string{"file": ""}
	for lines, want := range map[string]string{
		"dataDir=./new/data":                      "<nil>",
		"dataDir=.\ndatadir.autocreate=false":     "<nil>",
		"dataDir=./new\ndatadir.autocreate=false": "dataDir=./new: the directory does not exist",
		"dataDir=./file":                          "dataDir=./file: cannot write in ./file: not a directory",
		"dataDir=.\ndataLogDir=./file/log":        "dataLogDir=./file/log: cannot write in ./file/log: not a directory",
	} {
		c := start{cfg: "clientPort=1\n" + lines, files: files}.succeeds(t)
		wantParts(t, fmt.Sprint(c.CheckDirectories()), want)
		if _, err := os.Stat("new"); err == nil {
			t.Errorf("%q: created a directory", lines)
		}
	}
}
