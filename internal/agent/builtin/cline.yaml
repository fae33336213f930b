description: Cline
install: npm install -g cline
command:
  - cline
  - --json
  - "{{permissions}}"
  - [--model, "{{model}}"]
  - "{{extra_args}}"
  # Cline takes standard input only as an addition to a prompt argument.
  - Follow the instructions below.
env:
  CLINE_MCP_SETTINGS_PATH: "{{mcp_file}}"
permissions:
  allows: Any command and the network, without asking.
  args: [--yolo]
guard:
  write: ["${CLINE_DIR:-~/.cline}"]
  settings: ["${CLINE_DIR:-~/.cline}/data/settings/cline_mcp_settings.json"]
sandbox:
  providers:
    - {each: providers, key: settings.apiKey, url: settings.baseUrl, chosen: lastUsedProvider}
  unneeded_hosts: ["*.cline.bot"]
  env: [CLINE_NO_AUTO_UPDATE]
  files: [.cline/data/settings/providers.json, .cline/data/settings/global-settings.json]
  moved_by: {.cline: CLINE_DIR}
  login:
    files: [.cline/data/settings/providers.json]
    hosts: [api.cline.bot]
interactive: [cline, --tui, [--model, "{{model}}"], [--, "{{prompt}}"]]
capabilities: [supportsFileRead, supportsFileWrite, supportsBash, supportsGit, supportsStreamingJson, supportsHumanQuestions,
  supportsSystemPrompt, supportsPlanMode]
events:
  - when: {event.type: content_end, event.contentType: text}
    text: event.text
  - when: {event.type: content_start, event.contentType: tool}
    tool: event.toolName
    tool_input: event.input
  - when: {event.type: content_end, event.contentType: tool}
    tool_output: event.output.#.result
  - when: {event.type: usage}
    usage: {covers: turn, tokens: [event.totalInputTokens, event.totalOutputTokens], usd: event.totalCost}
  - when: {event.type: error, event.errorClass: auth}
    error: event.error.message
    status: "!401"
  - when: {type: run_result}
    usage: {covers: turn, tokens: [aggregateUsage.inputTokens, aggregateUsage.outputTokens], usd: aggregateUsage.totalCost}
  - when: {type: run_result, finishReason: completed}
    text: text
    means: finished
  - when: {type: run_result, finishReason: error}
    error: text
  # After SIGTERM Cline exits 0.
  - when: {type: run_aborted}
    error: '!"Cline was interrupted"'
