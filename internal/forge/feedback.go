package forge

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"salvage/internal/github/api"
	"salvage/internal/text/logs"
	"salvage/internal/text/render"
	"salvage/internal/text/slash"
	"salvage/internal/work"
)

// manyConversations is the number above which one request about them all is cheaper than some for each.
const manyConversations = 10

// Comments reads one list of the repository's comments if the conversations are many.
func (g *GitHub) Comments(ctx context.Context, numbers []int, since time.Time) (all []work.Comment, err error) {
	if len(numbers) > manyConversations {
		all, err = g.client.CommentsSince(ctx, since)
	} else {
		all, err = g.client.CommentsOn(ctx, numbers)
	}
	all = slices.DeleteFunc(all, func(c work.Comment) bool { return !slices.Contains(numbers, c.Issue) })
	all, unknown := g.trusted(ctx, all)
	return all, cmp.Or(err, unknown)
}

// Reviews returns none unless it could read them all, since a comment does not show that its review was dismissed.
func (g *GitHub) Reviews(ctx context.Context, pull int) ([]work.Comment, error) {
	all, err := g.client.Reviews(ctx, pull)
	if err != nil {
		return nil, err
	}
	return g.trusted(ctx, all)
}

// trusted keeps what writers have said, and the reviews of review_bots. Anybody else's words could steer the agent. Of
// a command it keeps only the words around it. It costs a request for each author.
func (g *GitHub) trusted(ctx context.Context, all []work.Comment) (kept []work.Comment, _ error) {
	for _, c := range all {
		if render.IsOwn(c.Body) {
			continue
		}
		// The bot hears no command on a line of the diff.
		if command, found := slash.Find(c.Body); found && c.Source != work.FromLine {
			c.Body, c.ForCommand = command.Words, command.TakesNotes()
		}
		c.Body = strings.TrimSpace(c.Body)
		if c.Body == "" && !c.RequestsChanges {
			continue
		}
		switch counts, err := g.counts(ctx, c); {
		case err != nil:
			return nil, err
		case counts:
			kept = append(kept, c)
		}
	}
	return kept, nil
}

func (g *GitHub) counts(ctx context.Context, c work.Comment) (bool, error) {
	if !c.Bot {
		return g.CanWrite(ctx, c.Author)
	}
	isAuthor := func(login string) bool {
		return strings.EqualFold(login, c.Author) || strings.EqualFold(login+"[bot]", c.Author)
	}
	return c.Source != work.FromComment && slices.ContainsFunc(g.Options.ReviewBots, isAuthor), nil
}

// Quiet looks only among many pull requests.
func (g *GitHub) Quiet(ctx context.Context, pulls []int) map[int]bool {
	if len(pulls) <= manyConversations {
		return nil
	}
	quiet, _ := g.client.Quiet(ctx, pulls) // the others are read one by one, which tells what is wrong
	return quiet
}

// Checks leaves out Salvage's status and its jobs. GitHub lists the jobs of a workflow that a review started among the
// head's checks, where `/salvage merge` would otherwise wait for itself.
func (g *GitHub) Checks(ctx context.Context, sha string) ([]work.Check, error) {
	checks, err := g.client.Checks(ctx, sha)
	return slices.DeleteFunc(checks, func(c work.Check) bool {
		ofThisRun := g.Event.AboutPull() && strings.HasPrefix(c.URL, g.links.RunURL+"/")
		return ofThisRun || strings.HasPrefix(strings.ToLower(c.Name), "salvage/")
	}), err
}

// logTime begins each line of a job's log.
var logTime = regexp.MustCompile(`(?m)^\x{FEFF}?\d{4}-\d\d-\d\dT[\d:.]+Z ?`)

// Diagnose masks each text as a whole, before anything can cut a secret in it.
func (g *GitHub) Diagnose(ctx context.Context, c work.Check) (work.Check, error) {
	var annotations string
	var noAnnotations, noLog error
	if c.Run != 0 {
		annotations, noAnnotations = g.client.Annotations(ctx, c.Run)
	}
	if c.IsJob {
		c.Log, noLog = g.client.JobLog(ctx, c.Run)
	}
	c.Output = logs.Plain(g.secrets, annotations+c.Output)
	// What the runner tidies up says nothing of the failure, and would crowd that out.
	c.Log, _, _ = strings.Cut(logs.Plain(g.secrets, logTime.ReplaceAllString(c.Log, "")), "\nPost job cleanup.\n")
	if api.IsNotFound(noLog) { // it has expired, or the check is no job
		noLog = nil
	}
	return c, cmp.Or(noLog, noAnnotations)
}
