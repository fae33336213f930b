# One feature in a Go service. The work lands on bloom/plan/export, for you to review and ship.
plan_id: export
title: Export orders as CSV
budget: {usd: 15}

defaults:
  agent: claude
  land: squash
  verify: [go vet ./..., go test ./...]

tasks:
  - id: encoder
    title: Encode orders as CSV
    scope: ["orders/**"]
    instructions: |
      Add orders.WriteCSV(w io.Writer, orders []Order) error, with the columns id, customer, total and created_at.
    acceptance_criteria:
      - Commas, quotes and line breaks in a customer's name survive a round trip.
      - Totals have two decimal places.

  # You approve the format before anything is built on it.
  - id: format-ok
    title: Are these the right columns?
    checkpoint: true
    depends_on: [encoder]

  # These two change different folders, so they run side by side.
  - id: endpoint
    title: Serve the export
    depends_on: [format-ok]
    scope: ["api/**"]
    steps:
      - id: handler
        instruction: Add GET /orders.csv for signed-in staff, with tests.
      - id: filter
        instruction: Add the query parameters from and to, and answer a malformed date with 400.

  - id: docs
    title: Document the export
    depends_on: [format-ok]
    scope: ["docs/**"]
    instructions: Describe GET /orders.csv, its columns and its parameters from and to in docs/api.md.
