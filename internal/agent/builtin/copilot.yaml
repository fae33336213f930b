description: GitHub Copilot CLI
install: npm install -g @github/copilot
key_variable: COPILOT_GITHUB_TOKEN
command:
  - copilot
  # Without -C a resumed conversation goes back to the directory it began in.
  - [--output-format, json, --no-ask-user, -C, "{{dir}}"]
  - "{{permissions}}"
  - [--model, "{{model}}"]
  # Copilot names its session only in its last event, too late after a crash.
  - [--session-id, "{{new_session}}"]
  - ["--resume={{session}}"]
  - [--usage-output-file, "{{usage_file}}"]
  - [--additional-mcp-config, "@{{mcp_file}}"]
  - "{{extra_args}}"
permissions:
  allows: Any command and the network, without asking.
  args: [--allow-all]
strict:
  allows: Any command, but Copilot denies one that names a URL, or a path outside its worktree, the repository's git directory and the temporary directory.
  args: [--allow-all-tools, [--add-dir, "{{git_dir}}"]]
guard:
  write: ["${COPILOT_HOME:-~/.copilot}"]
  settings: ["${COPILOT_HOME:-~/.copilot}/settings.json", "${COPILOT_HOME:-~/.copilot}/mcp-config.json"]
sandbox:
  models:
    - keys: [COPILOT_PROVIDER_API_KEY, COPILOT_PROVIDER_BEARER_TOKEN]
      url_variable: COPILOT_PROVIDER_BASE_URL
  env: ["COPILOT_PROVIDER_*", COPILOT_MODEL, COPILOT_OFFLINE, COPILOT_AUTO_UPDATE]
  moved_by: {.copilot: COPILOT_HOME}
  refuses:
    - {no_credential: true, reason: "it has no login that can be copied, as one in the system's keyring or gh's cannot; set COPILOT_GITHUB_TOKEN"}
  login:
    env: [COPILOT_GITHUB_TOKEN]
    files: [.copilot/config.json]
    hosts: ["*.githubcopilot.com", api.github.com, github.com]
interactive: [copilot, [-C, "{{dir}}"], [--model, "{{model}}"], ["--resume={{session}}"], ["--interactive={{prompt}}"]]
capabilities: [supportsFileRead, supportsFileWrite, supportsBash, supportsGit, supportsStreamingJson, supportsHumanQuestions,
  supportsWebSearch, supportsWebFetch]
events:
  - when: {type: assistant.message}
    text: data.content
  - when: {type: tool.execution_start}
    tool: data.toolName
    tool_input: data.arguments
  - when: {type: tool.execution_complete}
    tool_output: data.result.content
    warning: data.error.message
  - when: {type: model.call_failure}
    retrying: data.errorMessage
    status: data.statusCode
  - when: {type: session.error}
    error: data.message
    status: data.statusCode
  # After SIGTERM Copilot reports exit code 0.
  - when: {type: abort}
    error: '!"Copilot was interrupted"'
  - when: {type: result, exitCode: "0"}
    means: finished
usage_file:
  covers: session
  tokens: ["modelMetrics.@values.#.usage.inputTokens", "modelMetrics.@values.#.usage.outputTokens"]
stderr:
  - {match: "No session, task, or name matched", means: session_lost}
  - {match: No authentication information found, means: unauthorized}
