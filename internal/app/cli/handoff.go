package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"salvage/internal/app/bot"
	"salvage/internal/backlog/plan"
	"salvage/internal/command"
	"salvage/internal/deliver/handoff"
	"salvage/internal/deliver/publish"
	"salvage/internal/task/engine"
	"salvage/internal/task/verify"
	"salvage/internal/text/redact"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// handOff takes all writing out of a run's parts, and gives it to an outbox.
func (in invocation) handOff(p *parts, links work.RunLinks) {
	job, dir := in.host.Job(), in.Locate(in.options.Handoff)
	folder := handoff.Folder{Root: dir}
	if inside, ok := strings.CutPrefix(dir+"/", p.vault.Source().Root+"/"); ok && job.Isolation.OwnsCheckout {
		folder = handoff.Folder{Root: p.vault.Source().Root, Path: inside, InWorktree: true}
	}
	outbox := &handoff.Outbox{
		Origin: handoff.Origin{
			Run: links.Run, Writer: work.Hash(filepath.Base(p.folder.Path()))[:8], Mode: handoff.Mode(in.command),
			JobIndex: in.options.JobIndex,
		},
		Dir: p.folder.Path("handoff"), Folder: folder,
		Courier: &handoff.Courier{Store: job.Artifacts, Deadline: p.runner.Clock.Deadline},
	}
	p.outbox, p.runner.Mover = outbox, publish.HandoffMover{Outbox: outbox}
	p.runner.Preflight.TryHandoff = func(ctx context.Context) error {
		if err := outbox.Try(ctx); err != nil {
			return fault.Refuse("no work could be handed over: %w; check the folder, and the run's storage for artifacts", err)
		}
		return nil
	}
	p.runner.Engine.Publisher = func(t work.Target) engine.Publisher {
		return publish.Handoff{Publisher: publish.New(p.publishing, t), Outbox: outbox, EventCommit: job.Event.SHA}
	}
}

// checkHandoff refuses a folder that would fail only once there is work to put in it.
func (in invocation) checkHandoff(links work.RunLinks) error {
	o := in.options
	switch dir := in.Locate(o.Handoff); {
	case o.Handoff == "":
		return nil
	case links.Local():
		return fault.Refuse("%s is for work that goes to GitHub; add --repo OWNER/NAME", o.Spell("handoff"))
	case dir == in.Locate("."):
		return fault.Refuse("%s: %q is the checkout itself; name a folder of its own", o.Spell("handoff"), o.Handoff)
	default:
		if info, err := os.Stat(dir); err == nil && !info.IsDir() || err != nil && !errors.Is(err, os.ErrNotExist) {
			return fault.Refuse("%s: %q cannot be a folder; name another", o.Spell("handoff"), o.Handoff)
		}
	}
	return nil
}

// closeOutbox completes the handoff of a step that ends with a result, if it has one. It gives an exit code.
func (in invocation) closeOutbox(ctx context.Context, p *parts, result command.Result) int {
	if !in.options.HandsOff() {
		return work.ExitOK
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Minute)
	defer cancel()
	step := &p.outbox.Step
	step.Halted = result.Halted
	for _, r := range result.Reports {
		if in.command == "report" {
			r.Evidence.Warnings = r.Warnings
			step.Verdicts = append(step.Verdicts, handoff.Verdict{Tree: p.treeOf(ctx, r.Work.Commit), Evidence: r.Evidence})
		} else if r.Outcome == work.Skipped {
			skipped := handoff.Skipped{Slug: work.Slug(r.Task.Name), Reason: r.Reason, Fate: r.Fate}
			step.Skipped = append(step.Skipped, skipped)
		}
	}
	*step = redact.Fields(in.Secrets, *step)
	err := p.outbox.Close(ctx)
	if err := errors.Join(err, in.handOverFolder(p.outbox.Origin.Writer)); err != nil {
		in.Console.Error("Salvage could not %v", err)
		return work.ExitFailed
	}
	in.Console.Say("All is handed over. Its refs, branches and drafts appear once the job that publishes has run.")
	if !p.outbox.Courier.Available() {
		in.Console.Warn("There are no artifacts here, so take the folder %s to that job.", in.options.Handoff)
	}
	return work.ExitOK
}

// handOverFolder leaves a step's parcels to later steps, and the folder too if it holds nothing else.
func (in invocation) handOverFolder(writer string) (err error) {
	dir := in.Locate(in.options.Handoff)
	entries, _ := os.ReadDir(dir) // then there is nothing to hand over
	foreign := func(e os.DirEntry) bool { return !strings.HasSuffix(e.Name(), writer) }
	own := slices.DeleteFunc(slices.Clone(entries), foreign)
	if len(own) == len(entries) {
		return in.host.HandOver(dir)
	}
	for _, entry := range own {
		err = errors.Join(err, in.host.HandOver(filepath.Join(dir, entry.Name())))
	}
	return err
}

func (p *parts) treeOf(ctx context.Context, commit string) string {
	return p.vault.Read().Resolve(ctx, commit+"^{tree}")
}

// noting has the bot's first job tell the second what the gates said, and what kept it from running them or the agent.
func (p *parts) noting(repo bot.Repository) bot.Repository {
	step, run, check := &p.outbox.Step, repo.Run, repo.Verify
	failed := func(err error) error {
		if err != nil {
			step.Failure = fault.Explain(err)
		}
		return err
	}
	repo.Run = func(ctx context.Context, r plan.Request) (work.Report, error) {
		report, err := run(ctx, r)
		return report, failed(err)
	}
	repo.Verify = func(ctx context.Context, r verify.Request) (work.Evidence, error) {
		evidence, err := check(ctx, r)
		if err == nil {
			step.Verdicts = append(step.Verdicts, handoff.Verdict{Tree: p.treeOf(ctx, r.Commit), Evidence: evidence})
		}
		return evidence, failed(err)
	}
	return repo
}

// unknownBypass is for a job that knows that an App will publish, and cannot ask what that App may bypass.
type unknownBypass struct{ command.Rules }

func (unknownBypass) Bypass(context.Context, int64) (work.Bypass, error) {
	return work.BypassUnknown, nil
}
