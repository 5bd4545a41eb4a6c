package redact_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"salvage/internal/text/redact"
)

func TestFieldsMasksEveryTextButNames(t *testing.T) {
	type code string
	type item struct {
		Text  string
		Name  string `mask:"-"`
		Code  code
		Time  time.Time
		Next  *item
		Lines []string
	}
	const secret = "hunter2-hunter2"
	build := func(text string) []item {
		inner := &item{Text: "a " + text, Lines: []string{text, "plain"}}
		return []item{{Text: text, Name: secret, Code: secret, Time: time.Unix(1, 0), Next: inner}, {}}
	}
	given := build(secret)
	if diff := cmp.Diff(build(redact.Mask), redact.Fields(redact.New(secret), given)); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(build(secret), given); diff != "" {
		t.Errorf("the given value changed:\n%s", diff)
	}
}
