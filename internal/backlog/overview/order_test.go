package overview

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"salvage/internal/work"
)

func TestMain(m *testing.M) {
	// Set before the flags are parsed, so that -rapid.seed can still try others.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

// repo is a model of git. A draft writes its name at places such as "a:1", a line of a file, and a tree lists what has
// been written. A draft conflicts where one that it does not stand on has written.
type repo struct {
	candidates []Candidate
	places     map[string][]string
	base       []string
}

func edits(places []string) (changes []work.Change) {
	for _, place := range places {
		file, _, _ := strings.Cut(place, ":")
		changes = append(changes, work.Change{Path: file, Kind: work.FileEdited})
	}
	return changes
}

// newRepo reads drafts such as "b<a x:1 y:2", in which b stands on a.
func newRepo(base []string, drafts ...string) repo {
	r := repo{places: map[string][]string{"base": base}, base: base}
	for _, draft := range drafts {
		words := strings.Fields(draft)
		name, lower, _ := strings.Cut(words[0], "<")
		r.places[name] = words[1:]
		r.candidates = append(r.candidates, Candidate{name, lower, edits(words[1:]), edits(base)})
	}
	return r
}

func (r repo) lower(name string) string {
	if i := slices.IndexFunc(r.candidates, func(c Candidate) bool { return c.Name == name }); i >= 0 {
		return r.candidates[i].Parent
	}
	return ""
}

func (r repo) merge(tree, name string) (_ string, conflicts []string, _ error) {
	others := strings.Fields(tree)
	for lower := r.lower(name); lower != ""; lower = r.lower(lower) {
		others = slices.DeleteFunc(others, func(other string) bool { return other == lower })
	}
	for _, place := range r.places[name] {
		if slices.ContainsFunc(others, func(other string) bool { return slices.Contains(r.places[other], place) }) {
			conflicts = append(conflicts, edits([]string{place})[0].Path)
		}
	}
	return tree + " " + name, conflicts, nil
}

func TestMergeOrder(t *testing.T) {
	for name, c := range map[string]struct {
		repo repo
		want Ordering
	}{
		"apart":         {newRepo(nil, "a x:1", "b y:1"), Ordering{Order: []string{"a", "b"}}},
		"the same file": {newRepo(nil, "a x:1", "b x:2"), Ordering{Order: []string{"a", "b"}, Trials: 2}},
		"a chain": {
			newRepo(nil, "c<b z:1", "other w:1", "a x:1", "b<a y:1"), Ordering{Order: []string{"other", "a", "b", "c"}},
		},
		"only the one that conflicts is named": {newRepo(nil, "a x:1", "b x:2", "c x:2", "d<c y:1"), Ordering{
			Order: []string{"a", "b"}, Conflicts: map[string]Conflict{"c": {[]string{"x"}, []string{"b"}}},
			Held: []string{"d"}, Trials: 7,
		}},
		"the base": {newRepo([]string{"x:1"}, "a x:2", "b x:1"), Ordering{
			Order: []string{"a"}, Conflicts: map[string]Conflict{"b": {Paths: []string{"x"}}}, Trials: 3,
		}},
		"a lower draft that is no candidate": {newRepo(nil, "b<a x:1"), Ordering{Held: []string{"b"}}},
		"a cycle":                            {newRepo(nil, "a<b x:1", "b<a y:1"), Ordering{Held: []string{"a", "b"}}},
	} {
		got, _ := MergeOrder("base", c.repo.candidates, c.repo.merge)
		if diff := cmp.Diff(c.want, got, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAnOrderMergesAndLeavesOutOnlyWhatDoesNot(t *testing.T) {
	place := rapid.Custom(func(t *rapid.T) string {
		return fmt.Sprintf("f%d:%d", rapid.IntRange(0, 7).Draw(t, "file"), rapid.IntRange(0, 3).Draw(t, "line"))
	})
	rapid.Check(t, func(t *rapid.T) {
		var drafts []string
		for i := range rapid.IntRange(0, 15).Draw(t, "drafts") {
			name := fmt.Sprint("d", i)
			if lower := rapid.IntRange(-20, i-1).Draw(t, "lower"); lower >= 0 {
				name += fmt.Sprint("<d", lower)
			}
			drafts = append(drafts, name+" "+strings.Join(rapid.SliceOfN(place, 1, 3).Draw(t, "places"), " "))
		}
		r := newRepo(rapid.SliceOfN(place, 0, 2).Draw(t, "base"), rapid.Permutation(drafts).Draw(t, "order")...)
		got, _ := MergeOrder("base", r.candidates, r.merge)
		tree, conflicts := "base", []string(nil)
		for i, name := range got.Order {
			tree, conflicts, _ = r.merge(tree, name)
			if lower := r.lower(name); conflicts != nil || lower != "" && !slices.Contains(got.Order[:i], lower) {
				t.Fatalf("%s has no place in %v", name, got.Order)
			}
		}
		for name, conflict := range got.Conflicts {
			if _, conflicts, _ := r.merge("base "+strings.Join(conflict.With, " "), name); conflicts == nil {
				t.Fatalf("%s does not conflict with %v", name, conflict.With)
			}
		}
		all := slices.Concat(got.Order, got.Held, slices.Collect(maps.Keys(got.Conflicts)))
		if slices.Sort(all); len(slices.Compact(all)) != len(drafts) || got.Trials > (3+2*blamed)*len(drafts) {
			t.Fatalf("%+v for %d drafts", got, len(drafts))
		}
	})
}

func TestChangesThatMayMeet(t *testing.T) {
	change := func(text string) []work.Change {
		kind, path, _ := strings.Cut(text, " ")
		return []work.Change{{Path: path, Kind: work.ChangeKind(kind)}}
	}
	for pair, want := range map[[2]string]bool{
		{"edited a/x", "deleted a/x"}: true, {"added a", "added a/b/c"}: true, {"deleted a/x", "added a/y"}: true,
		{"added a/x", "added a/y"}: false, {"edited a/x", "deleted a/y"}: false, {"deleted x", "added y"}: false,
	} {
		for i := range 2 {
			f := footprints{}
			f.add("other", change(pair[i]))
			if got := len(f.meeting(change(pair[1-i]))) > 0; got != want {
				t.Errorf("%q after %q meets it: %v", pair[1-i], pair[i], got)
			}
		}
	}
}
