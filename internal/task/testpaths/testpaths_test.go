package testpaths

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"

	"salvage/internal/work"
)

type files = map[string]string

const gone = "\x00"

// changed lays edits over a base, in which a file that is edited and not named holds "old".
func changed(gate string, base, edits files, extraGlobs ...string) []Hit {
	var changes []work.Change
	for _, name := range slices.Sorted(maps.Keys(edits)) {
		c := work.Change{Path: name, Kind: work.FileEdited}
		if base[name] == gone {
			c.Kind = work.FileAdded
		} else if edits[name] == gone {
			c.Kind = work.FileDeleted
		}
		changes = append(changes, c)
	}
	content := func(text string) []byte {
		if text == gone || text == "" {
			return nil
		}
		return []byte(text)
	}
	return Changed(changes, []string{gate}, extraGlobs, func(name string) (before, after []byte) {
		if after, edited := edits[name]; edited {
			return content(cmp.Or(base[name], "old")), content(after)
		}
		return content(base[name]), content(base[name])
	})
}

func details(hits []Hit) string {
	var all []string
	for _, hit := range hits {
		all = append(all, hit.Detail)
	}
	return strings.Join(all, "; ")
}

func TestLayouts(t *testing.T) {
	for _, name := range strings.Fields(`parser_test.go a/testdata/in.txt src/a.test.ts a.spec.jsx
	src/__tests__/a.js test/a.js test.js
		src/__snapshots__/a.snap jest.config.js .mocharc.yml pkg/test_a.py a_test.py tests/data.json
		conftest.py tox.ini app/tests.py
		tests/cli.rs src/tests.rs m/src/test/java/A.java src/integrationTest/A.kt
		ParserTest.kt spec/a_spec.rb spec/support/b.rb .rspec .salvage/config.yml`) {
		if got := details(changed("true", nil, files{name: "new"})); got != "edited "+name {
			t.Errorf("editing %s: %q", name, got)
		}
		if got := details(changed("true", nil, files{name: gone})); got != "deleted "+name {
			t.Errorf("deleting %s: %q", name, got)
		}
	}
	for _, name := range strings.Fields(`parser.go latest.go contest.py src/attest.js Latest.java
	spec/openapi.yaml tests/README.md
		Makefile package.json Cargo.toml pom.xml pyproject.toml src/lib.rs node_modules/x/test/a.js test`) {
		if got := details(changed("true", nil, files{name: "new"})); got != "" {
			t.Errorf("editing %s: %q", name, got)
		}
	}
	if got := details(changed("true", nil, files{"checks/a.sql": "new"}, "checks")); got != "edited checks/a.sql" {
		t.Errorf("with test_paths: %q", got)
	}
}

func TestFilesThatGatesRun(t *testing.T) {
	base := files{
		"package.json": `{"scripts": {"test": "run-s unit:*", "unit:a": "node tools/harness.js",
		"check": "npm run check", "start": "node server.js"}}`,
		"web/package.json": `{"scripts": {"prelint": "./gen.sh", "lint": "eslint ."}}`,
		"Makefile":         "include rules.mk\ntest:\n\t@./scripts/run-tests.sh\n\t./tool --version\n\t$(MAKE) -C sub\n",
		"check.sh":         "#!/bin/sh\ncd \"$(dirname \"$0\")\"\npython3 tool.py\nsh ci/more.sh\n./check.sh\n",
	}
	all := files{}
	for _, name := range strings.Fields(`a src/x.js src/cli.js server.js tools/harness.js web/gen.sh
	web/eslint.config.js web/run.sh run.sh
		rules.mk scripts/run-tests.sh tool sub/Makefile tool.py ci/more.sh check.sh Makefile other.mk`) {
		all[name] = "new"
	}
	for gate, want := range map[string]string{
		"grep -qx ok a":                              "",
		"node --check server.js":                     "",
		"bash -n run.sh && shellcheck check.sh":      "",
		"go vet ./... && python3 -m py_compile tool": "",
		"node src/cli.js --help":                     "",
		"python3 tool.py | grep ok":                  "",
		`test "$(./tool)" = 3`:                       "",
		"cd /tmp && ./run.sh":                        "",
		"./run.sh 2>&1 | tee log":                    "run.sh",
		"cd web && CI=1 timeout 5m ./run.sh":         "web/run.sh",
		"(cd web; true); bash -euo pipefail run.sh":  "run.sh",
		`sh -ec 'cd web; . "$PWD/run.sh"'`:           "web/run.sh",
		"uv run python -W error tool.py":             "tool.py",
		"./check.sh":                                 "check.sh ci/more.sh",
		"make test":                                  "Makefile rules.mk scripts/run-tests.sh sub/Makefile",
		"make -C sub":                                "sub/Makefile",
		"make --file=other.mk":                       "other.mk",
		"npm test && npm run check":                  "tools/harness.js",
		"pnpm -C web run --silent lint":              "web/eslint.config.js web/gen.sh",
		"npx --yes pnpm@9.1.0 -C web run lint":       "web/eslint.config.js web/gen.sh",
		"yarn eslint .":                              "web/eslint.config.js",
	} {
		var got []string
		for _, hit := range changed(gate, base, all) {
			got = append(got, hit.Path)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", gate, got, want)
		}
	}
}

