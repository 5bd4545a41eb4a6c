# What `salvage init` knows of other tools' files. Globs are in the syntax of the option test_paths.

# The folders of other people's code.
notown: ["node_modules/", "vendor/", "third{_,-,}party/"]

# The folders in which a manifest is no part of the product, or is built only through another.
asides: [
  "example{,s}/", "sample{,s}/", "demo{,s}/", "template{,s}/", "fuzz/", "bench{,mark,marks}/", ".*/",
  "android/", "buildSrc/", "build-logic/",
  ]

# The manifests of the ecosystems for which there is no entry.
othermanifests: [
  "composer.json", "mix.exs", "*.{sln,csproj,cabal}", "CMakeLists.txt", "meson.build", "Package.swift",
  "pubspec.yaml", "build.{sbt,zig}", "deno.json{,c}", "MODULE.bazel", "Pipfile",
  ]

# A test file's own name. Others in a folder of tests are mostly helpers.
testname:
  - '(?i:(^|/)test[^/]*|[._-](tests?|spec)\.\w+)$'
  - 'Tests?\.\w+$'
  - '(__tests__|tests?)/[^/]*[^_]\.\w+$'

# The tools that work a version out from git's tags.
versionfromtags: [
  "setuptools[_-]scm", hatch-vcs, versioneer, versioningit, dunamai, dynamic-versioning, 'source *= *"scm"', '\bpbr\b',
  git describe, axion-release, "nebula[.-]release", "(?i:git-?version)", jgitver, vergen,
  ]

# The folders that a Cargo workspace leaves out.
cargoexcludes: '(?s)\[workspace\].*?\nexclude *= *\[(.*?)\]'

# The version of Java that a build names.
javaversion: '(?:(?:release|source|java\.version)>|(?:JavaLanguageVersion\.of|jvmToolchain)\(|JavaVersion\.VERSION_)\s*(\d+)'

# A script that runs the one of its name in every package of a workspace.
ineachpackage: '\b(turbo|lerna|run-many|workspaces)\b|pnpm.* (-r|--recursive)\b| -ws\b'

# A package manager, its version and that version's first number.
pinnedmanager: '^(pnpm|yarn|npm|bun)@((\d+)[\w.-]*)'

# The format of pnpm's lock file.
pnpmlock: 'lockfileVersion: *[''"]?(\d+)'

# The major version in .nvmrc.
nodeversion: '(?m)^[ \t]*v?(\d+)'

# One range of versions under `engines`.
noderange: '^(>=?|[\^~=]?) *v?(\d+)[^<]*(?:<=? *(\d+))?'

# A script that is only Node's test runner, and so passes any further flag to it.
noderunner: '^node( [^&|;]*)? --test( [^&|;]*)?$'

# The same for Vitest.
vitest: '^vitest( [^&|;<>#]*)?$'

# A pyproject.toml that pip can install.
installable: '(?m)^\[(project|build-system)\]'

# A line of a requirements file that is no comment.
requirement: '(?m)^[ \t]*[^#\s]'

# The minor version in .python-version.
pythonversion: '(?m)^[ \t]*3\.(\d+)'

# The versions of Python that a project supports.
pythonrange: '(?m)^requires-python *= *["'']([^"'']*)'

# One bound among those.
pythonbound: '(>=|<=|==|~=|>|<) *3\.(\d+)(\.\d+)?'

# What unittest would pass over without a word.
onlyforpytest: '(?m)pytest|^(async )?def test|^class Test\w*:'

# A section of tox's settings.
toxsettings: '(?m)^\[(testenv|tool\.tox|tox:tox)[].]'

# The extra that holds a project's test dependencies.
testextra: '(?ms)^\[project\.optional-dependencies\].*?^(tests?|testing|dev) *= *\['
