# The configuration that the workflows beside this folder assume.
agent: claude
tasks: .salvage/tasks/*.md
setup: npm ci
verify:
  - npm run lint
  - npm test
