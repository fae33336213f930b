description: Claude Code
install: npm install -g @anthropic-ai/claude-code
key_variable: ANTHROPIC_API_KEY
command:
  - claude
  - -p
  - [--output-format, stream-json, --verbose]
  - "{{permissions}}"
  - [--model, "{{model}}"]
  - [--resume, "{{session}}"]
  - [--max-budget-usd, "{{max_usd}}"]
  - [--mcp-config, "{{mcp_file}}"]
  - "{{extra_args}}"
# Without alwaysLoad the model would have to search for Bloom's tools.
mcp_file: '{"mcpServers": {"bloom": {"command": {{mcp_command}}, "args": {{mcp_args}}, "env": {{mcp_env}}, "alwaysLoad": true}}}'
permissions:
  allows: Any command and the network, without asking.
  args: [--dangerously-skip-permissions]
  refuses_root: true
strict:
  allows: Edits in its worktree, git, bloom, and what your Claude settings allow. Other commands are denied.
  args: [--permission-mode, acceptEdits, --allowedTools, "Bash(git:*)", "Bash(bloom:*)", "Bash({{bloom}}:*)", mcp__bloom]
# On SIGTERM it leaves without saying what the turn has cost.
stop_with_sigint: true
guard:
  # It renews its login only if the whole folder is writable. On macOS the login is in the keychain.
  write: ["${CLAUDE_CONFIG_DIR:-~/.claude}", ~/Library/Keychains]
  settings: ["${CLAUDE_CONFIG_DIR:-~/.claude}/settings.json", "${CLAUDE_CONFIG_DIR:-~/.claude}/CLAUDE.md"]
sandbox:
  models:
    - keys: [ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN, CLAUDE_CODE_OAUTH_TOKEN]
      url: https://api.anthropic.com
      url_variable: ANTHROPIC_BASE_URL
      key_command: {in: {file: .claude/settings.json, path: apiKeyHelper}, keys: [ANTHROPIC_API_KEY, ANTHROPIC_AUTH_TOKEN]}
      # WebFetch would first ask api.anthropic.com about each host, past the address above.
      args: [--settings, '{"skipWebFetchPreflight": true}']
  moved_by: {.claude: CLAUDE_CONFIG_DIR}
  env_from:
    - {in: {file: .claude/settings.json, path: env}, overrides: true}
    - {in: {file: .claude/settings.json, path: model}, variable: ANTHROPIC_MODEL}
  refuses:
    - {variable: CLAUDE_CODE_USE_BEDROCK, reason: "Bedrock needs your AWS credentials; use a gateway with ANTHROPIC_BASE_URL, or turn the sandbox off"}
    - {variable: CLAUDE_CODE_USE_VERTEX, reason: "Vertex AI needs your Google Cloud credentials; use a gateway with ANTHROPIC_BASE_URL, or turn the sandbox off"}
    - {variable: CLAUDE_CODE_USE_FOUNDRY, reason: "Foundry needs your Azure credentials; use a gateway with ANTHROPIC_BASE_URL, or turn the sandbox off"}
  unneeded_hosts: ["*.anthropic.com", "*.claude.ai", "*.sentry.io", "*.datadoghq.com"]
  env: [ANTHROPIC_CUSTOM_HEADERS, ANTHROPIC_MODEL, "ANTHROPIC_*_MODEL", "CLAUDE_CODE_*", "DISABLE_*"]
  # Its settings stay outside, since they may hold keys, and hooks whose scripts are not there.
  files: [.claude/CLAUDE.md]
  login:
    files: [.claude/.credentials.json]
    hosts: [api.anthropic.com, claude.ai, platform.claude.com]
    renewal_hosts: [platform.claude.com]
interactive: [claude, [--model, "{{model}}"], [--resume, "{{session}}"], [--, "{{prompt}}"]]
capabilities: [supportsFileRead, supportsFileWrite, supportsBash, supportsGit, supportsStreamingJson, supportsHumanQuestions,
  supportsWebSearch, supportsWebFetch, supportsSystemPrompt, supportsAppendSystemPrompt]
events:
  - when: {type: system, subtype: init}
    session: session_id
  - when: {type: system, subtype: api_retry}
    retrying: error
    status: error_status
  # With no answer there is no status, and Claude calls the error "unknown".
  - when: {type: system, subtype: api_retry, error_status: ""}
    retrying: '!"the connection failed"'
  - when: {type: rate_limit_event, rate_limit_info.status: rejected}
    retry_at: rate_limit_info.resetsAt
  - when: {type: assistant, error: ""}
    text: message.content.#(type=="text")#.text
    tool: message.content.#(type=="tool_use").name
    tool_input: message.content.#(type=="tool_use").input
    usage:
      covers: request
      id: message.id
      tokens: [message.usage.input_tokens, message.usage.output_tokens,
        message.usage.cache_read_input_tokens, message.usage.cache_creation_input_tokens]
  # It reports a failed request as a message of the model's, with the kind of failure in `error`.
  - &account
    when: {type: assistant, error: authentication_failed}
    error: message.content.#(type=="text")#.text
    means: unauthorized
  - {<<: *account, when: {type: assistant, error: oauth_org_not_allowed}}
  - {<<: *account, when: {type: assistant, error: cloud_credential_error}}
  - {<<: *account, when: {type: assistant, error: billing_error}}
  - when: {type: user}
    tool_output: message.content.#(type=="tool_result").content
  # The result's `usage` is zero after a budget stop; `modelUsage` is always right.
  - when: {type: result}
    warning: permission_denials.#.tool_name
    warning_prefix: "permission denied: "
    usage:
      covers: session
      usd: total_cost_usd
      tokens: ["modelUsage.@values.#.inputTokens", "modelUsage.@values.#.outputTokens",
        "modelUsage.@values.#.cacheReadInputTokens", "modelUsage.@values.#.cacheCreationInputTokens"]
  # A failed API call has the subtype "success"; only is_error tells.
  - when: {type: result, is_error: "false"}
    means: finished
  - when: {type: result, is_error: "true"}
    error: "[result,errors,subtype]|@flatten|0"
    status: api_error_status
  - when: {type: result, subtype: error_max_budget_usd}
    means: over_budget
stderr:
  - {match: No conversation found with session ID, means: session_lost}
