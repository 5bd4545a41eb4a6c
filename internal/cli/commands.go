package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"io"

	"salvage/internal/app"
	"salvage/internal/config"
	"salvage/internal/demo"
	"salvage/internal/logs"
	"salvage/internal/render"
	"salvage/internal/scaffold"
	"salvage/internal/work"
)

// command is one of the commands for people. The live log goes to stderr, and the result to stdout.
type command struct {
	invocation
	host   app.Host
	out    *logs.Console
	stdout io.Writer
}

func (c command) run(ctx context.Context) (int, error) {
	switch c.command {
	case "init":
		root, err := c.host.Root(ctx)
		if err != nil {
			return 0, err
		}
		return work.ExitOK, scaffold.Init(root, c.stdout)
	case "demo":
		c.host.Verdicts = c.out
		return demo.Run(ctx, c.host)
	}
	options, err := config.Parse(c.values, config.CLI)
	if err != nil {
		return 0, app.Refuse("%w", err)
	}
	options.GitHubToken = cmp.Or(c.host.Getenv("GITHUB_TOKEN"), c.host.Getenv("GH_TOKEN"))
	if options.AppID != "" {
		options.AppPrivateKey = c.host.Getenv("SALVAGE_APP_PRIVATE_KEY")
	}
	if !options.JSON {
		c.host.Verdicts = c.out
	}
	setting := app.Setting{Host: c.host, Options: options}
	switch c.command {
	case "list":
		listing, err := app.List(ctx, setting)
		if err != nil {
			return 0, err
		}
		return work.ExitOK, c.print(options, listing, listing.String())
	case "check":
		findings := app.Check(ctx, setting)
		return findings.Code(), c.print(options, map[string]any{"schema": 1, "findings": findings}, findings.String())
	}
	use := map[string]func(context.Context, app.Setting) (app.Outcome, error){"run": app.Run, "rescue": app.Rescue, "report": app.Report}
	outcome, err := use[c.command](ctx, setting)
	if err != nil {
		return 0, err
	}
	text := ""
	if c.command == "report" {
		text = render.Digest(outcome.Reports, outcome.Site)
	}
	if outcome.Path != "" {
		c.host.Console.Say("The result is in %s, with the journal and the logs beside it.", outcome.Path)
	}
	return outcome.Code, c.print(options, json.RawMessage(outcome.Result), text)
}

func (c command) print(options config.Options, record any, text string) error {
	if !options.JSON {
		if text != "" {
			c.out.Print(text)
		}
		return nil
	}
	encoder := json.NewEncoder(c.stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(record)
}
