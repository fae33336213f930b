description: Runs the task's instructions with sh
command: [sh, -e, "{{prompt_file}}"]
exit_is_done: true
# A build may be quiet for a long time; the task's timeout still applies.
silence_timeout: 0s
permissions:
  allows: Whatever the instructions say, as you.
