name: Bloom
description: Run coding agents over the tasks in tasks.yaml, and get pull requests.
branding: {icon: git-pull-request, color: purple}
inputs:
  github-token:
    description: Pushes refs and branches, opens pull requests and comments. Agents do not inherit it.
    default: ${{ github.token }}
  mode:
    description: advance, work, check or validate. By default work if a task is given, and else advance.
  plan:
    description: The plan's file. By default tasks.yaml, and for advance every plan that was ever applied too.
  task:
    description: The id of the task to work on, from the matrix.
  install:
    description: Shell commands that a worker or a check runs first, as root, to install its agent and tools.
  stop-after:
    description: How long a worker may run, such as 50m, before it pushes its work and starts the next run. By default, until ten minutes before its token expires.
  job-token:
    description: Leave this as it is. Bloom compares it with github-token, to tell an App's one-hour token from the job's own.
    default: ${{ github.token }}
outputs:
  matrix:
    description: 'The ready tasks, at most 256, as {"include": [{"plan": ..., "task": ...}]}.'
  ready:
    description: How many tasks the matrix has. Actions refuses a matrix with none.
  result:
    description: Of a check, passed, unchecked, failed or needs_agreement.
  report:
    description: Of a check, what `bloom check --json` prints.
runs:
  using: docker
  image: Dockerfile
