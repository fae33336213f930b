agent:
  defaultNonInteractive: actor
agents:
  actor:
    command: [sh, -c, '. "$HOME/.bloom/run.sh"', actor, "--max={{max_usd}}", [--resume, "{{session}}"]]
    interactive: [sh, -c, 'echo "talking in ${1:-a new conversation}"; echo by hand > talk.txt', actor, ["{{session}}"]]
    silence_timeout: 30s
    capabilities: [supportsBash, supportsGit, supportsHumanQuestions]
    events:
      - {when: {type: start}, session: id}
      - {when: {type: say}, text: text}
      - {when: {type: spend}, usage: {covers: session, usd: usd, tokens: [tokens]}}
      - {when: {type: failure}, error: text, status: status}
      - {when: {type: end}, means: finished}
    stderr:
      - {match: no such conversation, means: session_lost}
