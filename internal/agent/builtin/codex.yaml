description: OpenAI Codex
install: npm install -g @openai/codex
key_variable: CODEX_API_KEY
command:
  - codex
  - exec
  # Without -C a resumed conversation goes back to the directory it began in.
  - [--json, -C, "{{dir}}"]
  - "{{permissions}}"
  - [--model, "{{model}}"]
  - [-c, "mcp_servers.bloom.command={{mcp_command}}", -c, "mcp_servers.bloom.args={{mcp_args}}",
     -c, "mcp_servers.bloom.env_vars={{mcp_env_names}}"]
  - "{{extra_args}}"
  - [resume, "{{session}}"]
  - "-"
permissions:
  allows: Any command and the network, without asking.
  args: [--dangerously-bypass-approvals-and-sandbox]
strict:
  allows: Commands in Codex's sandbox, with no network. It writes only to its worktree, the repository's git directory and the temporary directory.
  own_sandbox: true
  args: [--sandbox, workspace-write, [--add-dir, "{{git_dir}}"], [-c, 'mcp_servers.bloom.default_tools_approval_mode="approve"{{if_mcp}}']]
guard:
  write: ["${CODEX_HOME:-~/.codex}"]
  settings: ["${CODEX_HOME:-~/.codex}/config.toml", "${CODEX_HOME:-~/.codex}/hooks.json", "${CODEX_HOME:-~/.codex}/AGENTS.md"]
sandbox:
  models:
    - keys: [CODEX_API_KEY]
      url: https://api.openai.com/v1
      url_variable: OPENAI_BASE_URL
      args: [-c, 'openai_base_url="{{url}}"']
  providers:
    - {each: model_providers, url: base_url, key: experimental_bearer_token, key_variable: env_key, chosen: model_provider}
  moved_by: {.codex: CODEX_HOME}
  env_from:
    - {in: {file: .codex/.env}, overrides: true}
    - {in: {file: .codex/config.toml, path: openai_base_url}, variable: OPENAI_BASE_URL, overrides: true}
  refuses:
    - in: {file: .codex/config.toml, path: cli_auth_credentials_store}
      is: [keyring, auto]
      no_credential: true
      reason: its login is in the system's keyring; set CODEX_API_KEY, or set cli_auth_credentials_store to "file" and sign in again
    - {in: {file: .codex/config.toml, path: model_provider}, is: [amazon-bedrock], reason: "Bedrock needs your AWS credentials; choose another provider, or turn the sandbox off"}
  unneeded_hosts: [github.com, api.github.com, chatgpt.com, "*.chatgpt.com"]
  files: [.codex/config.toml, .codex/AGENTS.md]
  login:
    files: [.codex/auth.json]
    hosts: [api.openai.com, auth.openai.com, chatgpt.com]
    renewal_hosts: [auth.openai.com]
interactive: [codex, [resume, "{{session}}"], [-C, "{{dir}}"], [--model, "{{model}}"], [--, "{{prompt}}"]]
# Given any other id, Codex starts a new conversation and does not say so.
session_pattern: ^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$
capabilities: [supportsFileRead, supportsFileWrite, supportsBash, supportsGit, supportsStreamingJson, supportsHumanQuestions,
  supportsWebSearch, supportsSystemPrompt, supportsSessionFork, supportsStructuredOutput]
events:
  - when: {type: thread.started}
    session: thread_id
  - when: {type: item.completed, item.type: agent_message}
    text: item.text
  - when: {type: item.started, item.type: command_execution}
    tool: '!"shell"'
    tool_input: item.command
  - when: {type: item.completed, item.type: command_execution}
    tool_output: item.aggregated_output
  - when: {type: item.completed, item.type: file_change}
    tool: '!"edit"'
    tool_input: item.changes.#.path
  - when: {type: item.started, item.type: mcp_tool_call}
    tool: item.tool
    tool_input: item.arguments
  # Neither kind of "error" ends the turn; only turn.failed does.
  - when: {type: item.completed, item.type: error}
    warning: item.message
  - when: {type: error}
    retrying: message
  - when: {type: turn.failed}
    error: error.message
  - when: {type: turn.completed}
    means: finished
    usage: {covers: session, tokens: [usage.input_tokens, usage.output_tokens]}
errors:
  - {match: To use Codex with your ChatGPT plan|Missing environment variable, means: unauthorized}
  - {match: ran out of room in the model.s context window, means: too_long}
stderr:
  - {match: no rollout found for thread id, means: session_lost}
