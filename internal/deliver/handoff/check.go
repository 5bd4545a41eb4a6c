package handoff

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"salvage/internal/work"
)

var (
	// Templates quote every text, and show codes and names as they are.
	isCode = regexp.MustCompile(`^([a-z]{1,20}([- ][a-z0-9]{1,20}){0,4})?$`).MatchString
	isName = regexp.MustCompile(`^[\w.-]{0,200}$`).MatchString

	isRun    = regexp.MustCompile(`^[0-9]{1,20}([.-][0-9a-z]{1,20}){0,4}$`).MatchString
	isLabel  = regexp.MustCompile(`^[0-9]{1,6}(-[0-9a-z]{1,20}){0,12}$`).MatchString
	isObject = regexp.MustCompile(`^[0-9a-f]{40}([0-9a-f]{24})?$`).MatchString
	isDigest = regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString
	isIndex  = regexp.MustCompile(`^[0-9]{0,3}$`).MatchString
)

// Parse reads a manifest, and checks all that can be told from it alone.
func Parse(text []byte) (m Manifest, _ error) {
	if len(text) > maxManifest {
		return m, fmt.Errorf("its manifest is over the limit of %d MiB", maxManifest>>20)
	}
	// One of a newer format may not fit this one's types, but its format is read all the same.
	switch err := json.Unmarshal(text, &m); {
	case m.Format > Format:
		return m, fmt.Errorf("it has format %d, and this release reads up to %d: use one release of Salvage in both jobs",
			m.Format, Format)
	case err != nil:
		return m, fmt.Errorf("its manifest is cut short or damaged: %w", err)
	}
	return m, cmp.Or(checkWords(reflect.ValueOf(m), "manifest"), m.check())
}

// checkWords holds every code and name to its form, however deep it lies, so that a new field needs no rule of its own.
func checkWords(v reflect.Value, place string) (err error) {
	switch kind := v.Kind(); {
	case kind == reflect.String && v.Type() != reflect.TypeFor[string]():
		return want(isCode(v.String()), place, v.String())
	case kind == reflect.Pointer && !v.IsNil():
		return checkWords(v.Elem(), place)
	case kind == reflect.Slice:
		for i := 0; i < v.Len() && err == nil; i++ {
			err = checkWords(v.Index(i), place)
		}
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if value.Kind() == reflect.String && field.Tag.Get("mask") == "-" {
				err = cmp.Or(err, want(isName(value.String()), name, value.String()))
			} else if field.IsExported() && err == nil {
				err = checkWords(value, name)
			}
		}
	}
	return err
}

func want(holds bool, place string, value any) error {
	if holds {
		return nil
	}
	return fmt.Errorf("its manifest has %.60q for %s, which Salvage never writes", fmt.Sprint(value), place)
}

func isSlug(name string) bool { return work.Slug(name) == name }

func (m Manifest) check() error {
	err := cmp.Or(want(m.Format >= 1, "format", m.Format), want(isRun(m.Run), "run", m.Run),
		want(m.Writer != "", "writer", ""), want(isIndex(m.JobIndex), "job_index", m.JobIndex),
		want(slices.Contains([]Mode{Run, Rescue, Report, Bot}, m.Mode), "mode", m.Mode))
	switch {
	case (m.Task == nil) == (m.Step == nil):
		return cmp.Or(err, errors.New("its manifest is of neither one task nor one step"))
	case m.Task != nil:
		return cmp.Or(err, m.Task.check())
	}
	err = cmp.Or(err, want(len(m.Step.Tasks) <= maxEntries, "the number of tasks", len(m.Step.Tasks)))
	for _, slug := range m.Step.Tasks {
		err = cmp.Or(err, want(isSlug(slug), "a task", slug))
	}
	for _, v := range m.Step.Verdicts {
		err = cmp.Or(err, want(isObject(v.Tree), "tree", v.Tree), checkEvidence(v.Evidence))
	}
	return err
}

