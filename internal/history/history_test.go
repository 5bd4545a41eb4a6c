package history

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The fixture is what users' repositories hold. It is never rewritten: a new format gets a new file.
func TestAFormat1RecordOpensWhole(t *testing.T) {
	stored, err := os.ReadFile("testdata/record-format-1.txt")
	if err != nil {
		t.Fatal(err)
	}
	record, err := ParseRecord(string(stored))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(stored), record.Message()); diff != "" {
		t.Errorf("something was lost:\n%s", diff)
	}
	if ref := RecordRef(record.Task, record.Run); ref != "refs/salvage/fix-parser-11200af0/records/1234-1" {
		t.Errorf("its ref would now be %s", ref)
	}
}

func TestANewerRecordIsRefused(t *testing.T) {
	_, err := ParseRecord("Salvage record\n\n{\"format\": 2}")
	if err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}
