# What compilers and loaders print about code that they cannot use.

# Go
- '(?m)^FAIL\s.*\[(build|setup) failed\]$'
- '^(vet: )?\S+\.go:\d+:\d+: (undefined: |syntax error)'
# Rust
- '^error\[E\d+\]'
- '^error: could not compile '
# TypeScript
- '\berror TS\d+: '
# Java
- '\.java:\d+: error: '
- '^\[ERROR\] COMPILATION ERROR'
# C and C++
- '^\S+\.(c|cc|cpp|h|hpp):\d+:\d+: (fatal )?error: '
- ': undefined reference to '
# JavaScript
- "Cannot find (module|package) '"
- 'does not provide an export named'
- "SyntaxError: Named export '"
- 'Test suite failed to run'
- 'Failed to (resolve import|load url) '
# Python
- '^_+ ERROR collecting '
- '^ImportError while (importing test module|loading conftest)'
- '^(ImportError|ModuleNotFoundError): '