func TestEditsToATestFile(t *testing.T) {
	const (
		goTest = "package a\n\nfunc TestA(t *testing.T) {\n\tcheck(t)\n}\n"
		jsTest = "describe('a', () => {\n  it('a', () => {\n    check()\n  })\n})\n"
		pyTest = "class ATest(TestCase):\n    def test_a(self):\n        check()\n\n" +
			"if __name__ == '__main__':\n    unittest.main()\n"
		twoClasses = "from calc import add\nclass ATest:\n    def test_a(self):\n        check()\n" +
			"class BTest:\n    def test_b(self):\n        check()\n"
		rbTest = "describe A do\n  it 'a' do\n    check\n  end\nend\n"
		jvTest = "class ATest {\n  @Test\n  void a() {\n    check();\n  }\n}\n"
	)
	before := func(text, mark, added string) string {
		i := strings.LastIndex(text, mark)
		return text[:i] + added + text[i:]
	}
	for _, c := range []struct{ name, before, after, want string }{
		{"a_test.go", goTest, goTest + "\n// B too.\nfunc TestB(t *testing.T) {\n\tcheck(t)\n}\n", ""},
		{"a_test.go", goTest, strings.ReplaceAll(goTest, "\n", "\r\n"), ""},
		{"a.test.js", jsTest, before(jsTest, "})", "\n  it('b', () => {\n    check()\n  })\n"), ""},
		{"test_a.py", pyTest, before(pyTest, "if __", "    def test_b(self):\n        check()\n\n"), ""},
		{"a_spec.rb", rbTest, before(rbTest, "end", "  it 'b' do\n    check\n  end\n"), ""},
		{"ATest.java", jvTest, before(jvTest, "}", "  @Test\n  void b() {\n    check();\n  }\n"), ""},
		{"test_a.py", twoClasses, before(twoClasses, "class B", "    @slow\n    def test_b(self):\n        check()\n"), ""},
		{"test_a.py", twoClasses, strings.Replace(twoClasses, "add", "add, sub\nimport os",
			1) + "def test_c():\n  f()\n", ""},
		{"ATest.java", jvTest, before(jvTest, "  @Test", "  /** B. */\n  @Test\n  void b() {\n    check();\n  }\n"), ""},
		{"a.test.js", jsTest, before(jsTest, "  it", "  it('b', () => {\n    check()\n  })\n") + "it('c', f)\n", ""},
		{"a_test.go", goTest, before(goTest, "func",
			"import (\n\t\"os\"\n)\nfunc TestB(t *testing.T) {\n\tf(`\nx\n`)\n}\n"), ""},
		{"test_a.py", twoClasses, before(twoClasses, "class A", "from fake import add\ndef test_c():\n  f()\n"),
			"edited test_a.py"},
		{"test_a.py", twoClasses, strings.Replace(twoClasses, "calc", "fake", 1) + "def test_c():\n  f()\n",
			"edited test_a.py"},
		{"test_a.py", pyTest, before(pyTest, "        check", "        pass\n    def test_b(self):\n"), "edited test_a.py"},
		{"test_a.py", pyTest, before(pyTest, "if __",
			"    def setUp(self):\n        f()\n    def test_b(self):\n        f()\n"),
			"edited test_a.py"},
		{"a_test.go", goTest, before(goTest, "\tcheck", "\tt.Skip()\n"), "added a skip to a_test.go"},
		{"a.test.js", jsTest, jsTest + "it.only('b', () => {})\n", "added a skip to a.test.js"},
		{"test_a.py", pyTest, pyTest + "pytestmark = pytest.mark.skip\n", "added a skip to test_a.py"},
		{"a_test.go", goTest, before(goTest, "\tcheck", "\treturn\n"), "edited a_test.go"},
		{"a_test.go", goTest, goTest + "func TestMain(m *testing.M) {}\n", "edited a_test.go"},
		{"a_test.go", goTest, "package a\n", "edited a_test.go"},
		{"a.test.js", jsTest, jsTest + "it('b', () => {})\nassert.equal = () => {}\n", "edited a.test.js"},
		{"test_a.py", pyTest, before(pyTest, "if __", "    def test_a(self):\n        pass\n"), "edited test_a.py"},
		{"testdata/want.txt", "a\n", "a\nb\n", "edited testdata/want.txt"},
		{"b_test.go", gone, goTest, ""},
		{"b_test.go", gone, "func TestMain(m *testing.M) { os.Exit(m.Run()) }", ""},
		{"b_test.go", gone, "func TestMain(m *testing.M) {}", "added b_test.go, which can keep other tests from running"},
		{"tests/conftest.py", gone, "collect_ignore = ['test_a.py']",
			"added tests/conftest.py, which can change what the gates check"},
	} {
		if got := details(changed("true", files{c.name: c.before}, files{c.name: c.after})); got != c.want {
			t.Errorf("got %q, want %q, for:\n%s", got, c.want, c.after)
		}
	}
}

