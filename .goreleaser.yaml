version: 2
project_name: bloom
builds:
  - main: ./cmd/bloom
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{.Version}}"]
    mod_timestamp: "{{.CommitTimestamp}}"
# `bloom update` looks for these two names.
archives:
  - name_template: "bloom_{{.Version}}_{{.Os}}_{{.Arch}}"
    formats: [tar.gz]
    files: [LICENSE, README.md, docs/*]
checksum:
  name_template: checksums.txt
