package git

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// RefusalError is a push that the host turned down. It matches [ErrRefused].
type RefusalError struct {
	// Reason is what the host said, on one line.
	Reason string
	Refs   []string
}

func (e *RefusalError) Error() string {
	text := ErrRefused.Error() + ": " + e.Reason
	if cure := e.Cure(); cure != "" {
		text = strings.TrimSuffix(text, ".") + ". " + cure
	}
	return text + " (refused: " + strings.Join(e.Refs, ", ") + ")"
}

// Is makes a refusal match [ErrRefused].
func (*RefusalError) Is(target error) bool { return target == ErrRefused }

// AboutWorkflows reports whether GitHub refused the push because the token may not change workflow files.
func (e *RefusalError) AboutWorkflows() bool { return workflowRule().MatchString(e.Reason) }

// AboutMergeQueue reports whether GitHub refused the push because the branch's pull request is in a merge queue.
func (e *RefusalError) AboutMergeQueue() bool { return strings.Contains(e.Reason, queuedWords) }

// AboutProtection reports whether the branch takes no pushes, and no setting other than a pull request would help.
func (e *RefusalError) AboutProtection() bool { return e.Cure() == pullCure }

const (
	queuedWords = "queued for merging"
	pullCure    = "Set `open_pr: true` on the task, or choose another branch with `merge_into`"
)

var workflowRule = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)create or update (the )?workflow`) })

// cures pairs the words in which hosts state a rule with the setting that satisfies it. The first match counts,
// so the general rule about protected branches comes last.
var cures = []struct{ words, cure string }{
	{queuedWords, "Take the pull request out of the merge queue"},
	{`linear history|merge commits? (is|are) not|must not contain merge`, "Set `land: squash` or `land: rebase` under defaults in the plan"},
	{`signature|\bunsigned\b|(be|not) (gpg[- ])?signed|unverified commit`, "Set commit.gpgSign and user.signingKey in git, with a key that the host knows, and keep that key unlocked"},
	{`committer|author.{0,20}e-?mail|private e-?mail`, "Set user.email in git to an address that the host accepts"},
	{`commit message`, "Set `land: squash` under defaults in the plan, so that only the agent's summary becomes a commit message"},
	{`file size limit|large files detected`, "Track the file with Git LFS, or list it in .gitignore"},
	{`through a pull request|protected branch|is protected|status checks?`, pullCure},
}

// Cure names the setting that would satisfy the host, or is "" if the reason is not a known one.
func (e *RefusalError) Cure() string {
	if e.AboutWorkflows() {
		return "Use a token that has the Workflows permission, or leave .github/workflows as it is on the target"
	}
	for _, known := range cures {
		if regexp.MustCompile("(?i)" + known.words).MatchString(e.Reason) {
			return known.cure
		}
	}
	return ""
}

// explainRefusal turns the failure of a push into a [*RefusalError] if the host turned it down, and else returns it as it is.
// The rejected refs are in stdout with --porcelain, and in stderr without.
func explainRefusal(stdout string, err error) error {
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	rejected := regexp.MustCompile(`(?m)^(?:!\t[^\t]*:(\S+)\t\[remote rejected\]| ! \[remote rejected\] +.*?(\S+)) \((.*)\)\s*$`)
	refusal := &RefusalError{}
	reasons := hostMessages(failure.Stderr)
	for _, match := range rejected.FindAllStringSubmatch(stdout+"\n"+failure.Stderr, -1) {
		refusal.Refs = append(refusal.Refs, match[1]+match[2])
		reason := match[3]
		// These only say that the reason is elsewhere: in the host's messages, or with another ref.
		secondary := strings.HasPrefix(reason, "atomic ") || len(reasons) > 0 && strings.HasSuffix(reason, "hook declined")
		if !secondary && !slices.Contains(reasons, reason) {
			reasons = append(reasons, reason)
		}
	}
	if len(refusal.Refs) == 0 {
		return err
	}
	if len(reasons) == 0 {
		reasons = []string{"it gave no reason"}
	}
	refusal.Reason = strings.Join(reasons, " ")
	return refusal
}

// hostMessages returns the distinct lines that the host printed, less git's own noise.
func hostMessages(stderr string) (messages []string) {
	for line := range strings.Lines(stderr) {
		message, fromHost := strings.CutPrefix(line, "remote:")
		message = strings.TrimPrefix(strings.Join(strings.Fields(message), " "), "error: ")
		noise := message == "" || strings.HasPrefix(message, "hook declined to update") || strings.HasPrefix(message, "Resolving deltas")
		if fromHost && !noise && !slices.Contains(messages, message) {
			messages = append(messages, message)
		}
	}
	return messages
}
