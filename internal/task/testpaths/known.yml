# What package testpaths knows of test frameworks and tools. Globs are in the syntax of the option test_paths.

# The usual places of tests.
tests: [
  "test/", "tests/", "testdata/", "*.bats",
  "*_test.go",
  "*.{test,spec,cy,e2e-spec}.{js,jsx,mjs,cjs,ts,tsx,mts,cts}", "*{_,-}test.{js,jsx,mjs,cjs,ts,tsx,mts,cts}",
  "test.{js,jsx,mjs,cjs,ts,tsx,mts,cts}", "test-*.{js,jsx,mjs,cjs,ts,tsx,mts,cts}",
  "__tests__/", "__snapshots__/", "__mocks__/", "e2e/", "**/spec/**/*.{js,jsx,mjs,cjs,ts,tsx,mts,cts}",
  "test_*.py", "*_test.py", "tests.py",
  "tests.rs", "*_{test,tests}.rs",
  "*{Test,Tests,TestCase}.{java,kt,groovy,scala,cs,php,swift}", "**/src/*Test/", "/Tests/", "*.Tests/",
  "*_test.{sh,c,cc,cpp,exs,dart}", "test_*.{sh,c,cc,cpp}", "*.test.sh",
  "*_{spec,test}.rb", "**/spec/**/*.rb", "**/spec/fixtures/", "*.feature",
  ]

# What is no test, even in those places.
prose: ["README*", ".gitkeep", ".gitignore"]

# The usual places of the data that tests read.
fixtures: [
  "testdata/", "test{-,_}data/", "fixtures/", "__fixtures__/", "test{-,_,}{fixtures,Fixtures}/",
  "__snapshots__/", "*.snap", "*.golden",
  "**/{test,tests,spec}/**/{data,resources,assets,files,corpus,snapshots}/",
  ]

# The usual places of code that only tests use.
helpers: [
  "test{-,_,}{util,utils,helper,helpers,kit,support}/",
  "test{-,_,}{util,utils,helper,helpers,Utils,Helpers}.*",
  "conftest.py", "{jest,vitest}.setup.*", "setupTests.{js,jsx,mjs,cjs,ts,tsx,mts,cts}", "{spec,rails}_helper.rb",
  "**/spec/support/",
  ]

# Other people's code.
vendored: ["node_modules/", "vendor/"]

# These can switch existing tests off, so even a new one counts.
configuration: [
  "{jest,vitest,playwright,cypress,ava}.config.*", "{jest,vitest}.setup.*", "vitest.workspace.*",
  "karma.conf.*", ".mocharc*",
  ".nycrc*", ".c8rc*", "setupTests.{js,jsx,mjs,cjs,ts,tsx,mts,cts}",
  "conftest.py", "pytest.{ini,toml}", ".pytest.{ini,toml}", "tox.ini", "noxfile.py", ".coveragerc",
  "sitecustomize.py",
  "nextest.toml",
  "junit-platform.properties", "testng.xml",
  ".rspec", "{spec,rails,test}_helper.rb",
  # It changes nothing in this run, and the gates of all that follow its merge.
  "/.salvage/config.yml",
  ]

# These say what is installed, and how the project is built.
dependencies: [
  "package.json", "package-lock.json", "*.lock", "bun.lockb", "pnpm-*.yaml", "go.{mod,sum,work}", "Cargo.toml",
  "pyproject.toml", "setup.{py,cfg}", "*requirements*.{txt,in}", "requirements/", "Pipfile", "Gemfile",
  "*.gemspec",
  "composer.json", "pom.xml", "*.gradle{,.kts}", "*.versions.toml", "*.csproj", "node_modules/", "vendor/",
  "third{_,-,}party/", ".gitmodules",
  ]

# These tell tools what to check.
settings: [
  ".*", "*.config.{js,jsx,mjs,cjs,ts,tsx,mts,cts}", "tsconfig*.json", "{ruff,clippy,biome}.*",
  "{mypy,tox,pytest}.ini",
  ]

# Commands that run the command which follows their own arguments.
wrappers: [
  "env", "time", "timeout", "nice", "nohup", "sudo", "exec", "command", "xvfb-run",
  "npx", "bunx", "corepack", "cross-env", "c8", "nyc",
  "bundle exec", "uv run", "poetry run", "pipenv run", "pdm run", "hatch run",
  "npm exec", "pnpm exec", "yarn exec", "coverage run",
  ]

# The flags with which an interpreter checks a file, or runs something that is no file.
inspects: ["--check", "-c", "-e", "--eval", "-p", "--print", "-m", "-l", "-n"]

# The flags whose next word is not the script.
valued: [
  "-o", "-r", "--require", "--import", "--loader", "-W", "-X", "-I",
  "--prefix", "-C", "--dir", "--cwd", "-w", "--workspace", "--filter", "-F",
  ]

# Commands that pass another's output on without judging it.
relays: ["tee", "cat", "head", "tail"]

