package main

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bloom/action/internal/files/plan"
)

func manualPages(t *testing.T) []string {
	var pages []string
	for _, pattern := range []string{"/*.md", "/docs/*.md", "/examples/*.md"} {
		found, _ := filepath.Glob(repositoryRoot + pattern)
		if len(found) == 0 {
			t.Fatalf("nothing matches %s", pattern)
		}
		pages = append(pages, found...)
	}
	return pages
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	link, heading, punctuation := regexp.MustCompile(`\]\(([^:)#]*)(?:#([^)]+))?\)`), regexp.MustCompile(`(?m)^#+ (.*)`), regexp.MustCompile(`[^\w -]`)
	goCode := regexp.MustCompile("(?s)```go\n.*?```") // A call of a generic function looks like a link.
	for _, page := range manualPages(t) {
		for _, match := range link.FindAllStringSubmatch(goCode.ReplaceAllString(readText(t, page), ""), -1) {
			target, anchor := filepath.Join(filepath.Dir(page), cmp.Or(match[1], filepath.Base(page))), match[2]
			_, err := os.Stat(target)
			if err == nil && anchor == "" {
				continue
			}
			isAnchor := func(title []string) bool {
				return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == anchor
			}
			if err != nil || !slices.ContainsFunc(heading.FindAllStringSubmatch(readText(t, target), -1), isAnchor) {
				t.Errorf("%s links to %s, which does not exist", filepath.Base(page), match[0][1:])
			}
		}
	}
}

func TestTheExamplesAreValidPlans(t *testing.T) {
	files, _ := filepath.Glob(repositoryRoot + "/examples/*.yaml")
	if len(files) < 3 {
		t.Fatalf("the examples are %v", files)
	}
	for _, file := range files {
		if problems := plan.Parse(file, []byte(readText(t, file))).Problems(); len(problems) > 0 {
			t.Error(problems.Error())
		}
	}
}

// Each heading in backticks quotes a message, with three dots for the parts that vary.
func TestTroubleshootingQuotesRealMessages(t *testing.T) {
	var source strings.Builder
	err := filepath.WalkDir(repositoryRoot, func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			source.WriteString(readText(t, path))
		}
		return err
	})
	messages := regexp.MustCompile("(?m)^### `(.*)`$").FindAllStringSubmatch(readText(t, repositoryRoot+"/docs/troubleshooting.md"), -1)
	if err != nil || len(messages) == 0 {
		t.Fatalf("found %d messages: %v", len(messages), err)
	}
	for _, message := range messages {
		for part := range strings.SplitSeq(message[1], "...") {
			if !strings.Contains(source.String(), strings.TrimSpace(part)) {
				t.Errorf("Bloom never says %q", part)
			}
		}
	}
}
