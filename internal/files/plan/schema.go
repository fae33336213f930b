package plan

import _ "embed" // for the schema

// Schema is the JSON Schema of tasks.yaml, for editors and for the agents that write plans.
//
//go:embed tasks.schema.json
var Schema string
