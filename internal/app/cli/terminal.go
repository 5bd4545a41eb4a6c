package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"time"

	"salvage/internal/backlog/plan"
	"salvage/internal/command"
	"salvage/internal/command/demo"
	"salvage/internal/command/scaffold"
	"salvage/internal/config"
	"salvage/internal/config/settings"
	"salvage/internal/git/vault"
	"salvage/internal/machine/host"
	"salvage/internal/text/logs"
	"salvage/internal/text/render"
	"salvage/internal/work"
	"salvage/internal/work/fault"
)

// terminal is the command line as a way in. The live log goes to stderr, and the result to stdout.
type terminal struct {
	host.Process
	out    *logs.Console
	stdout io.Writer
	json   bool
	// began is when the command did, and runsAgents says that it ends with what it has spent.
	began      time.Time
	runsAgents bool
}

func (t terminal) run(ctx context.Context, line commandLine) (int, error) {
	switch line.command {
	case "init":
		git, err := vault.NewGit(t.Environ)
		if err != nil {
			return 0, fault.Refusal(err)
		}
		source, err := host.Local(t.Process).Inspect(ctx, git, true)
		if err != nil {
			return 0, err
		}
		return work.ExitOK, scaffold.Init(source.Root, t.Getenv, t.stdout)
	case "demo":
		example, options, err := demo.Make(ctx, t.Process)
		if err != nil {
			return 0, err
		}
		example.Verdicts = t.out
		return invocation{example, host.Local(example), "run", options, nil}.dispatch(ctx, demoOutput{t, example.Dir})
	}
	options, pending, err := t.options(line)
	if err != nil {
		return 0, err
	}
	t.json, t.runsAgents = options.JSON, line.command == "run" || line.command == "continue"
	if !t.json {
		t.Verdicts = t.out
	}
	in := invocation{t.Process, withFlags{host.Local(t.Process), line.values}, line.command, options, pending}
	if own, onLaptop := line.own.(laptopArguments); onLaptop {
		return own.run(ctx, in, t)
	}
	return in.dispatch(ctx, t)
}

// options reads the flags and the configuration file. For a rescue, the file has to wait until the repository is open.
func (t terminal) options(line commandLine) (o config.Options, pending *configuration, err error) {
	run := settings.Run{Command: line.command, Given: line.values, Way: config.CLI, Console: t.Console}
	if line.command == "publish" {
		line.values["mode"] = line.command
	}
	own, onLaptop := laptopCommands[line.command]
	run.Command = cmp.Or(own.like, line.command)
	run.Options, err = config.Parse(line.values, config.CLI)
	if err != nil {
		return o, nil, fault.Refusal(err)
	}
	run.Options.GitHubToken = cmp.Or(t.Getenv("GITHUB_TOKEN"), t.Getenv("GH_TOKEN"))
	if run.Options.AppID != "" {
		run.Options.AppPrivateKey = t.Getenv("SALVAGE_APP_PRIVATE_KEY")
	}
	if line.command == "rescue" {
		return run.Options, &configuration{run: run, read: run.FromSince}, nil
	}
	text, err := run.FromDisk(t.Locate("."))
	if err == nil {
		o, err = apply(run, text, settings.Root(t.Locate(".")))
	}
	// Kept work outlives its task file.
	if onLaptop && o.PlaceOf("tasks") != "" {
		o.Tasks = config.Matching(settings.Root(t.Locate(".")), o.Tasks)
	}
	return o, nil, err
}

func (t terminal) Listing(l command.Listing) error { return t.print(l, l.String()) }

func (t terminal) Findings(f command.Findings) error {
	return t.print(map[string]any{"schema": 1, "findings": f}, f.String())
}

func (t terminal) Result(r command.Result, text string) error {
	if r.Overview != nil {
		text += "\n" + render.DigestForTerminal(*r.Overview, r.Links)
	}
	if r.Path != "" {
		t.Console.Say("The result is in %s, with the journal and the logs beside it.", r.Path)
	}
	if t.runsAgents {
		t.Verdicts.Print(render.Closing(r.Reports, r.Links, time.Since(t.began), t.ByHand()))
	}
	return t.print(json.RawMessage(r.JSON), text)
}

func (t terminal) print(record any, text string) error {
	if t.json {
		encoder := json.NewEncoder(t.stdout)
		encoder.SetIndent("", "  ")
		return encoder.Encode(record)
	}
	if text != "" {
		t.out.Print(text)
	}
	return nil
}

type demoOutput struct {
	terminal
	dir string
}

func (d demoOutput) Result(r command.Result, _ string) error {
	if branch := plan.Worst(r.Reports).Delivery.Branch; branch != "" {
		d.Console.Say("On GitHub this would be a draft pull request. To see the work: git -C %s show %s", d.dir, branch)
	}
	return nil
}
