package handoff

import (
	"archive/zip"
	"bytes"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"pgregory.net/rapid"

	"salvage/internal/github/artifact"
	"salvage/internal/machine/retry"
	"salvage/internal/testkit/hub"
	"salvage/internal/testkit/stored"
	"salvage/internal/text/render"
	"salvage/internal/work"
)

// The fixture is a parcel of format 1, and is never rewritten.
const fixture = "testdata/format-1/task-fix-0123abcd"

// TestMain fixes the seed, so that every run tries the same cases unless -rapid.seed says otherwise.
func TestMain(m *testing.M) {
	_, _ = flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "1000")
	os.Exit(m.Run())
}

func read(t testing.TB, path ...string) []byte {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAParcelOfFormat1OpensWhole(t *testing.T) {
	p, err := Open(os.DirFS(fixture), "here")
	must(t, err)
	stored.WantWhole(t, read(t, fixture, manifestName), p.Manifest)
	r := p.Report(work.Task{Name: "fix"}, work.RunLinks{}, "handoff")
	if r.Outcome != work.Completed || len(r.Evidence.Gates) != 1 || r.Delivery.Bundle != "fix.bundle" {
		t.Errorf("the report is %+v", r)
	}
}

func TestParseRefusesWhatSalvageNeverWrites(t *testing.T) {
	sound := string(read(t, fixture, manifestName))
	for _, c := range []struct{ old, forged, says string }{
		{`"format": 1`, `"format": 2, "serial": "later"`, "one release of Salvage in both jobs"},
		{`"format": 1`, `"format": 0`, "for format"},
		{`"slug": "fix"`, `"slug": "../../heads/main"`, "for slug"},
		{`"slug": "fix"`, `"slug": "a..b"`, "for slug"},
		{`"run": "`, `"run": "records/`, "for run"},
		{`"mode": "run"`, `"mode": "publish"`, "for mode"},
		{`"label": "1"`, `"label": "1.lock"`, "for label"},
		{`"work": "1"`, `"work": "2"`, "the label of a piece"},
		{`"sha256": "`, `"sha256": "../`, "for sha256"},
		{`"size": `, `"size": 99999999`, "over the limit"},
		{`"commit": "`, `"commit": "--all`, "for commit"},
		{`"artifact": "`, `"artifact": "](http://localhost)`, "for artifact"},
		{`"kind": "unknown"`, `"kind": "<b>"`, "for kind"},
		{`"outcome": "completed"`, `"outcome": "merged"`, "for outcome"},
		{`"ending": "finished"`, `"ending": "stalled"`, "calls work completed that is stalled"},
		{`"verdict": "green"`, `"verdict": "red"`, "for verdict"},
		{`"status": "passed"`, `"status": "timed-out"`, "has not passed its gates"},
		{`"gates": [`, `"gates": null, "x": [`, "has not passed its gates"},
		{`"task": {`, `"step": {}, "task": {`, "neither one task nor one step"},
		{`"task": {`, `"x": "` + strings.Repeat("x", maxManifest) + `", "task": {`, "over the limit"},
		{`"task": {`, `"x": ` + strings.Repeat("[", 100_000), "damaged"},
	} {
		forged := strings.Replace(sound, c.old, c.forged, 1)
		if _, err := Parse([]byte(forged)); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%.60s gives %v, want %q", c.forged, err, c.says)
		}
	}
}

// believe holds whatever the reader accepts to what its users count on.
func believe(t interface{ Errorf(string, ...any) }, manifest, bundle []byte) {
	files := fstest.MapFS{manifestName: {Data: manifest}}
	if m, _ := Parse(manifest); m.Task != nil && len(m.Task.Bundle.SHA256) == 64 {
		files[m.Task.Bundle.fileName()] = &fstest.MapFile{Data: bundle}
	}
	p, err := Open(files, "here")
	if err != nil || p.Task == nil || p.Task.Account == nil {
		return
	}
	for _, piece := range p.Task.Pieces {
		if name := p.Task.Slug + p.Run + piece.Label + piece.Commit; strings.ContainsAny(name, "/\\ \n~^:?*[@") {
			t.Errorf("a ref would hold %q", name)
		}
	}
	links := work.RunLinks{Run: "1-1", RepoURL: "http://localhost/o/r"}
	r := p.Report(work.Task{Name: p.Task.Slug}, links, "handoff")
	if r.Outcome.Delivered() && (!r.Verdict.Drafts() || r.Verdict == work.Green && len(r.Evidence.Failing()) > 0) {
		t.Errorf("work that is %s would get a draft", r.Verdict)
	}
	fenced := false
	draft := render.Description(r, links, "", strings.Clone)
	for line := range strings.Lines(draft + render.Summary([]work.Report{r}, links, "")) {
		fenced = fenced != strings.HasPrefix(line, "```")
		if !fenced && strings.Contains(strings.ReplaceAll(line, `\<`, ""), "<script") && !strings.Contains(line, "`") {
			t.Errorf("the folder has written markup: %s", line)
		}
	}
}

