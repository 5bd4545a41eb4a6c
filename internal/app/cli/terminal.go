package cli

import (
	"cmp"
	"encoding/json"
	"io"
	"time"

	"salvage/internal/app/wiring"
	"salvage/internal/command"
	"salvage/internal/config"
	"salvage/internal/config/settings"
	"salvage/internal/machine/host"
	"salvage/internal/text/logs"
	"salvage/internal/text/render"
	"salvage/internal/work/fault"
)

// terminal is the command line as a way in. The live log goes to stderr, and the result to stdout.
type terminal struct {
	wiring.Invocation
	// args are the words that are no flags.
	args           []string
	out            *logs.Console
	stdout, stderr io.Writer
	began          time.Time
}

func newTerminal(p host.Process, line commandLine, stdout io.Writer, style logs.Options) (t terminal, err error) {
	t = terminal{args: line.args, out: logs.NewConsole(stdout, p.Secrets, style), stdout: stdout, began: time.Now()}
	if line.options.mode != "" {
		t.Options, t.Pending, err = readOptions(p, line)
	}
	if !t.Options.JSON {
		p.Verdicts = t.out
	}
	t.Process, t.Host, t.Command = p, withFlags{host.Local(p), line.values}, line.name
	return t, err
}

// readOptions reads the flags and the configuration file. For a rescue, the file has to wait until the repository is
// open.
func readOptions(p host.Process, line commandLine) (o config.Options, _ *wiring.PendingFile, err error) {
	if line.name == wiring.Publish {
		line.values["mode"] = line.name
	}
	run := settings.Run{Command: line.options.mode, Given: line.values, Way: config.CLI, Console: p.Console}
	run.Options, err = config.Parse(line.values, config.CLI)
	if err != nil {
		return o, nil, fault.Refusal(err)
	}
	run.Options.GitHubToken = cmp.Or(p.Getenv("GITHUB_TOKEN"), p.Getenv("GH_TOKEN"))
	if run.Options.AppID != "" {
		run.Options.AppPrivateKey = p.Getenv("SALVAGE_APP_PRIVATE_KEY")
	}
	if line.name == wiring.Rescue {
		return run.Options, &wiring.PendingFile{Run: run, Read: run.FromSince}, nil
	}
	root := settings.Root(p.Locate("."))
	text, err := run.FromDisk(p.Locate("."))
	if err == nil {
		o, err = wiring.ApplyFile(run, text, root)
	}
	if line.words.areTaskFiles {
		o.Named = line.args
	}
	// These commands are about kept work, which outlives its task file.
	if onlyOnLaptop := line.name != line.options.mode; onlyOnLaptop && o.PlaceOf("tasks") != "" {
		o.Tasks = config.Matching(root, o.Tasks)
	}
	return o, nil, err
}

// endWith prints the result of a command that handles tasks, and returns its exit code.
func (t terminal) endWith(r command.Result, err error) (int, error) {
	if err != nil {
		return 0, err
	}
	text := r.Verified
	if r.Overview != nil {
		text += "\n" + render.DigestForTerminal(*r.Overview, r.Links)
	}
	if r.Path != "" {
		t.Console.Say("The result is in %s, with the journal and the logs beside it.", r.Path)
	}
	if ranAgents := t.Command == "run" || t.Command == "continue"; ranAgents {
		t.Verdicts.Print(render.Closing(r.Reports, r.Links, time.Since(t.began), t.ByHand()))
	}
	return r.Code, t.print(json.RawMessage(r.JSON), text)
}

// print prints a record under --json, and else a text.
func (t terminal) print(record any, text string) error {
	if t.Options.JSON {
		encoder := json.NewEncoder(t.stdout)
		encoder.SetIndent("", "  ")
		return encoder.Encode(record)
	}
	if text != "" {
		t.out.Print(text)
	}
	return nil
}
