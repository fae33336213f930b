package dynprompt

import (
	"bytes"
	"maps"
	"regexp"
	"strconv"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/agent/briefing"
	"github.com/bloom/action/internal/text/slug"
)

// checksumKey is in the frontmatter of a copy whose variables are filled. That
// equals no stored version, so nothing else could tell whether it has been edited.
const checksumKey = "bloom_checksum"

var checksumLine = regexp.MustCompile(`^---\n` + checksumKey + `: v(\d+)-(\w+)\n`)

// Filled returns v's file with the values of the plan's context and of its own scope. Other variables stay as written.
func (v Version) Filled(r gitstate.Reader) ([]byte, error) {
	file, err := v.File(r)
	if err != nil {
		return nil, err
	}
	values, err := Context(r, v.PlanID)
	if err != nil {
		return nil, err
	}
	maps.Copy(values, briefing.ScopeVariables(v.Scope))
	filled := file.Body.Fill(values)
	if filled == file.Body.Text {
		return v.Content(r)
	}
	file.Body.Text = filled
	content, err := file.encode()
	rest := bytes.TrimPrefix(content, []byte("---\n"))
	header := "---\n" + checksumKey + ": v" + strconv.Itoa(v.Version) + "-" + checksum(rest) + "\n"
	return append([]byte(header), rest...), err
}

// FilledVersion returns the version that [Version.Filled] made a file from, or 0 if it did not or the file has been edited.
func FilledVersion(content []byte) int {
	content = withUnixLines(content)
	match := checksumLine.FindSubmatch(content)
	if match == nil || string(match[2]) != checksum(content[len(match[0]):]) {
		return 0
	}
	version, _ := strconv.Atoi(string(match[1]))
	return version
}

func checksum(content []byte) string { return slug.Hash(string(withUnixLines(content))) }

// withUnixLines undoes what a checkout may have done to line ends.
func withUnixLines(content []byte) []byte {
	return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
}
