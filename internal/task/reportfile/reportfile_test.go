package reportfile

import (
	"maps"
	"testing"
)

func TestRepliesAreReadAsAgentsWriteThem(t *testing.T) {
	for report, want := range map[string]map[int]string{
		`{"replies": [{"point": 2, "text": " No.\n"}, {"point": 1, "text": "Yes."}]}`:       {1: "Yes.", 2: "No."},
		"Here:\r\n```json\r\n{\"Replies\": [{\"point\": \"2\", \"text\": \"No.\"}]}\r\n```": {2: "No."},
		`{"replies": [{"point": 1, "text": 5}, {"point": 2, "text": "No."}]}`:               {2: "No."},
		`{"replies": [{"point": 1, "text": "cut sh`:                                         {},
		"Only prose.": {},
		"":            {},
	} {
		if got := Replies(report); !maps.Equal(got, want) {
			t.Errorf("%q gives %v, want %v", report, got, want)
		}
	}
}