func FuzzOpen(f *testing.F) {
	bundles, _ := filepath.Glob(fixture + "/*.bundle")
	f.Add(read(f, fixture, manifestName), read(f, bundles[0]))
	f.Add([]byte(`{"format": 1, "run": "1-1", "writer": "a", "mode": "bot", "step": {"failure": "x"}}`), []byte{})
	f.Add([]byte(`{"format": 1, "run": "1", "writer": "a", "mode": "run", "task": {"slug": "a", "moved": true}}`),
		[]byte{})
	f.Fuzz(func(t *testing.T, manifest, bundle []byte) { believe(t, manifest, bundle) })
}

func TestNoValueInAManifestBreaksWhatReadsIt(t *testing.T) {
	bundles, _ := filepath.Glob(fixture + "/*.bundle")
	bundle, sound := read(t, bundles[0]), strings.Split(string(read(t, fixture, manifestName)), "\n")
	values := []string{`""`, `null`, `-1`, `1e308`, `true`, `"<script>"`, `"a/../b"`, `"red"`, `"skipped"`}
	rapid.Check(t, func(t *rapid.T) {
		lines := slices.Clone(sound)
		for range rapid.IntRange(1, 3).Draw(t, "edits") {
			i := rapid.IntRange(0, len(lines)-1).Draw(t, "line")
			if key, old, found := strings.Cut(lines[i], ": "); found && old != "{" && old != "[" {
				lines[i] = key + ": " + rapid.SampledFrom(values).Draw(t, "value") + old[len(strings.TrimSuffix(old, ",")):]
			}
		}
		believe(t, []byte(strings.Join(lines, "\n")), bundle)
	})
}

func newOutbox(t *testing.T, run, writer string, store artifact.Config) *Outbox {
	return &Outbox{
		Origin: Origin{Run: run, Writer: writer, Mode: Run}, Dir: t.TempDir(), Folder: Folder{Root: t.TempDir()},
		Courier: &Courier{Store: store},
	}
}

// put gives a task's parcel a bundle that holds a text.
func put(t *testing.T, o *Outbox, slug, text string) error {
	file := filepath.Join(t.TempDir(), "bundle")
	must(t, os.WriteFile(file, []byte(text), 0o644))
	return o.Put(t.Context(), Task{
		Slug: slug, Account: &Account{Facts: work.Facts{Outcome: work.Incomplete, Ending: work.Cancelled}},
		Pieces: []Piece{{Label: "1", Commit: strings.Repeat("a", 40)}},
	}, file)
}

// outline gives the text of each parcel's bundle, and each refusal.
func outline(t *testing.T, f *Found) string {
	t.Helper()
	in, out := f.Inbox(""), ""
	for _, slug := range in.Slugs() {
		for _, p := range in.Take(slug) {
			bundle, err := p.OpenBundle()
			must(t, err)
			var text bytes.Buffer
			_, _ = text.ReadFrom(bundle)
			out += fmt.Sprintf("%s=%s ", slug, &text)
		}
	}
	for _, r := range in.Refusals {
		out += fmt.Sprintf("%s: %v ", r.Slug, r.Why)
	}
	f.Close()
	return out
}

