package config

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const plain = "dataDir=./données\nclientPort=2181\nextendedTypesEnabled=true\n"
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plain) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replace("\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	want := values(start{cfg: plain}.succeeds(t))
	wantEqual(t, want.DataDir, "./données")
	for name, cfg := range map[string]string{
		"BOM":                   "\ufeff" + plain,
		"joined files":          replace("\n", "\n\ufeff"),
		"UTF-16":                utf16,
		"CRLF":                  replace("\n", "\r\n"),
		"CR":                    replace("\n", "\r"),
		"no final newline":      strings.TrimSpace(plain),
		"colons":                replace("=", ": "),
		"tabs":                  replace("=", "\t", "\n", "\t\n\t"),
		"spaces":                replace("=", "  =  ", "\n", "  \n  "),
		"no-break spaces":       replace("=", "\u00a0=\u00a0", "\n", "\u00a0\n"),
		"hash comments":         replace("\n", " # a = b\n"),
		"slash comments":        replace("\n", "\t// see http://x # y\n"),
		"comment lines":         "! a\n// b\n  # c \\\n# Latin-1: \xe9\n" + plain,
		"quotes":                replace("=", `="`, "\n", "\" # quoted\n"),
		"continued with a CRLF": replace("21", "21\\\r\n    "),
		"final backslash":       strings.TrimSpace(plain) + `\`,
		"escapes":               replace("é", `\u00e9`),
	} {
		t.Run(name, func(t *testing.T) { wantEqual(t, values(start{cfg: cfg}.succeeds(t)), want) })
	}
}

func TestLineNumbersCountContinuedLines(t *testing.T) {
	start{cfg: "# a\r\n\r\ndataDir=/a\\\r\n/b\r\nclientPort=x"}.fails(t, "zoo.cfg:5: clientPort=x")
}

func TestUnreadableFiles(t *testing.T) {
	start{cfg: minimal + "=1"}.fails(t, "zoo.cfg:3", "no key")
	start{cfg: "ZKSN\x00\x00\x00\x02"}.fails(t, "cannot read zoo.cfg: expected UTF-8 text")
	start{cfg: strings.Repeat("#", maxFileBytes+1)}.fails(t, "at most 1 MiB")
	for path, want := range map[string]string{"gone.cfg": "no such file", ".": "is a directory"} {
		if _, err := Load([]string{path}, env{}.get); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}

func TestPasswordsStayLiteral(t *testing.T) {
	const password = `"a # b // ${HOME}"`
	c := start{cfg: minimal + "ssl.keyStore.password=" + password}.succeeds(t, "TLS")
	wantEqual(t, c.settings[len(c.settings)-1].value, password)
}

func TestPaths(t *testing.T) {
	for _, tc := range []struct{ written, exists, want string }{
		{"./a # b", "", "./a"},
		{"./a # b", "./a # b", "./a # b"},
		{"./a#b//c", "", "./a#b//c"},
		{"//a/b", "", "//a/b"},
		{`./a\ b\:c\\d`, "", `./a b:c\d`},
		{`./a\b`, "./ab", "./ab"},
		{`./a\b`, `./a\b`, `./a\b`},
		{`./a\b # c`, `./a\b`, `./a\b`},
		{`"a"`, `"a"`, `"a"`},
		{"./é", "./Ã©", "./Ã©"},
	} {
		s := start{cfg: "clientPort=1\ndataDir=" + tc.written}
		if tc.exists != "" {
			s.files = map[string]string{tc.exists + "/version-2/log.1": ""}
		}
		if c, err := s.load(t); err != nil || c.DataDir != tc.want {
			t.Errorf("%+v: got %+v, %v", tc, c, err)
		}
	}
	for written, want := range map[string]string{
		`C:\zk\data`:  `dataDir=C:\zk\data: expected / between folders`,
		`C:\users\zk`: `dataDir: expected four hex digits after \u`,
		"~/zk":        "not expanded",
		"/a/${USER}":  "not expanded",
		"/donn\xe9es": "UTF-8",
		"# none":      "expected a path",
	} {
		start{cfg: "clientPort=1\ndataDir=" + written}.fails(t, "zoo.cfg:2: ", want)
	}
	start{cfg: "clientPort=1\ndataDir=var/zk"}.succeeds(t, "relative to the working directory")
}
