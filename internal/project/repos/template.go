package repos

import (
	"context"
	"path"
	"regexp"
	"strings"
)

// InPullTemplate returns the opening of a pull request's description: the summary and the checks that passed,
// in the pull request template on the default branch if there is one.
func (r *Repo) InPullTemplate(ctx context.Context, summary string, passed []string) (string, error) {
	template, err := r.pullTemplate(ctx)
	return inTemplate(template, summary, passed), err
}

// pullTemplate looks where GitHub and Gitea do.
func (r *Repo) pullTemplate(ctx context.Context) (string, error) {
	tip, err := r.DefaultTip(ctx)
	if tip == "" || err != nil {
		return "", err
	}
	args := []string{"ls-tree", "--full-tree", "--name-only", string(tip), "--"}
	for _, dir := range []string{".github", ".gitea", ".forgejo", ".", "docs"} {
		args = append(args, path.Join(dir, "pull_request_template.md"), path.Join(dir, "PULL_REQUEST_TEMPLATE.md"))
	}
	listed, err := r.Run(ctx, args...)
	if listed == "" || err != nil {
		return "", err
	}
	first, _, _ := strings.Cut(listed, "\n")
	content, err := r.FileAt(ctx, tip, first)
	return string(content), err
}

// htmlComment matches the hints that a template has for whoever fills it in.
var htmlComment = regexp.MustCompile(`(?s)<!--.*?-->\n?`)

// These match the headings under which a template asks what the change is, and how it was tested.
var (
	summaryHeading = regexp.MustCompile(`(?im)^#+ +[^\w\n]*(summary|description|describe|overview|about|(proposed )?changes|` +
		`what (does|this|(has )?changed|is (this|the (change|new|purpose)))|what\W*?(and )?(why)?[^\w\n]*$).*$`)
	testingHeading = regexp.MustCompile(`(?im)^#+ .*\b(tested|testing|tests|test plan|(how|you) (to )?test|verified|verification)\b.*$`)
)

// inTemplate returns the template with the summary and the checks that passed under the headings that ask for
// them. Without such a heading the summary comes first. A heading of Bloom's own ends the template's last section.
func inTemplate(template, summary string, passed []string) string {
	template = strings.TrimSpace(htmlComment.ReplaceAllString(strings.ReplaceAll(template, "\r\n", "\n"), ""))
	summary = strings.TrimSpace(summary)
	checks := strings.Join(passed, "\n\n")
	var filled strings.Builder
	for line := range strings.Lines(template + "\n") {
		if line == "\n" && strings.HasSuffix(filled.String(), "\n\n") {
			continue
		}
		filled.WriteString(line)
		text := &summary
		if testingHeading.MatchString(line) { // "Describe your tests" matches both.
			text = &checks
		} else if !summaryHeading.MatchString(line) {
			continue
		}
		if *text != "" {
			filled.WriteString("\n" + *text + "\n\n")
			*text = ""
		}
	}
	if template != "" {
		template = strings.TrimSpace(filled.String()) + "\n\n## From Bloom\n\n"
	}
	return strings.TrimLeft(summary+"\n\n"+template, "\n")
}
