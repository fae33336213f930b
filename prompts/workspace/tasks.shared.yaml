# yaml-language-server: $schema=.bloom/tasks.schema.json
# An example to replace. It changes no file, so it pushes no branch.
# Tasks that do change files land on the branch bloom/plan/default, which is pushed to the remote.
defaults:
  land: squash # one commit for each task; merge and rebase keep the agent's own commits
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
