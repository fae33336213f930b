description: OpenCode
install: npm install -g opencode-ai
command:
  - opencode
  - run
  # Without --title, OpenCode pays for a second request to think of one.
  - [--format, json, --title, Bloom, --dir, "{{dir}}"]
  # Its log is the only sign that it is retrying.
  - [--print-logs, --log-level, ERROR]
  - "{{permissions}}"
  - [--model, "{{model}}"]
  - [--session, "{{session}}"]
  - "{{extra_args}}"
env:
  OPENCODE_CONFIG: "{{mcp_file}}"
mcp_file: '{"mcp": {"bloom": {"type": "local", "command": {{mcp_argv}}, "environment": {{mcp_env}}}}}'
permissions:
  allows: Any command and the network, unless your OpenCode settings deny it.
  args: [--auto]
strict:
  allows: What your OpenCode settings allow without asking. By default that is any command that names no path outside its worktree.
guard:
  write: ["${XDG_DATA_HOME:-~/.local/share}/opencode", "${XDG_STATE_HOME:-~/.local/state}/opencode", "${XDG_CONFIG_HOME:-~/.config}/opencode"]
  settings: ["${XDG_CONFIG_HOME:-~/.config}/opencode/opencode.json", "${XDG_CONFIG_HOME:-~/.config}/opencode/AGENTS.md"]
sandbox:
  models:
    - {name: anthropic, keys: [ANTHROPIC_API_KEY], url: "https://api.anthropic.com/v1", url_variable: ANTHROPIC_BASE_URL}
    - {name: openai, keys: [OPENAI_API_KEY], url: "https://api.openai.com/v1", url_variable: OPENAI_BASE_URL}
  providers:
    - {each: provider, key: options.apiKey, url: options.baseURL, chosen: model}
  moved_by: {.config: XDG_CONFIG_HOME, .local/share: XDG_DATA_HOME}
  hosts: [models.opencode.ai]
  env: [OPENCODE_CONFIG_CONTENT, "OPENCODE_DISABLE_*"]
  files: [.config/opencode/opencode.json, .config/opencode/opencode.jsonc, .config/opencode/AGENTS.md]
  login:
    files: [.local/share/opencode/auth.json]
    hosts: [opencode.ai]
    hosts_for:
      anthropic: [api.anthropic.com]
      openai: [api.openai.com, auth.openai.com, chatgpt.com]
      github-copilot: ["*.githubcopilot.com", api.github.com]
      google: [generativelanguage.googleapis.com]
      openrouter: [openrouter.ai]
    renewal_hosts: [auth.openai.com]
interactive: [opencode, [--model, "{{model}}"], [--session, "{{session}}"], ["--prompt={{prompt}}"]]
# Resumed from another directory, it works in the old one and then hangs.
session_tied_to_dir: true
capabilities: [supportsFileRead, supportsFileWrite, supportsBash, supportsGit, supportsStreamingJson, supportsHumanQuestions,
  supportsWebFetch, supportsLSP]
uncounted: the requests of its subagents
events:
  - session: sessionID
  - when: {type: text}
    text: part.text
  - when: {type: tool_use}
    tool: part.tool
    tool_input: part.state.input
    tool_output: part.state.output
    warning: part.state.error
  - when: {type: step_finish}
    usage:
      covers: request
      usd: part.cost
      tokens: [part.tokens.input, part.tokens.output, part.tokens.reasoning, part.tokens.cache.read, part.tokens.cache.write]
  - when: {type: step_finish, part.reason: stop}
    means: finished
  - when: {type: error}
    error: "[error.data.message,error.name]|0"
    status: error.data.statusCode
stderr:
  - {match: Session not found, means: session_lost}
  - {match: 'message="stream error".* error\.error="(.*)"', means: retrying}