func TestAFolderGivesItsSoundParcelsAndNamesTheOthers(t *testing.T) {
	for name, c := range map[string]struct {
		tamper func(t *testing.T, folder, parcel string)
		want   string
	}{
		"as it is": {func(*testing.T, string, string) {}, "a=new b=b "},
		"with other files, and further down": {func(t *testing.T, folder, parcel string) {
			must(t, os.WriteFile(filepath.Join(folder, ".DS_Store"), nil, 0o644))
			must(t, os.MkdirAll(filepath.Join(folder, "x", "y"), 0o755))
			must(t, os.Rename(parcel, filepath.Join(folder, "x", "y", "renamed")))
		}, "a=new b=b "},
		"no manifest": {func(t *testing.T, _, parcel string) {
			must(t, os.Remove(filepath.Join(parcel, manifestName)))
		}, "b=b a: it lacks the file"},
		"a pipe": {func(t *testing.T, _, parcel string) {
			must(t, os.Remove(filepath.Join(parcel, manifestName)))
			must(t, syscall.Mkfifo(filepath.Join(parcel, manifestName), 0o644))
		}, "b=b a: its salvage-handoff.json is a link, or else no plain file"},
		"a link to a folder": {func(t *testing.T, _, parcel string) {
			outside := filepath.Join(t.TempDir(), "parcel")
			must(t, os.Rename(parcel, outside))
			must(t, os.Symlink(outside, parcel))
		}, "b=b a: it is a link"},
		"another job's too": {func(t *testing.T, folder, _ string) {
			other := newOutbox(t, "7-1", "22222222", artifact.Config{})
			other.Folder.Root = folder
			must(t, put(t, other, "a", "other"))
		}, "is for the same task"},
		"a later attempt's too": {func(t *testing.T, folder, _ string) {
			other := newOutbox(t, "7-10", "00000000", artifact.Config{})
			other.Folder.Root = folder
			must(t, put(t, other, "a", "later"))
		}, "a=new a=later b=b "},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOutbox(t, "7-1", "11111111", artifact.Config{})
			for _, task := range [][2]string{{"a", "old"}, {"b", "b"}, {"a", "new"}} {
				must(t, put(t, o, task[0], task[1]))
			}
			must(t, o.Close(t.Context()))
			parcel := filepath.Join(o.Folder.Root, "task-a-11111111")
			if files, _ := os.ReadDir(parcel); len(files) != 2 {
				t.Errorf("the parcel has the files %v", files)
			}
			c.tamper(t, o.Folder.Root, parcel)
			found, err := ReadFolder(o.Folder.Root, "")
			must(t, err)
			if got := outline(t, found); !strings.Contains(got, c.want) {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestNoLinkLeadsAFolderOutOfTheWorktree(t *testing.T) {
	o, outside := newOutbox(t, "7-1", "11111111", artifact.Config{}), t.TempDir()
	o.Folder.Path, o.Folder.InWorktree = "out", true
	must(t, os.Symlink(outside, filepath.Join(o.Folder.Root, "out")))
	must(t, put(t, o, "a", "work"))
	err := o.Close(t.Context())
	written, _ := os.ReadDir(outside)
	if kept, _ := os.ReadDir(o.Dir); err == nil || len(written) > 0 || len(kept) == 0 {
		t.Errorf("Close = %v, with %v written outside and %v kept", err, written, kept)
	}
}

func TestTheNewestWholeArtifactIsCollected(t *testing.T) {
	h := hub.New(t)
	store := artifact.Config{ResultsURL: h.URL, Token: hub.RuntimeToken(), Retry: retry.Policy{Tries: 1}}
	collect := func(folder string) string {
		found, err := ReadFolder(folder, "")
		must(t, err)
		must(t, found.AddArtifacts(t.Context(), store, t.TempDir()))
		return outline(t, found)
	}
	o, stale := newOutbox(t, "7-1", "11111111", store), t.TempDir()
	must(t, put(t, o, "a", "first"))
	must(t, os.CopyFS(stale, os.DirFS(o.Folder.Root)))
	must(t, put(t, o, "a", "second"))
	h.Once(hub.On("POST", "/CreateArtifact"), hub.Fault{Status: http.StatusForbidden})
	if err := put(t, o, "a", "third"); err == nil || len(h.Artifacts()) != 1 || collect(stale) != "a=second " {
		t.Errorf("after a failed upload (%v), the artifacts give %q", err, collect(stale))
	}
	must(t, o.Close(t.Context()))

	junk := filepath.Join(t.TempDir(), manifestName)
	must(t, os.WriteFile(junk, []byte("{"), 0o644))
	_, err := artifact.Upload(t.Context(), store, artifactPrefix+"task-a-11111111.99", junk)
	must(t, err)
	if got := collect(filepath.Join(stale, "none")); got != "a=third " {
		t.Errorf("beside a damaged one, the artifacts give %q", got)
	}
	h.Always(hub.On("POST", "/GetSignedArtifactURL"), hub.Fault{Status: http.StatusForbidden})
	if got := collect(stale); strings.Contains(got, "first") || !strings.Contains(got, RunAgain) {
		t.Errorf("with the newest out of reach, the artifacts give %q", got)
	}
}

func TestNoNameInAnArchiveIsTakenForAParcelsFile(t *testing.T) {
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	link := &zip.FileHeader{Name: manifestName}
	link.SetMode(os.ModeSymlink)
	entry, _ := archive.CreateHeader(link)
	_, _ = entry.Write(read(t, fixture, manifestName))
	must(t, archive.Close())
	file := filepath.Join(t.TempDir(), "parcel.zip")
	must(t, os.WriteFile(file, content.Bytes(), 0o644))
	var f Found
	defer f.Close()
	if _, err := f.openZip(file, "here"); err == nil || !strings.Contains(err.Error(), "is a link") {
		t.Errorf("openZip = %v", err)
	}
}

func TestBackupsLastAsLongAsTheJobWithinItsArtifacts(t *testing.T) {
	for _, interval := range []time.Duration{time.Second, 30 * time.Second, 5 * time.Minute} {
		start := time.Now()
		c := &Courier{Deadline: start.Add(330 * time.Minute), last: start}
		longest := time.Duration(0)
		for now := start; now.Before(c.Deadline); now = now.Add(interval) {
			longest = max(longest, now.Sub(c.last))
			if c.MayBackUp(now) {
				c.uploads, c.last = c.uploads+1, now
			}
		}
		if c.uploads > backupUploads || longest > max(interval, 2*time.Minute) {
			t.Errorf("every %s: %d uploads, up to %s apart", interval, c.uploads, longest)
		}
	}
}
