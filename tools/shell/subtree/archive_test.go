package subtree

import (
	"bytes"
	"reflect"
	"strings"
	"testing"
)

func archiveOf(nodes string) string {
	return `{"version":1,"root":"/app","nodes":[{"path":"/"},` + nodes + `]}`
}

var badArchives = map[string]string{
	``:                                       "unexpected EOF",
	`[]`:                                     "was due",
	`{"version":2}`:                          "version 2",
	`{"version":1,"root":"/a","nodes":[]}`:   "an export needs",
	archiveOf(`{"path":"/a"}`) + "{}":        "text follows",
	archiveOf(`{"path":"/../a"}`):            "not valid",
	archiveOf(`{"path":"/"}`):                "twice",
	archiveOf(`{"path":"/a/b"}`):             "its parent",
	archiveOf(`{"path":"/a","acls":[]}`):     "unknown field",
	archiveOf(`{"path":"/a","acl":[]}`):      "ACL is empty",
	archiveOf(`{"path":"/a","type":"ttl"}`):  "ttlMs",
	archiveOf(`{"path":"/a","type":"soft"}`): "its type",

	archiveOf(`{"path":"/a","data":"x","dataBase64":"eA=="}`):     "both",
	archiveOf(`{"path":"/a","acl":[{"perms":"x"}]}`):              "not a permission",
	archiveOf(`{"path":"/a","type":"ephemeral"},{"path":"/a/b"}`): "its parent",
}

func TestABadArchiveIsRefusedWithItsFault(t *testing.T) {
	for text, want := range badArchives {
		if _, err := ParseArchive(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
	}
}

// FuzzArchive checks that whatever is accepted is exported and read again without a change.
func FuzzArchive(f *testing.F) {
	for text := range badArchives {
		f.Add(text)
	}
	f.Add(archiveOf(`{"path":"/a","data":"","type":"ttl","ttlMs":5},{"path":"/a/b","dataBase64":"/w==","type":"ephemeral"}`))
	f.Add(archiveOf(`{"path":"/a","type":"container","acl":[{"scheme":"ip","id":"::1","perms":"rc"}]}`))
	f.Fuzz(func(t *testing.T, text string) {
		first, err := ParseArchive(strings.NewReader(text))
		if err != nil {
			return
		}
		var out bytes.Buffer
		if err := Export(&out, first.Root, first.Source); err != nil {
			t.Fatal(err)
		}
		if second, err := ParseArchive(&out); !reflect.DeepEqual(first, second) {
			t.Fatalf("%+v came back as %+v, %v", first, second, err)
		}
	})
}
