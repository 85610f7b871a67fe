package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileBytes is far above any real configuration. It stops a wrong path, such as a snapshot's, from being read.
const maxFileBytes = 1 << 20

// readText returns a small text file, with \n for every kind of line end.
func readText(path string) (text string, err error) {
	defer func() {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		if err != nil {
			err = fmt.Errorf("cannot read %s: %w", printable(path), err)
		}
	}()
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	decoded := transform.NewReader(f, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	data, err := io.ReadAll(io.LimitReader(decoded, maxFileBytes+1))
	if err != nil {
		return "", err
	}
	if text = string(data); len(text) > maxFileBytes || strings.Contains(text, "\x00") {
		return "", errors.New("expected UTF-8 text of at most 1 MiB")
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), nil
}

// readSettings returns the assignments of a properties file, in order. The library keeps neither line numbers nor
// duplicates, so it is given one logical line at a time.
func readSettings(path string) ([]*setting, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	var settings []*setting
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		if isComment(lines[i]) {
			continue
		}
		origin := fmt.Sprintf("%s:%d", printable(path), i+1)
		var line strings.Builder
		for ; i < len(lines); i++ {
			part := strings.TrimLeft(lines[i], " \t\f")
			if backslashes := len(part) - len(strings.TrimRight(part, `\`)); backslashes%2 == 0 {
				line.WriteString(part)
				break
			}
			line.WriteString(part[:len(part)-1])
		}
		if isComment(line.String()) {
			continue
		}
		s, err := parseLine(line.String(), origin)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", origin, err)
		}
		settings = append(settings, s)
	}
	return settings, nil
}

func isComment(line string) bool {
	line = trim(line)
	return line == "" || line[0] == '#' || line[0] == '!' || strings.HasPrefix(line, "//")
}

func parseLine(line, origin string) (*setting, error) {
	if line[0] == '=' || line[0] == ':' {
		return nil, errors.New("expected KEY=VALUE, but the line has no key")
	}
	// With every backslash doubled, the line cannot hold a bad escape.
	rawName, raw, _ := splitLine(strings.ReplaceAll(line, `\`, `\\`))
	name, literal, ok := splitLine(line)
	if !ok {
		return nil, fmt.Errorf(`%s: expected four hex digits after \u; write a backslash as \\`, printable(rawName))
	}
	s := newSetting(name, literal, inFile, origin)
	s.raw = trim(raw)
	return s, nil
}

// splitLine drops the library's error, which may quote a password.
func splitLine(line string) (name, value string, ok bool) {
	p, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes([]byte(line))
	if err != nil || p.Len() != 1 {
		return "", "", false
	}
	name = p.Keys()[0]
	return name, p.Map()[name], true
}
