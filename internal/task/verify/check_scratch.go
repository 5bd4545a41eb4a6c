package verify

import (
	"context"
	"path"
	"slices"
	"strings"

	"salvage/internal/task/testpaths"
	"salvage/internal/text/glob"
)

const scriptTypes = ".{py,sh,js,mjs,cjs,ts,rb,php,pl}"

// scratchNames are what agents call the scripts, logs and notes that they write for themselves. They are in lower case.
// Most count only at the root, since a folder of the project's may well have a debug_view.py.
var scratchNames = []string{
	"{reproduce,reproduction,repro,scratch}{,[-_0-9]*}" + scriptTypes, "nohup.out",
	"/{reproduce,reproduction,repro}*.{go,java,rs,c,cpp}", "/debug.{py,sh}", "/*.{patch,diff}",
	"/{reproduce,repro,scratch,tmp,temp}/", "/{scratch,tmp,temp}.*", "/*.{log,tmp}", "/{,test_}{out,output}.txt",
	"/{debug,tmp,temp,try,verify,check,demo,quick,simple,final,manual}[-_]*" + scriptTypes,
	"/test[-_]*{fix,bug,issue,edge,repro,debug,manual,final,quick,simple,comprehensive}*" + scriptTypes,
	"/{notes,scratchpad,plan,progress,summary,solution,analysis,findings,changes_made}.{md,txt}",
	"/*[-_]{summary,notes,plan,analysis,report}.{md,txt}",
}

// scratchFiles returns those of some new files that have such a name, unless the task or the rest of the work names
// them.
func (d *diff) scratchFiles(ctx context.Context, added []string, taskText string) ([]string, error) {
	scratch := slices.DeleteFunc(slices.Clone(added), func(name string) bool {
		return !glob.Match(scratchNames, strings.ToLower(name)) || testpaths.IsFixture(name) ||
			strings.Contains(taskText, path.Base(name))
	})
	if len(scratch) == 0 {
		return nil, nil
	}
	changed, err := d.entries()
	var others []string
	for name := range changed.after {
		if !slices.Contains(scratch, name) {
			others = append(others, name)
		}
	}
	const mostSearched = 1000 // each is an argument of git's
	if err != nil || len(others) == 0 || len(others) > mostSearched {
		return scratch, err
	}
	rest, err := d.objects.AddedLines(ctx, d.base, d.commit, others...)
	return slices.DeleteFunc(scratch, func(name string) bool {
		base := path.Base(name)
		// An import has no extension, but a plain word such as "notes" is no mention of a file.
		module := strings.TrimSuffix(base, path.Ext(base))
		return strings.Contains(rest, base) || strings.ContainsAny(module, "-_") && strings.Contains(rest, module)
	}), err
}
