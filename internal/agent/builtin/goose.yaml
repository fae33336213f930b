# Written from Goose's documentation and never run. Its events are not
# documented, so it is read as plain text.
description: Goose (untested)
install: see https://block.github.io/goose
command:
  - goose
  - run
  - [--model, "{{model}}"]
  - [--name, "{{new_session}}"]
  - [--resume, --name, "{{session}}"]
  - "{{extra_args}}"
  - [--instructions, "-"]
env:
  GOOSE_MODE: auto
permissions:
  allows: Any command and the network, without asking.
guard:
  write: ["${XDG_DATA_HOME:-~/.local/share}/goose", "${XDG_STATE_HOME:-~/.local/state}/goose", "${XDG_CONFIG_HOME:-~/.config}/goose"]
  settings: ["${XDG_CONFIG_HOME:-~/.config}/goose/config.yaml"]
interactive: [goose, run, --interactive, [--model, "{{model}}"], [--resume, --name, "{{session}}"], ["--text={{prompt}}"]]
capabilities: [supportsFileRead, supportsFileWrite, supportsBash, supportsGit, supportsHumanQuestions, supportsAppendSystemPrompt]
# It prints a provider's error as if the model had said it, and exits 0.
stdout:
  - {match: '^Ran into this error: (.*)', means: error}
  - {match: '^Network error: .*', means: outage}
stderr:
  - {match: '(?i)no session found|session not found', means: session_lost}
