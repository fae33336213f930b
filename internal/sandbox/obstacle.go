package sandbox

import (
	"os"
	"runtime"
	"strings"

	"github.com/bloom/action/internal/system/proc"
	"github.com/bloom/action/internal/text/words"
)

// Obstacle is why this machine cannot have a sandbox, and what to do about that.
type Obstacle struct{ Cause, Cure string }

func (o *Obstacle) Error() string { return o.Cause + "; " + o.Cure }

const containerCure = "run Bloom outside the container, or start that with `--security-opt seccomp=unconfined --security-opt systempaths=unconfined`; in GitHub Actions, use Bloom's setup action"

func findBubblewrap() (string, error) {
	if runtime.GOOS != "linux" {
		return "", &Obstacle{Cause: "the sandbox needs Linux", Cure: "run the plan on a Linux machine, or in a Linux virtual machine"}
	}
	program, err := proc.LookPath("bwrap", nil)
	if err == nil {
		return program, nil
	}
	missing := &Obstacle{Cause: "the sandbox needs bubblewrap, and there is no bwrap on PATH", Cure: "install it, as with `sudo apt install bubblewrap` or `sudo dnf install bubblewrap`"}
	if inContainer() && os.Getenv("GITHUB_ACTIONS") != "" {
		missing.Cure = "the Action's container cannot have it, so use Bloom's setup action"
	}
	return "", missing
}

func inContainer() bool { return exists("/.dockerenv") || exists("/run/.containerenv") }

// machine has the settings that are known to stop bubblewrap.
type machine struct {
	container bool
	// appArmor, noNamespaces and rootOnly are three ways in which a system restricts user namespaces.
	appArmor, noNamespaces, rootOnly bool
}

// obstacleIn explains what bubblewrap has said on this machine.
func obstacleIn(complaint string) *Obstacle {
	is := func(setting, value string) bool {
		content, _ := os.ReadFile("/proc/sys/" + setting) // Most systems lack most of these settings.
		return strings.TrimSpace(string(content)) == value
	}
	return machine{
		container: inContainer(), appArmor: is("kernel/apparmor_restrict_unprivileged_userns", "1"),
		noNamespaces: is("user/max_user_namespaces", "0"), rootOnly: is("kernel/unprivileged_userns_clone", "0"),
	}.explain(complaint)
}

func (m machine) explain(complaint string) *Obstacle {
	o := &Obstacle{Cause: "the sandbox does not start (" + words.Line(complaint, 300) + ")"}
	switch {
	case strings.Contains(complaint, "Unknown option"):
		o.Cure = "install bubblewrap 0.8 or later"
	case strings.Contains(complaint, "setuid"):
		o.Cure = "install a bubblewrap that is not setuid"
	case strings.Contains(complaint, "execvp"):
		o.Cure = "use a release of Bloom, or build it with CGO_ENABLED=0"
	case m.noNamespaces:
		o.Cure = "allow user namespaces with `sudo sysctl user.max_user_namespaces=15000`"
	case m.rootOnly:
		o.Cure = "allow user namespaces with `sudo sysctl kernel.unprivileged_userns_clone=1`"
	case m.container:
		o.Cure = containerCure
	case m.appArmor:
		o.Cure = "AppArmor restricts it, so run `sudo apt install apparmor-profiles && sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d && sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`"
	default:
		o.Cure = "see that `bwrap --unshare-all --ro-bind / / --proc /proc true` works for this user"
	}
	return o
}
