# Chores in a Python project, each in a pull request of its own. A failed check or a request for changes goes back to the agent.
plan_id: chores
budget: {usd: 10}

defaults:
  agent: claude
  open_pr: true
  stack: true
  setup: [python3 -m venv .venv, ".venv/bin/pip install -e '.[test]'"]
  verify: [.venv/bin/pytest -q]

tasks:
  - id: warnings
    title: Fix the deprecation warnings
    instructions: Make the test suite pass with -W error::DeprecationWarning, by changing the code and not by filtering warnings.

  # This one starts as soon as the first has a pull request, and its own is based on that.
  - id: strict
    title: Fail the tests on any deprecation warning
    depends_on: [warnings]
    instructions: Turn DeprecationWarning into an error in the settings of pytest.

  - id: flaky-upload
    title: Make the upload test reliable
    prompt: fix-bug
    vars:
      bugDescription: test_upload_retries fails about once in twenty runs.

  # This one is merged without you, once its checks have passed.
  - id: links
    title: Mend the broken links in the docs
    scope: ["docs/**"]
    auto_merge: true
    instructions: Correct each relative link in docs/ that leads nowhere.
