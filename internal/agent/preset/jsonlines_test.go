package preset

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestShortenedEventsAreStillJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Repeat("x", longestString-rapid.IntRange(0, 40).Draw(t, "room")) +
			rapid.StringOf(rapid.RuneFrom([]rune("a\"\\\n\x01é"))).Draw(t, "middle") +
			strings.Repeat("x", rapid.SampledFrom([]int{0, longestEnd - 20}).Draw(t, "more")) +
			rapid.StringOf(rapid.RuneFrom([]rune("a\"\\\n\x01é"))).Draw(t, "end") + "the last words"
		line, _ := json.Marshal(map[string]string{"a": text, "id": "kept"})
		var got map[string]string
		j := JSONLines{Event: func(line []byte) { _ = json.Unmarshal(line, &got) }}
		for piece := range slices.Chunk(append(line, '\n'), rapid.IntRange(1, 2*longestString).Draw(t, "size")) {
			_, _ = j.Write(piece)
		}
		head, _, cut := strings.Cut(got["a"], " [cut ")
		if got["id"] != "kept" || !strings.HasPrefix(text, strings.TrimSuffix(head, "\ufffd")) || !cut && head != text ||
			!strings.HasSuffix(got["a"], "words") {
			t.Fatalf("id %q, %d bytes of %d", got["id"], len(head), len(text))
		}
	})
}

func TestAnEndlessEventTakesBoundedMemory(t *testing.T) {
	lost := false
	j := JSONLines{Event: func(line []byte) { lost = line == nil }}
	for range 64 {
		_, _ = j.Write([]byte(`{"a":{` + strings.Repeat(`"b":1,`, longestEvent/32)))
	}
	if j.End(); !lost || cap(j.line) > 2*longestEvent {
		t.Errorf("lost: %t, with %d bytes held", lost, cap(j.line))
	}
}

func TestALongListLosesOnlyItsEnd(t *testing.T) {
	const element = `{"text":"],[\"","list":[[1],2]},`
	line := `{"result":{"long":[` + strings.Repeat(element, 2*longestEvent/len(element)) + `{}],"short":[1,2,3]},"id":7}`
	var got struct {
		Result struct{ Long, Short []any }
		ID     int
	}
	j := JSONLines{Event: func(line []byte) { _ = json.Unmarshal(line, &got) }}
	for piece := range slices.Chunk([]byte(line+"\n"), 1000) {
		_, _ = j.Write(piece)
	}
	if got.ID != 7 || len(got.Result.Short) != 3 || len(got.Result.Long) < shortList {
		t.Errorf("id %d, and lists of %d and %d", got.ID, len(got.Result.Long), len(got.Result.Short))
	}
}
