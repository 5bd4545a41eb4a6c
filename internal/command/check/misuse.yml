# What package managers, build tools and test runners say of a command that no change to the code under test can mend.
# Finding no tests is not among it: a task may add the first.
all:
  - '(?m:^)'
  - - 'npm (error|ERR!) Missing script'
    # pnpm
    - '\W*ERROR\W+Unknown options?:'
    - '\W*ERR_PNPM_NO_SCRIPT'
    # Yarn and Bun
    - 'error Command ".*" not found'
    - "Usage Error: Couldn't find a script"
    - 'error: Script not found'
    # Node
    - '\S*node: bad option:'
    # Cargo and pytest
    - '(.*: )?error: (unexpected argument|unrecognized arguments|no such command|could not find .Cargo.toml)'
    - '\S+: No module named (pytest|tox)\b'
    - 'ERROR: file or directory not found'
    # Go
    - 'flag provided but not defined'
    - 'go: .*go.mod file not found'
    - 'pattern \S+ directory prefix'
    # Make, Maven, Gradle and Rake
    - "make: \\*\\*\\* No rule to make target '[^']*'\\."
    - '\[ERROR\] (Unknown lifecycle phase|.*no POM in this directory)'
    - "Task '.*' not found in"
    - "Don't know how to build task"
  - '.*'
