package publish_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"salvage/internal/testkit/hub"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// piece is what each secret is made of, so that a secret is noticed even if it was escaped or cut.
const piece = "zq7xv5"

// names are the fields that Salvage or GitHub fill in with the name of something. Every other string is text.
var names = []string{
	"Hash", "File", "Base", "BaseBranch", "Upstream", "Commit", "Merged", "Tree", "Ref", "Preserved", "Branch",
	"PullURL", "CompareURL", "Bundle", "BundleRef", "Artifact", "ArtifactURL", "CommentURL", "Parent",
	"PullBranch", "Head",
}

// fill puts a text into every text of a value, and makes the pointers and slices that lead to one.
func fill(v reflect.Value, text string, depth int) {
	switch {
	case depth > 6: // evidence may hold evidence
	case v.Type() == reflect.TypeFor[string]():
		v.SetString(text)
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), text, depth+1)
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), text, depth)
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			// Only a task's name is not the agent's to choose.
			isName := slices.Contains(names, field.Name) || field.Name == "Name" && v.Type() == reflect.TypeFor[work.Task]()
			if field.IsExported() && !isName {
				fill(value, text, depth+1)
			}
		}
	}
}

func TestNoSecretLeavesWhateverTheReportHolds(t *testing.T) {
	for name, secret := range map[string]string{
		"plain":       piece + piece + piece,
		"in Markdown": strings.Join([]string{"", "_", "*", "`", "<", "@", "#1", "|", ""}, piece),
		"cut short":   piece + "-" + strings.Repeat(piece+"=", 1200) + "end",
	} {
		t.Run(name, func(t *testing.T) {
			j, ctx := newJob(t), t.Context()
			j.secrets.Add(secret)
			text, r := "seen "+secret, j.green("a")
			fill(reflect.ValueOf(&r).Elem(), text, 0)
			p := j.publisher(work.Target{})
			snapshot, err := p.Commit(ctx, r.Base, "", r.Work.Tree, render.CommitWords{
				Task: r.Task, Subjects: r.Subjects, Description: work.Description{Summary: r.Reason},
			})
			must(t, err)
			r.Work.Commit, r.Evidence.Commit = snapshot.Commit, snapshot.Commit
			r.Ref = p.Preserve(ctx, r, "1", r.Base, r.Work.Commit).Ref
			// Each record replaces the one before.
			sent := j.Git("log", "--all", "--format=%B")

			red := r
			red.Outcome, red.Verdict, red.Evidence.Verdict = work.Incomplete, work.Red, work.Red
			red.Evidence.Gates[0].Status = work.GateFailed
			own := p.Announce(ctx, red).Issue
			j.publisher(work.Target{OwnIssue: own, IssueOpen: true}).Announce(ctx, red)
			must(t, j.github.RecordVerdict(ctx, own, red.Evidence))
			must(t, j.github.Reply(ctx, own, text))
			sent += j.Git("log", "--all", "--format=%B")

			r.Task.Issue = j.AddIssue(hub.Issue{Title: "Fix it"})
			d, _ := p.Publish(ctx, r)
			r.Outcome, r.Ending = work.Salvaged, work.Stalled
			r.Delivery, _ = j.publisher(work.Target{Draft: d.Pull, BranchHead: r.Work.Commit}).Publish(ctx, r)
			p.Announce(ctx, r)
			sent += j.Git("log", "--all", "--format=%B")
			if !strings.Contains(sent, "seen ***") {
				t.Errorf("no commit has the masked text:\n%s", sent)
			}

			for _, call := range j.Calls(hub.API) {
				sent += "\n" + call.String() + " " + string(call.Body)
			}
			if at := strings.Index(strings.ToLower(sent), piece); at >= 0 {
				t.Errorf("a secret was sent: %.300s", sent[max(0, at-200):])
			}
			for _, request := range [][2]string{
				{"POST", "/pulls"}, {"PATCH", "/pulls/*"}, {"POST", "/issues"}, {"PATCH", "/issues/*"},
				{"POST", "/issues/*/comments"}, {"POST", "/statuses/*"},
			} {
				withText := func(c hub.Call) bool {
					return hub.On(request[0], request[1])(c) && strings.Contains(string(c.Body), "seen")
				}
				if !slices.ContainsFunc(j.Calls(hub.API), withText) {
					t.Errorf("no %s with the text was sent, so the test shows nothing of it", request)
				}
			}
		})
	}
}
