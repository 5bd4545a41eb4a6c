package history

import (
	"os"
	"strings"
	"testing"

	"salvage/internal/testkit/stored"
	"salvage/internal/work"
)

// The fixture is what users' repositories hold. It is never rewritten: a new format gets a new file.
func TestAFormat1RecordOpensWhole(t *testing.T) {
	message, err := os.ReadFile("testdata/record-format-1.txt")
	if err != nil {
		t.Fatal(err)
	}
	record, err := ParseRecord(string(message))
	if err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(string(message), "\n\n")
	stored.WantWhole(t, []byte(text), record)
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

func TestOldRecordsAreUpgradedAsTheyAreParsed(t *testing.T) {
	const rescued = `"commit": "c", "base": "b", "issue": 7`
	for name, c := range map[string]struct {
		fields string
		holds  func(Record) bool
	}{
		"a provider's error marks the run": {
			`"ending": "provider-error"`, func(r Record) bool { return r.ProviderFailed }},
		"a rescue with no route may be a fork's": {rescued, func(r Record) bool { return r.Untrusted }},
		"one with a route is not": {
			rescued + `, "base_branch": "main"`, func(r Record) bool { return !r.Untrusted }},
		"nor one of a release that says so itself": {
			rescued + `, "run_url": "https://github.example/run"`, func(r Record) bool { return !r.Untrusted },
		},
		"a repeated warning names its commit": {
			`"warnings": [{"kind": "tests-changed", "detail": "edited a_test.go"},
				{"kind": "tests-changed", "detail": "in the earlier commit 0a1b2c3: deleted b_test.go"}]`,
			func(r Record) bool { return r.Warnings[0].Commit == "" && r.Warnings[1].Commit == "0a1b2c3" },
		},
	} {
		t.Run(name, func(t *testing.T) {
			record, err := ParseRecord("Salvage record\n\n{\"format\": 1, " + c.fields + "}")
			if err != nil || !c.holds(record) {
				t.Errorf("got %+v and %v", record, err)
			}
		})
	}
}

func TestOldRecordsLearnWhereTheirOwnChangesBegin(t *testing.T) {
	branch := work.BranchPrefix + "fix"
	records := []Record{
		{Base: "main1", Commit: "red"},
		{Base: "main2", Commit: "first", Branch: branch, Pull: 1},
		{Base: "first", Commit: "kept"},
		{Base: "pushed by a person", Commit: "second", Branch: branch, Pull: 1},
		{Base: "second", Merged: "main3", Commit: "update", Branch: branch, Pull: 1},
		{Base: "update", Commit: "third", Branch: branch, Pull: 1},
		{Base: "main4", Commit: "another draft", Branch: branch, Pull: 2},
		{Base: "another draft", Upstream: "stored", Commit: "new", Branch: branch, Pull: 2},
	}
	upgradeUpstreams(records)
	for i, want := range strings.Fields("main1 main2 main2 main2 main3 main3 main4 stored") {
		if records[i].Upstream != want {
			t.Errorf("the changes of %q begin after %q, want %q", records[i].Commit, records[i].Upstream, want)
		}
	}
}
