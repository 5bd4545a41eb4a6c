package lines

import (
	"slices"
	"testing"
)

func TestLinesAreTheSameHoweverTheStreamIsCut(t *testing.T) {
	const stream = "one\r\n\r\ntwo\r\rthree\n\nsixsix\r\nfar too long\nlast"
	want := []string{"one", "", "two", "three", "", "sixsix", "far to", "last"}
	for size := 1; size <= len(stream); size++ {
		var got []string
		raw := ""
		s := Splitter{Longest: 6, Each: func(p Piece) {
			raw += string(p.Raw)
			if p.IsLine {
				got = append(got, string(p.Text))
			}
		}}
		for part := range slices.Chunk([]byte(stream), size) {
			_, _ = s.Write(part)
		}
		s.Close()
		if raw != stream || !slices.Equal(got, want) {
			t.Errorf("in parts of %d: lines %q, all %q", size, got, raw)
		}
	}
}
