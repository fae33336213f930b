# yaml-language-server: $schema=.bloom/tasks.schema.json
# An example to replace. It changes no file, so it pushes no branch.
# Tasks that do change files become pull requests to the default branch.
defaults:
  open_pr: true
  stack: true # a task starts once the pull requests that it depends on are open
tasks:
  - id: hello
    title: Check that Bloom works here
    agent: shell # runs the instructions with sh; leave this out to use your coding agent
    instructions: echo "Hello from Bloom"

  # - id: readme
  #   title: Describe how to run the tests
  #   depends_on: [hello]
  #   instructions: Add a section to README.md on how to run this project's tests.
  #   scope: [README.md]
  #   verify: ["grep -qi test README.md"] # must pass before the work lands
