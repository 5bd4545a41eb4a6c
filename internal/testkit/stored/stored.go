// Package stored checks that what a release has stored still opens whole.
package stored

import (
	"encoding/json"
	"fmt"
	"testing"
)

// WantWhole fails the test unless a value, written as JSON again, has all that the stored JSON had. It may have more,
// and in any order.
func WantWhole(t testing.TB, storedJSON []byte, opened any) {
	t.Helper()
	again, err := json.Marshal(opened)
	if err != nil {
		t.Fatal(err)
	}
	now := values(t, again)
	for path, was := range values(t, storedJSON) {
		if now[path] != was {
			t.Errorf("%s was %v, and is %v", path, was, now[path])
		}
	}
}

// values returns each string, number and boolean of a JSON text, by its path.
func values(t testing.TB, text []byte) map[string]any {
	var document any
	if err := json.Unmarshal(text, &document); err != nil {
		t.Fatal(err)
	}
	found := map[string]any{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, item := range value {
				walk(path+"."+key, item)
			}
		case []any:
			for i, item := range value {
				walk(fmt.Sprintf("%s[%d]", path, i), item)
			}
		default:
			found[path] = value
		}
	}
	walk("", document)
	return found
}
