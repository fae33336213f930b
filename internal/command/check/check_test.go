package check

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/bloom/action/internal/testkit/scratch"
	"github.com/bloom/action/internal/testkit/testclone"
)

func TestEachKindOfChangeGetsItsVerdict(t *testing.T) {
	c := testclone.New(t, "defaults: {verify: [sh tests/all.sh], protect: [LICENSE]}\ntasks: []\n")
	c.Sh("mkdir tests; echo 'grep -q 5 price' >tests/all.sh; echo 5 >price; git add -A; git commit -qm Price")
	for _, test := range []struct {
		change           string
		result           Status
		failing, verdict string
	}{
		{"echo a >a", Passed, "", "Tested"},
		{"echo a >a; echo 'test -e a' >>tests/all.sh", Passed, "", "Proved"},
		{"echo 6 >price", Failed, "verify", "Failed: verify."},
		{"echo 6 >price; echo true >tests/all.sh", NeedsAgreement, "old tests", "Someone other than the author"},
		{"echo 'tasks: []' >tasks.yaml; echo mine >LICENSE", Failed, "protect", "Failed: protect."}, // The base's settings count.
	} {
		c.Sh("git checkout -qB change main; " + test.change + "; git add -A; git commit -qm Change; git checkout -q main")
		report, err := Run(t.Context(), c.Project, Options{Revision: "change", Log: io.Discard, Progress: func(string) {}})
		scratch.Must(t, err)
		failing := ""
		for _, gate := range report.Gates {
			if gate.Status == Failed || gate.Status == NeedsAgreement {
				failing += gate.Name
			}
		}
		if report.Result != test.result || failing != test.failing || !strings.HasPrefix(report.Verdict(), test.verdict) {
			t.Errorf("%s gives:\n%s", test.change, report)
		}
		if report.Agree("Ada"); (report.Result == Passed) != (test.result != Failed) {
			t.Errorf("%s is %s after an agreement", test.change, report.Result)
		}
	}
}

func TestTheBaseIsTheDefaultBranchOrIsAskedFor(t *testing.T) {
	const pushed = "git update-ref refs/remotes/origin/main main; git update-ref refs/remotes/origin/change change~"
	for _, test := range []struct{ setUp, revision, base string }{
		{pushed, "", "origin/main"},
		{"git checkout -qb next change~", "change", "main"},
		{"git branch -m main trunk", "", "trunk"},
		{"git branch -m main develop", "", "develop"},
		{"git checkout -q main; git merge -q change", "", "main~"},
		{pushed + "; git branch develop main; git symbolic-ref refs/remotes/origin/HEAD refs/remotes/origin/main", "", "origin/main"},
		{"git branch develop main", "", ""},
		{"git branch -m main stable", "", ""},
	} {
		t.Run(test.setUp, func(t *testing.T) {
			c := testclone.New(t, "tasks: []\n")
			c.Sh("git checkout -qb change; git commit -qm One --allow-empty; git commit -qm Two --allow-empty; " + test.setUp)
			report, err := Run(t.Context(), c.Project, Options{Revision: test.revision, Log: io.Discard, Progress: func(string) {}})
			if test.base == "" {
				if err == nil || !strings.Contains(err.Error(), "--base") {
					t.Fatalf("got the error %v, and:\n%v", err, report)
				}
				return
			}
			if scratch.Must(t, err); report.BaseName != test.base {
				t.Errorf("the base is %s, want %s", report.BaseName, test.base)
			}
		})
	}
}

func TestACopiedFileAndItsSecretsAreRefused(t *testing.T) {
	const secret = "dummy7Hh3Kk9" + "Qq2Ww5Zz"
	for change, want := range map[string]string{
		"echo " + secret + " >notes; git add notes; git commit -qm Leak":                   "notes:1",
		"git add -f .env; git commit -qm Leak":                                             ".env .env:1",
		"git add -f .env; git commit -qm Leak; git rm -q .env; git commit -qm Remove":      ".env",
		"touch local.ini; git add local.ini; git commit -qm Leak; git checkout -q main":    "local.ini",
		"echo API_KEY=sample4Jj8Ll2Nn6Pp >.env.example; git add -A; git commit -qm Sample": "",
	} {
		t.Run(change, func(t *testing.T) {
			c := testclone.New(t, "defaults: {copy: ['.env*', local.ini]}\ntasks: []\n")
			c.Sh("echo .env >.git/ignored; git config core.excludesFile .git/ignored; echo API_KEY=" + secret + " >.env; git checkout -qb change; " + change)
			report, err := Run(t.Context(), c.Project, Options{Revision: "change", Log: io.Discard, Progress: func(string) {}})
			scratch.Must(t, err)
			var places []string
			for _, finding := range report.Gates[0].Findings {
				places = append(places, strings.Fields(finding.String())[0])
			}
			if strings.Join(places, " ") != want || (report.Result == Failed) != (want != "") {
				t.Errorf("want findings in %q, got:\n%s", want, report)
			}
		})
	}
}

func TestAnExcerptKeepsTheFirstFailureAndTheEnd(t *testing.T) {
	var output strings.Builder
	for n := range 100 {
		if fmt.Fprintln(&output, "line", n); n == 20 {
			output.WriteString("--- FAIL: TestPrice\n")
		}
	}
	lines := strings.Split(excerpt(output.String()+"[bloom] exit status 1\n"), "\n")
	if len(lines) != 25 || lines[0] != "--- FAIL: TestPrice" || lines[10] != "…" || lines[24] != "line 99" {
		t.Errorf("got %q", lines)
	}
}
