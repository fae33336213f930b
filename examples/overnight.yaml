# A migration that runs while you sleep, in a Node.js project.
plan_id: typescript
title: Move the server to TypeScript

# Not every agent reports dollars, so the budget limits tokens and time too.
budget: {usd: 40, tokens: 60000000, time: 12h}

defaults:
  agent: claude
  fallback: [codex]          # It takes over while Claude is rate limited or down.
  escalate: [{model: opus}]  # A second attempt gets a stronger model.
  review: codex              # It tries to prove that a task is not done.
  land: squash
  setup: [npm ci]
  verify: [npx tsc --noEmit, npm test]
  protect: ["**/*.snap", ".github/**"]
  timeout: 45m

tasks:
  - id: compiler
    title: Set up the compiler
    instructions: Add TypeScript with strict and allowJs, so that npx tsc --noEmit passes. Convert no file yet.

  - id: models
    title: Convert the models
    depends_on: [compiler]
    scope: ["src/models/**", "test/models/**"]
    instructions: Convert these folders to TypeScript, and change no behaviour.
    acceptance_criteria: &converted
      - No .js file is left in the scope.
      - Nothing uses any, or silences the compiler.

  - id: routes
    title: Convert the routes
    depends_on: [models]
    scope: ["src/routes/**", "test/routes/**"]
    instructions: Convert these folders to TypeScript, and change no behaviour.
    acceptance_criteria: *converted

  - id: jobs
    title: Convert the background jobs
    depends_on: [models]
    scope: ["src/jobs/**", "test/jobs/**"]
    instructions: Convert these folders to TypeScript, and change no behaviour.
    acceptance_criteria: *converted
