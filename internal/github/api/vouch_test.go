package api_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"salvage/internal/testkit/hub"
	"salvage/internal/work"
)

func TestCanWrite(t *testing.T) {
	h, c := start(t)
	for _, role := range []string{"admin", "maintain", "triage", "read"} {
		h.SetRole(role, role)
	}
	h.Once(hub.Of(hub.API), hub.Fault{Status: 404})
	failed(t, errorOf(c.CanWrite(t.Context(), "admin")), 404, "permission of admin", "")
	for range 2 {
		for login, want := range map[string]bool{
			"admin": true, "Maintain": true, hub.Writer: true, "triage": false, "read": false, hub.Bot: false, "": false,
		} {
			can, err := c.CanWrite(t.Context(), login)
			check(t, err)
			equal(t, login, can, want)
		}
	}
	equal(t, "requests", len(h.Calls()), 1+6)
}

func TestVouched(t *testing.T) {
	// Each history is that of a stranger's issue. "stranger:body" is an edit, and any other word is a label.
	for _, c := range []struct{ history, label, why string }{
		{"", "agent", "nobody who has it applied"},
		{"stranger:agent", "agent", "nobody who has it applied"},
		{"maintainer[bot]:agent", "agent", "nobody who has it applied"},
		{"maintainer:bug stranger:agent", "agent", "nobody who has it applied"},
		{"maintainer:Agent", "agent", ""},
		{"maintainer:bug", "", ""},
		{"stranger:bug", "", "has labelled it"},
		{"stranger:body stranger:title maintainer:agent", "agent", ""},
		{"maintainer:agent maintainer:body maintainer:title", "agent", ""},
		{"maintainer:agent stranger:body", "agent", "edited it"},
		{"maintainer:agent stranger:title", "agent", "changed its title"},
		{"maintainer:agent stranger:body maintainer:body", "agent", "edited it"},
		{"maintainer:agent stranger:body stranger:agent", "agent", "edited it"},
		{"maintainer:agent stranger:body maintainer:bug", "agent", "edited it"},
		{"maintainer:agent stranger:body maintainer:agent", "agent", ""},
		{"maintainer:agent stranger:body" + strings.Repeat(" maintainer:body", 100), "agent", "edited it"},
		{"maintainer:agent stranger:title" + strings.Repeat(" stranger:bug", 100), "agent", "nobody who has it applied"},
	} {
		t.Run(fmt.Sprintf("%.70s", c.history), func(t *testing.T) {
			h, client := start(t)
			n := h.AddIssue(hub.Issue{Author: "stranger"})
			for i, change := range strings.Fields(c.history) {
				switch who, what, _ := strings.Cut(change, ":"); what {
				case "body":
					h.EditBody(n, who, fmt.Sprint(i))
				case "title":
					h.EditTitle(n, who, fmt.Sprint(i))
				default:
					h.Label(n, who, what)
				}
			}
			issue, err := client.Issue(t.Context(), n)
			check(t, err)
			whyNot, err := client.Vouched(t.Context(), []work.Issue{issue}, c.label)
			check(t, err)
			if why, refused := whyNot[n]; refused != (c.why != "") || !strings.Contains(why, c.why) {
				t.Errorf("why not = %q, want %q", why, c.why)
			}
		})
	}
}

func TestVouchedSpeaksOnlyForTheTextThatWasRead(t *testing.T) {
	h, c := start(t)
	h.AddIssue(hub.Issue{Author: "stranger", Body: "unseen by any writer"})
	stale, err := c.Issue(t.Context(), 1)
	check(t, err)
	h.EditBody(1, "stranger", "harmless")
	h.Label(1, hub.Writer, "agent")
	asked := []work.Issue{stale, {Number: 9, Author: "stranger"}, {Number: 3, Author: hub.Writer}}
	whyNot, err := c.Vouched(t.Context(), asked, "agent")
	check(t, err)
	equal(t, "why not", whyNot, map[int]string{1: "its text changed after Salvage read it", 9: "it no longer exists"})

	h.Deny("issues: read")
	failed(t, errorOf(c.Vouched(t.Context(), []work.Issue{stale}, "agent")), 403, "who labelled", "`issues: read`")
}

func TestVouchedAsksAboutEachLoginOnce(t *testing.T) {
	h, c := start(t)
	var issues []work.Issue
	for _, author := range []string{"a", "b", "c", "d", "A", "b"} {
		h.SetRole(author, "write")
		issues = append(issues, work.Issue{Number: h.AddIssue(hub.Issue{Author: author}), Author: author})
	}
	whyNot, err := c.Vouched(t.Context(), issues, "")
	check(t, err)
	equal(t, "refused and requests", []int{len(whyNot), len(h.Calls())}, []int{0, 4})
}

func TestAThousandIssuesCostNoRequestEach(t *testing.T) {
	h, c := start(t)
	for i := range 1000 {
		h.Label(h.AddIssue(hub.Issue{Author: fmt.Sprint("stranger", i%20)}), hub.Writer, "agent")
	}
	for i := range 900 {
		h.AddPull(hub.Pull{Head: fmt.Sprint("salvage/issue-", i)}, nil)
	}
	issues, err := c.LabelledIssues(t.Context(), "agent")
	check(t, err)
	whyNot, err := c.Vouched(t.Context(), issues, "agent")
	check(t, err)
	pulls, err := c.SalvagePulls(t.Context(), time.Time{})
	check(t, err)
	equal(t, "issues, refused, pull requests", []int{len(issues), len(whyNot), len(pulls)}, []int{1000, 0, 900})
	equal(t, "requests", len(h.Calls()), 10+21+10+9)
}