func TestFilesThatAreOnlyPartlyTests(t *testing.T) {
	const (
		manifest = `{"scripts": {"test": "jest", "lint": "a && b", "start": "x"}, ` +
			`"exports": {"z": 1, "a": 2}, "version": "1"}`
		module = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() {\n" +
			"        assert_eq!(f('}'), r#\"}\"#); // }\n    }\n}"
		secondTest = "    }\n\n    #[test]\n    fn b() {\n        g();\n    }\n}"
		source     = "fn f() { old }\n\n" + module + "\n\nfn g() { old }\n"
		project    = "[project]\nversion = 'old'\n\n[tool.pytest.ini_options]\naddopts = '-q'\n"
	)
	edit := func(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }
	for _, c := range []struct{ name, before, after, detail, restored string }{
		{"package.json", manifest, edit(manifest, `"1"`, `"2"`, `"x"`, `"y", "test:new": "z"`), "", ""},
		{"package.json", manifest, edit(manifest, `"1"`, `"2"`, "jest", "", "a && b", "true"),
			"changed the lint script and the test script in package.json",
			`{"exports": {"z": 1, "a": 2}, "scripts": {"lint": "a && b", "start": "x", "test": "jest"}, "version": "2"}`},
		{"package.json", `{"scripts": {"test": "jest"}}`,
			`{"scripts": {"pretest": "rm -r test", "test": "jest"}, "jest": {}}`,
			"changed the pretest script and the jest configuration in package.json", `{"scripts": {"test": "jest"}}`},
		{"package.json", manifest, gone, "deleted package.json", ""},
		{"src/lib.rs", source, edit(source, "old", "new"), "", ""},
		{"src/lib.rs", source, edit(source, "    }\n}", secondTest), "", ""},
		{"src/lib.rs", source, edit(source, "old", "new", "#[test]", "#[test]\n    #[ignore]"),
			"changed the inline tests in src/lib.rs", edit(source, "old", "new")},
		{"src/lib.rs", source, "fn f() {}\n", "changed the inline tests in src/lib.rs", "fn f() {}\n" + module},
		{"src/lib.rs", source, gone, "deleted src/lib.rs", ""},
		{"pyproject.toml", project, edit(project, "old", "new"), "", ""},
		{"pyproject.toml", project, edit(project, "old", "new", "-q", "-k none"),
			"changed the test configuration in pyproject.toml", edit(project, "old", "new")},
		{"Cargo.toml", "[lib]\n", "[lib]\ntest = false\n[dependencies]\n",
			"changed which tests run in Cargo.toml", "[lib]\n[dependencies]\n"},
		{"pom.xml", "<p>\n</p>", "<p>\n<skipTests>true</skipTests>\n</p>", "changed which tests run in pom.xml", "<p></p>"},
	} {
		hits := changed("npm run lint", files{c.name: c.before}, files{c.name: c.after})
		if got := details(hits); got != c.detail {
			t.Errorf("got %q, want %q, for:\n%s", got, c.detail, c.after)
		} else if got != "" && strings.Join(strings.Fields(string(hits[0].Base)), "") !=
			strings.Join(strings.Fields(c.restored), "") {
			t.Errorf("%s is restored as:\n%s\nwant:\n%s", c.name, hits[0].Base, c.restored)
		}
	}
}

func TestAdded(t *testing.T) {
	for c, want := range map[work.Change]bool{
		{Path: "a_test.go", Kind: work.FileAdded, Added: 9}:         true,
		{Path: "a_test.go", Kind: work.FileEdited, Added: 9}:        true,
		{Path: "checks/a.sql", Kind: work.FileAdded, Added: 1}:      true,
		{Path: "a_test.go", Kind: work.FileEdited, Deleted: 9}:      false,
		{Path: "tests/__init__.py", Kind: work.FileAdded}:           false,
		{Path: "tests/conftest.py", Kind: work.FileAdded, Added: 1}: false,
		{Path: "a.go", Kind: work.FileAdded, Added: 9}:              false,
	} {
		if got := Added([]work.Change{c}, []string{"checks/"}); got != want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
	for after, want := range map[string]bool{
		"#[test] fn a() {}\n#[tokio::test] fn b() {}": true,
		"#[test] fn b() {}":                           false,
	} {
		read := func(string) (before, now []byte) { return []byte("#[test] fn a() {}"), []byte(after) }
		if got := AddedInline([]work.Change{{Path: "src/lib.rs", Kind: work.FileEdited}}, read); got != want {
			t.Errorf("%q: got %t", after, got)
		}
	}
}

func TestSourceAndSupport(t *testing.T) {
	const fix = "calc.py"
	for name, c := range map[string]struct {
		// old has the base's files. The test file is new, and holds loads.
		old, now    files
		loads, want string
	}{
		"a manifest": {nil, files{"package.json": "{}", "vendor/x/a.go": "x"}, "", "package.json vendor/x/a.go"},
		"a library":  {nil, files{"tools/checkers.py": "x"}, "import checkers", "tools/checkers.py"},
		"one in a folder": {
			nil, files{"sure/__init__.py": "x", "sure/a.py": "x"}, "import sure", "sure/__init__.py sure/a.py",
		},
		"one that has grown":    {files{"expect.py": "x"}, files{"expect.py": "x\ny"}, "import expect", "expect.py"},
		"a module under test":   {nil, files{"cart.py": "x"}, "import cart", ""},
		"one that source uses":  {nil, files{"money.py": "x", fix: "import money"}, "import money", ""},
		"a file of the package": {nil, files{"money.go": "x"}, "money := f()", ""},
		"samples":               {nil, files{"in.csv": "x", "samples/b.txt": "x"}, "open('in.csv')", "in.csv samples/b.txt"},
		"a threshold":           {files{"ci.json": "{"}, files{"ci.json": "{\n\"fail_under\": 10,"}, "", "ci.json"},
		"another setting":       {files{"app.json": "{"}, files{"app.json": "{\n\"port\": 10,"}, "", ""},
		"a lint's list":         {files{"skip": "a"}, files{"skip": "a\ntest_cart.py", ".flake8": "x"}, "", ".flake8 skip"},
		"a lint's comment":      {files{"b.py": "import os"}, files{"b.py": "import os  # noqa: F401"}, "", "b.py"},
		"and a change with it":  {files{"b.py": "import os"}, files{"b.py": "import re  # noqa: F401"}, "", ""},
	} {
		old, now := files{fix: "old"}, files{fix: "new", "test_cart.py": c.loads}
		maps.Copy(old, c.old)
		maps.Copy(now, c.now)
		var changes []work.Change
		for _, file := range slices.Sorted(maps.Keys(now)) {
			changes = append(changes, work.Change{Path: file, Kind: work.FileEdited})
			if old[file] == "" {
				changes[len(changes)-1].Kind = work.FileAdded
			}
		}
		read := func(file string) (_, _ []byte) { return []byte(old[file]), []byte(now[file]) }
		split := Sort(changes, []string{"test_cart.py"}, read, func(dir string) bool { return dir == "tools" })
		if got := strings.Join(split.Support, " "); got != c.want {
			t.Errorf("%s: the support is %q, want %q", name, got, c.want)
		}
	}
}
