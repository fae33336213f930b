module github.com/bloom/action

go 1.26.0

require github.com/agnivade/levenshtein v1.2.2

require pgregory.net/rapid v1.3.0
