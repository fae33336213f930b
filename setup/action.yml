name: Set up Bloom
description: Put bloom on PATH, so that agents run on the runner with the project's own toolchain.
inputs:
  version:
    description: A release, such as 1.2.0. By default the action's own source is built, which needs Go on the runner.
  releases:
    description: Where releases are downloaded from.
    default: https://github.com/bloom/action/releases/download
  sandbox:
    description: With true, also install bubblewrap, for a plan that has `sandbox`. It needs a runner with Ubuntu 24.04 or later, and sudo.
    default: "false"
runs:
  using: composite
  steps:
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/install.sh"
      env:
        VERSION: ${{ inputs.version }}
        RELEASES: ${{ inputs.releases }}
    - if: inputs.sandbox == 'true'
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/sandbox.sh"
