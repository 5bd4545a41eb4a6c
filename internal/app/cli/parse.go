package cli

import (
	"cmp"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"salvage/internal/config"
	"salvage/internal/text/spell"
)

// Version is set when a release is built.
var Version = ""

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && Version == "" {
		return "salvage " + info.Main.Version + "\n"
	}
	return "salvage " + Version + "\n"
}

// commandLine is a parsed command line.
type commandLine struct {
	subcommand
	// values are the options that were typed, and args the words that are no flags.
	values config.Values
	args   []string
	run    runFunc
	// answer is all that there is to print, as for --help.
	answer string
}

// parse reads the arguments after the program's name.
func parse(args []string) (line commandLine, _ error) {
	if len(args) > 1 && args[0] == "help" {
		args = []string{args[1], "--help"}
	}
	switch {
	case len(args) == 0 || args[0] == "help" || args[0] == "--help" || args[0] == "-h":
		return commandLine{answer: generalHelp()}, nil
	case args[0] == "--version":
		return commandLine{answer: version()}, nil
	}
	c, found := findSubcommand(args[0])
	if !found {
		var names []string
		for _, c := range subcommands() {
			names = append(names, c.name)
		}
		return line, fmt.Errorf("there is no command %q%s", args[0], didYouMean("", args[0], names))
	}
	line = commandLine{subcommand: c, values: config.Values{}}
	flags := pflag.NewFlagSet(c.name, pflag.ContinueOnError)
	flags.Usage = func() {}
	line.run = c.define(flags)
	addOptions(flags, c.options, line.values)
	switch err := flags.Parse(joinSwitches(args[1:], flags)); {
	case errors.Is(err, pflag.ErrHelp):
		return commandLine{answer: c.help()}, nil
	case err != nil:
		return line, withNearestFlag(err, flags)
	}
	line.args = flags.Args()
	return line, line.readWords()
}

// joinSwitches turns `--prove false` into `--prove=false`. Any other word after a switch is a task.
func joinSwitches(args []string, flags *pflag.FlagSet) (joined []string) {
	values := []string{"true", "false", "auto", "yes", "no", "on", "off"}
	for ; len(args) > 1 && args[0] != "--"; args = args[1:] {
		name, isFlag := strings.CutPrefix(args[0], "--")
		switch flag := flags.Lookup(name); {
		case !isFlag || flag == nil:
			joined = append(joined, args[0])
		case flag.NoOptDefVal == "" || slices.Contains(values, strings.ToLower(args[1])):
			joined, args = append(joined, args[0]+"="+args[1]), args[1:]
		default:
			joined = append(joined, args[0])
		}
	}
	return append(joined, args...)
}

func (line commandLine) readWords() error {
	switch words := line.words; {
	case len(line.args) < words.least:
		return fmt.Errorf("%s needs a task: salvage %[1]s %s", line.name, words.usage)
	case len(line.args) > words.most:
		return fmt.Errorf("unexpected argument %s", line.args[words.most])
	case words.areTaskFiles:
		line.values["tasks"] = appendLines(line.values["tasks"], line.args...)
	}
	return nil
}

func appendLines(text string, lines ...string) string {
	return strings.Trim(text+"\n"+strings.Join(lines, "\n"), "\n")
}

func withNearestFlag(err error, flags *pflag.FlagSet) error {
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	var names []string
	flags.VisitAll(func(f *pflag.Flag) { names = append(names, f.Name) })
	return fmt.Errorf("%w%s", err, didYouMean("--", unknown.GetSpecifiedName(), names))
}

func didYouMean(prefix, word string, names []string) string {
	if meant := spell.Nearest(word, names); meant != "" {
		return fmt.Sprintf(" (did you mean %s%s?)", prefix, meant)
	}
	return ""
}

// addOptions gives each option in a scope its flag, which notes what is typed. Package config reads that.
func addOptions(flags *pflag.FlagSet, s scope, typed config.Values) {
	for _, o := range config.Declared() {
		if !s.has(o) {
			continue
		}
		help := strings.ReplaceAll(o.Help, "`", "")
		if o.Default != "" && o.Default != "false" {
			help += " Default: " + o.Default + "."
		}
		flag := flags.VarPF(optionFlag{o, typed}, o.Flag(), "", help)
		if !o.IsBool {
			continue
		}
		// A task may follow the bare flag of a switch.
		flag.NoOptDefVal = "true"
		flags.BoolFunc("no-"+o.Flag(), "", func(text string) error {
			off, err := strconv.ParseBool(text)
			typed[o.Name] = strconv.FormatBool(!off)
			return err
		})
		flags.Lookup("no-" + o.Flag()).Hidden = true
	}
}

// optionFlag is the flag of one option.
type optionFlag struct {
	option config.Option
	typed  config.Values
}

func (f optionFlag) Set(text string) error {
	switch name := f.option.Name; {
	case f.option.IsList:
		f.typed[name] = appendLines(f.typed[name], text)
	case f.option.IsBool:
		f.typed[name] = cmp.Or(map[string]string{"1": "true", "0": "false"}[text], text)
	default:
		f.typed[name] = text
	}
	return nil
}

func (f optionFlag) String() string { return f.typed[f.option.Name] }

// Type returns the value's name in the help.
func (f optionFlag) Type() string {
	if f.option.IsBool {
		return "bool"
	}
	return f.option.Placeholder
}
