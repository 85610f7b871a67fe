package config

import (
	"crypto"
	_ "crypto/md5" // these four register the digestHashes
	_ "crypto/sha1"
	_ "crypto/sha256"
	_ "crypto/sha3"
	_ "crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

const superDigestKey = "DigestAuthenticationProvider.superDigest"

var digestHashes = []crypto.Hash{
	crypto.SHA1, crypto.SHA224, crypto.SHA256, crypto.SHA384, crypto.SHA512, crypto.SHA512_224, crypto.SHA512_256,
	crypto.SHA3_224, crypto.SHA3_256, crypto.SHA3_384, crypto.SHA3_512, crypto.MD5,
}

func parseDigestAlgorithm(l *loader, s *setting) error {
	undashed := func(name string) string { return strings.ReplaceAll(strings.ToUpper(name), "-", "") }
	want := undashed(s.value)
	if want == "SHA" { // Java's oldest name for it
		want = "SHA1"
	}
	var names []string
	for _, hash := range digestHashes {
		if undashed(hash.String()) == want {
			l.DigestHash = hash
			return nil
		}
		names = append(names, hash.String())
	}
	return errors.New("expected one of " + strings.Join(names, ", "))
}

// settleSuperDigests refuses a digest that no password could match, which would come to light only in an emergency.
// Unlike a password, a digest has a shape, so a comment after it can be told apart.
func (l *loader) settleSuperDigests() {
	s := l.chosen[superDigestKey]
	for digest := range strings.SplitSeq(clean(s.value), ",") {
		if digest = trim(digest); digest == "" {
			continue
		}
		_, encoded, _ := strings.Cut(digest, ":")
		if sum, err := base64.StdEncoding.DecodeString(encoded); err != nil || len(sum) != l.DigestHash.Size() {
			l.fail(s, fmt.Errorf("expected USER:HASH, where HASH is the %v of USER:PASSWORD in base64", l.DigestHash))
			return
		}
		l.SuperDigests = append(l.SuperDigests, digest)
	}
	if len(l.SuperDigests) > 1 {
		l.warn(s, "names %d super users; ZooKeeper 3.9 takes only one", len(l.SuperDigests))
	}
}

// addsProvider is false for the two providers that are built in.
func addsProvider(_ *loader, s *setting) (bool, error) {
	const pkg = "org.apache.zookeeper.server.auth."
	return s.value != "" && s.value != pkg+"DigestAuthenticationProvider" && s.value != pkg+"IPAuthenticationProvider", nil
}

// hasServerLogin reports whether a JAAS file turns SASL on. One that Kafka or a client shares may well not.
func hasServerLogin(l *loader, s *setting) (bool, error) {
	if s.value == "" {
		return false, nil
	}
	section := "Server"
	if renamed := l.chosen["sasl.serverconfig"]; renamed != nil {
		section = renamed.value
	}
	return HasJAASSection(s.value, section)
}

// jaasToken matches a comment, a quoted string, a word or any other character.
var jaasToken = regexp.MustCompile(`//.*|/\*(?s:.*?)\*/|"(?:\\.|[^"\\\n])*"|[\w$.-]+|\S`)

// HasJAASSection reads the file that java.security.auth.login.config names.
func HasJAASSection(property, section string) (bool, error) {
	// Java also takes a file URL, and a second = that means "this file only".
	text, err := readText(strings.TrimPrefix(strings.TrimPrefix(property, "="), "file:"))
	if err != nil {
		return false, fmt.Errorf("expected a JAAS file: %w", err)
	}
	previous := ""
	for _, token := range jaasToken.FindAllString(text, -1) {
		if token == "{" && previous == section {
			return true, nil
		}
		if !strings.HasPrefix(token, "//") && !strings.HasPrefix(token, "/*") {
			previous = strings.Trim(token, `"`)
		}
	}
	return false, nil
}
