package cli

import (
	"cmp"
	"fmt"
	"io"
	"reflect"
	"runtime/debug"
	"strings"

	"github.com/alecthomas/kong"

	"salvage/internal/config"
	"salvage/internal/work"
)

// Version is set when a release is built.
var Version = ""

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && Version == "" && info.Main.Version != "" {
		return info.Main.Version
	}
	return Version
}

// commandLine is a parsed command line.
type commandLine struct {
	command string
	values  config.Values
	// own points to the arguments of a command that has some besides options.
	own any
}

// exit is what kong's request to exit unwinds with.
type exit int

// parse reads the arguments. If that was all there was to do, as for --help or a mistake, it gives the exit code.
func parse(args []string, stdout, stderr io.Writer) (_ commandLine, code int, done bool) {
	// A step has no flags, and building the grammar takes longer than anything else at its start.
	if len(args) == 1 && (args[0] == "action" || args[0] == "post") {
		return commandLine{command: args[0]}, 0, false
	}
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case exit:
			code, done = int(cause), true
		default:
			panic(cause)
		}
	}()
	var root struct {
		Version kong.VersionFlag `help:"Print the version."`
	}
	options := []kong.Option{
		kong.Name("salvage"), kong.Description(description), kong.Writers(stdout, stderr),
		kong.Vars{"version": "salvage " + version()},
		kong.Exit(func(code int) { panic(exit(code)) }), kong.WithHyphenPrefixedParameters(true),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 110}), kong.Help(withExamples),
	}
	grammars := map[string]reflect.Value{}
	for _, c := range commands {
		grammars[c.name] = grammar(c.name)
		options = append(options, kong.DynamicCommand(c.name, c.summary, "", grammars[c.name].Addr().Interface()))
	}
	parser := kong.Must(&root, options...)
	if len(args) == 0 || args[0] == "help" {
		args = append(args[min(len(args), 1):], "--help")
	}
	parsed, err := parser.Parse(args)
	if err != nil {
		fmt.Fprintf(stderr, "salvage: error: %v; see salvage --help\n", err)
		return commandLine{}, work.ExitRefused, true
	}
	name := parsed.Selected().Name
	line := commandLine{command: name, values: values(grammars[name])}
	if own := grammars[name].FieldByName("Own"); own.IsValid() {
		line.own = own.Addr().Interface()
	}
	return line, 0, false
}

// grammar makes the struct from which kong learns a command's flags, out of the one declaration of the options.
func grammar(command string) reflect.Value {
	var fields []reflect.StructField
	add := func(kind reflect.Type, option, tags string) {
		tag := reflect.StructTag(fmt.Sprintf(`option:%q %s`, option, tags))
		fields = append(fields, reflect.StructField{Name: fmt.Sprintf("F%d", len(fields)), Type: kind, Tag: tag})
	}
	own, onLaptop := laptopCommands[command]
	if onLaptop {
		fields = append(fields, reflect.StructField{Name: "Own", Type: own.arguments, Tag: `embed:""`})
	}
	for _, o := range config.Declared() {
		if !takes(command, o) {
			continue
		}
		help := strings.NewReplacer("`", "", "$", "$$").Replace(o.Help)
		if o.Default != "" && o.Default != "false" {
			help += " Default: " + o.Default + "."
		}
		tags := fmt.Sprintf(`name:%q help:%q group:%q`, o.Flag(), help, o.Group())
		switch {
		case o.TakesAuto:
			add(reflect.TypeFor[boolOrAuto](), o.Name, tags+fmt.Sprintf(` xor:%q`, o.Name))
			add(reflect.TypeFor[negation](), o.Name, fmt.Sprintf(`name:"no-%s" hidden:"" xor:%q`, o.Flag(), o.Name))
		case o.IsBool && o.Default == "true":
			add(reflect.TypeFor[*bool](), o.Name, tags+` negatable:""`)
		case o.IsBool:
			add(reflect.TypeFor[*bool](), o.Name, tags)
		case o.IsList:
			add(reflect.TypeFor[[]string](), o.Name, tags+fmt.Sprintf(` sep:"none" placeholder:%q`, o.Placeholder))
		default:
			add(reflect.TypeFor[string](), o.Name, tags+fmt.Sprintf(` placeholder:%q`, o.Placeholder))
		}
		if o.Name == "tasks" && !onLaptop {
			const tags = `arg:"" optional:"" sep:"none" name:"task-file" help:"Task files, as for --tasks."`
			add(reflect.TypeFor[[]string](), o.Name, tags)
		}
	}
	return reflect.New(reflect.StructOf(fields)).Elem()
}

// boolOrAuto is a flag that takes its value only after an equals sign, so that a task file may follow the bare flag.
type boolOrAuto string

// negation is the flag that sets a boolOrAuto to false.
type negation bool

func (*boolOrAuto) IsBool() bool { return true }

func (b *boolOrAuto) Decode(ctx *kong.DecodeContext) error {
	text := "true"
	if ctx.Scan.Peek().Type == kong.FlagValueToken {
		text = ctx.Scan.Pop().String()
	}
	// Every other switch takes these two from kong.
	*b = boolOrAuto(cmp.Or(map[string]string{"1": "true", "0": "false"}[text], text))
	return nil
}

// values gives what was typed, by option.
func values(parsed reflect.Value) config.Values {
	typed := config.Values{}
	for field, value := range parsed.Fields() {
		option := field.Tag.Get("option")
		switch value := value.Interface().(type) {
		case string:
			typed[option] = value
		case boolOrAuto:
			typed[option] = string(value)
		case negation:
			if value {
				typed[option] = "false"
			}
		case []string:
			typed[option] = strings.Trim(typed[option]+"\n"+strings.Join(value, "\n"), "\n")
		case *bool:
			if value != nil {
				typed[option] = fmt.Sprint(*value)
			}
		}
	}
	return typed
}