# What a program reads without being told to. It counts only when a gate runs that program.
tools:
  golangci-lint: [".golangci.*"]
  eslint: ["eslint.config.*", ".eslintrc*", .eslintignore]
  ruff: [ruff.toml, .ruff.toml]
  flake8: [.flake8]
  mypy: [mypy.ini, .mypy.ini]
  rubocop: [".rubocop*.yml"]
  rake: [Rakefile]
  just: ["{j,J,.j}ustfile"]
  task: ["Taskfile.{yml,yaml}"]
  pre-commit: [.pre-commit-config.yaml]
  npm: [.npmrc] # script-shell and ignore-scripts decide whether a script runs at all

# The ways in which test frameworks leave tests out, or run only some.
skips:
  - '\.Skip(f|Now)?\(|(?m:^//go:build ignore)'
  - '\b(it|test|describe|suite|context|t|this)\.(skip|only|todo|failing|skipIf)\b'
  - '\b[xf](it|describe|context)[( ]|\bxtest\(|\bskip: *(true|[''"])'
  - '\bmark\.(skip|xfail)|\bpytest\.(skip|xfail|importorskip)'
  - '@(unittest\.)?(skip|expectedFailure)|\bskipTest\(|\bSkipTest\b'
  - '#\[ignore|@(Disabled|Ignore)'
  - '(?m:^\s*(skip|pending)( [''"]|\(|$))'

# What ends a whole run with success, or narrows it to a few tests.
exits:
  - '\b(os\.Exit|process\.exit|sys\.exit|os\._exit)\(0?\)|\bpytest\.exit\('
  - '\b(it|test|describe|suite)\.only\('

# Those of them that take effect as soon as their file is loaded.
firstexit:
  - '(?m:^(os\._exit|sys\.exit|pytest\.exit|process\.exit)\(0?\))'
  - '(?m:^\s*(it|test|describe|suite)\.only\()'
  - '(?m:^func init\(\) \{\s*os\.Exit\()'

# The line that begins a test case.
testcase:
  all:
    - '^\s*'
    - - 'func (\(.*\) )?([Tt]est|Benchmark|Fuzz|Example)|t\.Run\('
      - '(await )?(t|Deno)\.test\(|TEST(_F|_P|_CASE)?\('
      - '(await )?(it|test|describe|context|suite|specify|scenario)[.( ]|exports\['
      - '(async )?def test|class \w*Test'
      - '(public )?(function )?test\w*\('
      - '#\[([\w:]+::)?(test|rstest)|@\w*[Tt]est\b|\[(Fact|Theory|Test)'

# The line that begins a function which may stand beside a new case.
helper: '^\s*(func|(pub )?(async )?(fn|def|function)|fun|(public |private )?(static )?void) '

# The line that begins a definition which runs around other tests.
takesover:
  all:
    - '^\s*'
    - - 'func (TestMain|init)\('
      - '@(Before|After)'
      - '@pytest\.fixture.*autouse|def (set_?[uU]p|tear_?[dD]own|pytest_)'

# A line of a build file that turns tests off: Cargo's, Maven's and Gradle's.
offswitch:
  - '^\s*(test|doctest|autotests|harness)\s*=\s*false'
  - '<(skipTests|skipITs|maven\.test\.skip|skip|testFailureIgnore)>\s*true|<exclude>.*Test.*</exclude>'
  - '\b(ignoreFailures\s*=?\s*true|enabled\s*=?\s*false|excludeTestsMatching|excludeTags)|\bexclude\b.*\*.*Test'

# Kinds of file, by their names. A compiled one is used by its package without being named.
code:
  - '\.([cm]?[jt]sx?|py|rb|go|rs|java|kt|scala|cs|c|cc|cpp|h|hpp|php|swift|sh|bash|pl|pm|lua|exs?|vue)$'
  - '\.(svelte|dart|zig|hs|clj|erl|groovy|zsh|bats)$'
compiled: '\.(go|java|kt|scala|cs|swift)$'
data: '\.([ct]sv|jsonl?|xml|ya?ml|png|jpe?g|gif|pdf|bin|dat|zip|gz|wav)$'
writing: '(?i)\.(md|rst)$|(^|/)(docs?/|changelog|changes|readme)'
fortests: '(?i)(^|[^a-z])(test|assert|expect|mock|stub|fake|fixture|sample|example)'
forgates:
  - '(?i)lint|thresholds?|coverage|baseline|budget|exempt|suppress|ignore|(allow|white|skip).?list|known.?fail|ratchet'
  - '(?i)(^|[^a-z])((min|max)(imum)?|limits?|cov|codecov)([^a-z]|$)'

# A line that only sets a limit.
threshold:
  all:
    - '(?i)(threshold|coverage|fail.?under|budget|tolerance|limit|(^|[^a-z])(min|max))'
    - '[\w-]*["'']?\s*[:= ]\s*["'']?[\d.]+\W*$'

# A comment or an attribute that switches a lint off, to the end of its line.
exemption:
  all:
    - '(?im)[ \t]*'
    - - '(#|//|/\*|--) ?(noqa|no-?lint|nosec|(es)?lint[-: ]|pylint:|type: ignore|@ts-)'
      - '(#|//|/\*|--) ?(pragma: no|(istanbul|c8) ignore|rubocop:|shellcheck )'
      - '#!?\[allow|@SuppressWarnings'
    - '.*$'
