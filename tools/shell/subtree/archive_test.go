package subtree

import (
	"bytes"
	"fmt"
	"reflect"
	"runtime"
	"strings"
	"testing"
)

func archiveOf(nodes string) string {
	return `{"version":1,"root":"/app","nodes":[{"path":"/"},` + nodes + `]}`
}

var badArchives = map[string]string{
	``:                                       "unexpected EOF",
	`[]`:                                     "wrong type",
	`{"version":2}`:                          "version 2",
	`{"version":1,"root":"/a","nodes":[]}`:   "an export needs",
	archiveOf(`{"path":"/a"}`) + "{}":        "after top-level value",
	archiveOf(`{"path":"/../a"}`):            "not valid",
	archiveOf(`{"path":"/"}`):                "twice",
	archiveOf(`{"path":"/a/b"}`):             "its parent",
	archiveOf(`{"path":"/a","acls":[]}`):     "/nodes/1/acls: unknown",
	archiveOf(`{"path":"/a","acl":[]}`):      "ACL is empty",
	archiveOf(`{"path":"/a","type":"ttl"}`):  "ttlMs",
	archiveOf(`{"path":"/a","type":"soft"}`): "its type",

	archiveOf(`{"path":"/a","data":"x","dataBase64":"eA=="}`):     "both",
	archiveOf(`{"path":"/a","acl":[{"perms":"x"}]}`):              "not a permission",
	archiveOf(`{"path":"/a","type":"ephemeral"},{"path":"/a/b"}`): "its parent",

	// A lenient reader would store other data than the file has, or another ACL.
	archiveOf("{\"path\":\"/a\",\"data\":\"gr\xfcn\"}"):         "invalid UTF-8",
	archiveOf(`{"path":"/a","data":"\ud800"}`):                  "surrogate",
	archiveOf(`{"path":"/a","data":"x","data":"y"}`):            "duplicate",
	archiveOf(`{"path":"/a","acl":[{"perms":"r"}],"ACL":null}`): "unknown",
	`{"version":1,"root":"/a","nodes":{}}`:                      "not a list",
	`{"version":1,"root":"/a","nodes":[{"path":"/"}`:            "unexpected EOF",
}

func recordsOf(t *testing.T, a *Archive) (records []Record) {
	t.Helper()
	err := a.Source(func(r Record) error {
		records = append(records, r)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return records
}

func TestAnArchiveLeavesItsDataInTheFile(t *testing.T) {
	const nodes, nodeBytes = 64, 256 << 10
	var entries []string
	for i := range nodes {
		entries = append(entries, fmt.Sprintf(`{"path":"/%d","data":"%s"}`, i, strings.Repeat("x", nodeBytes)))
	}
	file := strings.NewReader(archiveOf(strings.Join(entries, ",")))
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before, most, count := live(), int64(0), 0
	archive, err := CheckArchive(file)
	if err == nil {
		err = archive.Source(func(Record) error {
			most, count = max(most, live()-before), count+1
			return nil
		})
	}
	if err != nil || count != nodes+1 || most > file.Size()/4 {
		t.Errorf("%d records took %d bytes of memory for a file of %d: %v", count, most, file.Size(), err)
	}
}

func TestABadArchiveIsRefusedWithItsFault(t *testing.T) {
	for text, want := range badArchives {
		if _, err := CheckArchive(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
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
		first, err := CheckArchive(strings.NewReader(text))
		if err != nil {
			return
		}
		var out bytes.Buffer
		if err := Export(&out, first.Root, first.Source); err != nil {
			t.Fatal(err)
		}
		second, err := CheckArchive(bytes.NewReader(out.Bytes()))
		if err != nil {
			t.Fatal(err)
		}
		if was, is := recordsOf(t, first), recordsOf(t, second); first.Root != second.Root || !reflect.DeepEqual(was, is) {
			t.Fatalf("%+v at %s came back as %+v at %s", was, first.Root, is, second.Root)
		}
	})
}