func (t Task) check() error {
	b, labels := t.Bundle, map[string]bool{}
	err := cmp.Or(want(isSlug(t.Slug), "slug", t.Slug),
		want(t.Account != nil || t.Moved && t.Pieces == nil, "account", ""))
	switch {
	case len(t.Pieces) > maxPieces:
		return fmt.Errorf("it has %d pieces of work, and the limit is %d", len(t.Pieces), maxPieces)
	case b.Size > maxBundle:
		return fmt.Errorf("its bundle is over the limit of %d GiB", maxBundle>>30)
	case len(t.Pieces) > 0 || b != Bundle{}:
		err = cmp.Or(err, want(isDigest(b.SHA256) && b.Size > 0, "bundle", b))
	}
	for _, p := range t.Pieces {
		err = cmp.Or(err, want(isLabel(p.Label) && !labels[p.Label], "label", p.Label),
			want(isObject(p.Commit), "commit", p.Commit), want(p.LFS == "" || isObject(p.LFS), "lfs", p.LFS))
		labels[p.Label] = true
	}
	if t.Account == nil || err != nil {
		return err
	}
	named := []string{t.Account.Work, t.Account.Rest}
	for _, side := range t.Account.SideWork {
		named = append(named, side.Ref)
	}
	for _, label := range named {
		err = cmp.Or(err, want(label == "" || labels[label], "the label of a piece", label))
	}
	return cmp.Or(err, t.Account.check())
}

var (
	outcomes = []work.Outcome{work.Completed, work.Salvaged, work.Unchanged, work.Incomplete, work.Skipped}
	verdicts = []work.Verdict{
		"", work.Green, work.Red, work.NoWorse, work.CouldNotRun, work.NotVerifiable, work.Void, work.NoChanges,
		work.Unverified,
	}
	endings = []work.Ending{
		work.Finished, work.Failed, work.Truncated, work.Stalled, work.Looping, work.Ceiling, work.OverBudget,
		work.Cancelled, work.ProviderError, work.External, work.Blocked,
	}
)

// check refuses facts that no run could have together.
func (a Account) check() error {
	const absurd = 1e15
	tokens, cost := *cmp.Or(a.Usage.Tokens, new(int64)), *cmp.Or(a.Usage.CostUSD, new(float64))
	err := cmp.Or(want(slices.Contains(outcomes, a.Outcome), "outcome", a.Outcome),
		want(slices.Contains(endings, a.Ending) || a.Outcome == work.Skipped, "ending", a.Ending),
		want(a.Verdict == a.Evidence.Verdict, "verdict", a.Verdict), checkEvidence(a.Evidence),
		want(tokens >= 0 && tokens < absurd, "tokens", tokens), want(cost >= 0 && cost < absurd, "cost_usd", cost))
	drafts := a.Verdict.Drafts() && a.Work != "" && a.Ending != work.Cancelled && !a.Untrusted
	whole := a.Verdict == work.Green && a.Ending == work.Finished && !a.Rewound
	if err == nil && (a.Outcome.Delivered() && !drafts || a.Outcome == work.Completed && !whole) {
		return fmt.Errorf("it calls work %s that is %s and %s", a.Outcome, a.Ending, a.Verdict)
	}
	return err
}

func checkEvidence(e work.Evidence) error {
	failed := len(e.Failing()) > 0 || slices.ContainsFunc(e.Gates, func(g work.GateRun) bool { return g.ExitCode != 0 })
	switch {
	case e.Verdict == work.Green && failed || e.Verdict.Drafts() && len(e.Gates) == 0:
		return fmt.Errorf("it calls work %s that has not passed its gates", e.Verdict)
	case e.BaseTests != nil && e.BaseTests.BaseTests != nil:
		return want(false, "base_tests", "more of them")
	}
	return cmp.Or(want(slices.Contains(verdicts, e.Verdict), "verdict", e.Verdict),
		want(e.Commit == "" || isObject(e.Commit), "commit", e.Commit))
}
