- id: bloom-validate
  name: Validate Bloom prompts and plans
  description: Checks prompt templates, .prompt.md files and tasks.yaml.
  entry: bloom prompt validate --quiet --only-used --
  language: golang
  files: '\.prompt\.md$|(^|/)prompts/.*\.md$|(^|/)tasks\.ya?ml$'
  exclude: '(^|/)(README|CAPABILITY_MAPPING)\.md$'
