description: Gemini CLI
install: npm install -g @google/gemini-cli
key_variable: GEMINI_API_KEY
command:
  - gemini
  - [--output-format, stream-json, --skip-trust]
  - "{{permissions}}"
  - [--model, "{{model}}"]
  - [--resume, "{{session}}"]
  - "{{extra_args}}"
# Gemini takes MCP servers only from the user's, the project's or root's settings, so it gets none.
permissions:
  allows: Any command and the network, without asking.
  args: [--yolo]
strict:
  allows: Edits in its worktree, git, bloom, and what your Gemini policies allow. Other commands are denied.
  args: [--approval-mode, auto_edit, "--allowed-tools=run_shell_command(git),run_shell_command(bloom),run_shell_command({{bloom}})"]
guard:
  write: ["${GEMINI_CLI_HOME:-~}/.gemini"]
  settings: ["${GEMINI_CLI_HOME:-~}/.gemini/settings.json", "${GEMINI_CLI_HOME:-~}/.gemini/GEMINI.md"]
sandbox:
  models:
    - keys: [GEMINI_API_KEY]
      url: https://generativelanguage.googleapis.com
      url_variable: GOOGLE_GEMINI_BASE_URL
      # Given an address and no such setting, Gemini takes it for a gateway and refuses to start.
      settings: [{file: .gemini/settings.json, path: security.auth.selectedType, value: gemini-api-key}]
  moved_by: {.: GEMINI_CLI_HOME}
  env_from: [{in: {file: .gemini/.env}}]
  refuses:
    - &vertex
      variable: GOOGLE_GENAI_USE_VERTEXAI
      reason: Vertex AI needs your Google Cloud credentials; use GEMINI_API_KEY, or turn the sandbox off
    - {<<: *vertex, variable: "", in: {file: .gemini/settings.json, path: security.auth.selectedType}, is: [vertex-ai, compute-default-credentials, cloud-shell]}
    - in: {file: .gemini/settings.json, path: security.auth.selectedType}
      is: [gemini-api-key, oauth-personal]
      no_credential: true
      reason: its key or login is in the system's keyring, or in a project's .env; set GEMINI_API_KEY
  unneeded_hosts: [play.googleapis.com]
  env: [GEMINI_MODEL, GOOGLE_CLOUD_PROJECT]
  files: [.gemini/settings.json, .gemini/GEMINI.md]
  login:
    files: [.gemini/oauth_creds.json]
    hosts: [oauth2.googleapis.com, cloudcode-pa.googleapis.com]
interactive: [gemini, [--model, "{{model}}"], [--resume, "{{session}}"], ["--prompt-interactive={{prompt}}"]]
capabilities: [supportsFileRead, supportsFileWrite, supportsBash, supportsGit, supportsStreamingJson, supportsHumanQuestions,
  supportsWebSearch, supportsWebFetch]
events:
  - when: {type: init}
    session: session_id
  - when: {type: message, role: assistant}
    text_delta: content
  - when: {type: tool_use}
    tool: tool_name
    tool_input: parameters
  - when: {type: tool_result}
    tool_output: output
    warning: error.message
  - when: {type: error}
    warning: message
  - when: {type: result}
    usage: {covers: turn, tokens: [stats.total_tokens]}
  - when: {type: result, status: success}
    means: finished
  - when: {type: result, status: error}
    error: error.message
errors:
  - {match: IneligibleTierError, means: unauthorized}
stderr:
  - {match: ^Error resuming session, means: session_lost}
  - {match: ^Attempt \d+ failed.*, means: retrying}
  # The result event leaves out the status.
  - {match: '^Error when talking to Gemini API.*? \w*Error: (.*)', means: retrying}
  - {match: Please set an Auth method|you must specify the GEMINI_API_KEY|^Error authenticating, means: unauthorized}
