package guard

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
)

const (
	configHome = "${XDG_CONFIG_HOME:-~/.config}"
	dataHome   = "${XDG_DATA_HOME:-~/.local/share}"
	cargoHome  = "${CARGO_HOME:-~/.cargo}"
	gradleHome = "${GRADLE_USER_HOME:-~/.gradle}"
)

// credentials are where programs keep keys and logins. The settings of package
// managers, such as ~/.npmrc, are not among them, since installing needs those.
var credentials = []string{
	"~/.ssh", "${GNUPGHOME:-~/.gnupg}", "~/.netrc", "~/.git-credentials", configHome + "/git/credentials", "~/.git-credential-cache",
	"${GH_CONFIG_DIR}", configHome + "/gh", configHome + "/hub", configHome + "/glab-cli", configHome + "/tea", configHome + "/github-copilot",
	"~/.aws", "~/.azure", configHome + "/gcloud", "~/.kube", "~/.oci", configHome + "/doctl", "~/.fly", "~/.docker/config.json", configHome + "/containers/auth.json",
	"~/.vault-token", "~/.terraform.d/credentials.tfrc.json", "~/.pulumi/credentials.json", configHome + "/sops", configHome + "/rclone", "~/.pgpass", "~/.my.cnf",
	"~/.pypirc", cargoHome + "/credentials", cargoHome + "/credentials.toml", "~/.gem/credentials", dataHome + "/gem/credentials",
	"~/.password-store", configHome + "/op", dataHome + "/keyrings", dataHome + "/kwalletd", "~/.bash_history", "~/.zsh_history", dataHome + "/fish/fish_history",
	"~/.mozilla", configHome + "/google-chrome", configHome + "/chromium/Default",
	"~/Library/Cookies", "~/Library/Application Support/Google/Chrome", "~/Library/Application Support/Firefox",
	// An agent's definition opens its own login again.
	"~/.claude/.credentials.json", "~/.codex/auth.json", "~/.copilot/config.json", "~/.gemini/oauth_creds.json",
	dataHome + "/opencode/auth.json", "~/.cline/data/settings/providers.json",
}

func temporaryFolders() []string {
	folders := []string{os.TempDir(), "/tmp", "/var/tmp", "/dev/shm"}
	if runtime.GOOS == "darwin" && strings.Contains(os.TempDir(), "/var/folders/") { // The user's cache folder is beside their temporary one.
		folders = append(folders, filepath.Join(os.TempDir(), "..", "C"))
	}
	return folders
}

func devices() []string {
	if runtime.GOOS == "darwin" { // macOS makes terminals on demand, straight in /dev.
		return []string{"/dev"}
	}
	paths := under("/dev", "null zero full random urandom tty ptmx pts dri dxg kfd kvm nvidia0 nvidiactl nvidia-uvm")
	if os.Geteuid() != 0 { // Chromium's own sandbox writes there. For root, that would open the kernel's settings.
		paths = append(paths, "/proc")
	}
	return paths
}

// toolCaches has, by program, where it keeps downloads and build results. The folders from which programs are run, such as ~/go/bin, stay closed.
var toolCaches = map[string][]string{
	"sh":            {"${XDG_CACHE_HOME:-~/.cache}", "~/Library/Caches"},
	"go":            {"${GOPATH:-~/go}/pkg", "${GOMODCACHE}", "${GOCACHE}", "${GOTMPDIR}"},
	"npm":           {"${npm_config_cache:-~/.npm}", "${NPM_CONFIG_CACHE}"},
	"pnpm":          {dataHome + "/pnpm/store", "${PNPM_HOME}/store", "${XDG_STATE_HOME:-~/.local/state}/pnpm"},
	"yarn":          {"~/.yarn/berry", "${YARN_CACHE_FOLDER}"},
	"bun":           {"${BUN_INSTALL:-~/.bun}/install/cache"},
	"cargo":         under(cargoHome, "registry git"),
	"python3":       {"${PIP_CACHE_DIR}", "${UV_CACHE_DIR}", "${POETRY_CACHE_DIR}", "${PRE_COMMIT_HOME}"},
	"java":          append(under("~/.m2", "repository wrapper"), under(gradleHome, "caches wrapper daemon native jdks notifications workers build-scan-data kotlin-profile .tmp")...),
	"chromium":      {configHome + "/chromium-headless", configHome + "/chromium/Crash Reports"},
	"google-chrome": {configHome + "/google-chrome-headless", configHome + "/google-chrome/Crash Reports"},
	"sbt":           {"~/.ivy2", "~/.sbt/boot"},
	"dotnet":        {"${NUGET_PACKAGES:-~/.nuget/packages}", dataHome + "/NuGet"},
	"bundle":        {"~/.bundle/cache"},
	"composer":      {"~/.composer/cache"},
	"dart":          {"${PUB_CACHE:-~/.pub-cache}"},
	"mix":           {"~/.hex/packages"},
}

// optionalCaches are granted where they exist, and never made.
var optionalCaches = append(under(cargoHome, ".package-cache .package-cache-mutate .global-cache"),
	configHome+"/go/telemetry", "~/.pnpm-store", "~/Library/pnpm/store", "~/.ccache")

// preparedHomes has the homes, each with a PATH, whose caches have been made.
var preparedHomes sync.Map

// caches returns the package caches. It first makes those of the programs that are installed, which could not do so under the guard.
func caches() []string {
	prepare, _ := preparedHomes.LoadOrStore(os.Getenv("HOME")+"\x00"+os.Getenv("PATH"), sync.OnceFunc(makeCaches))
	prepare.(func())()
	all := append([]string{}, optionalCaches...)
	for _, paths := range toolCaches {
		all = append(all, paths...)
	}
	return all
}

func makeCaches() {
	for program, paths := range toolCaches {
		if _, err := exec.LookPath(program); err == nil {
			for _, path := range expandAll(paths) {
				makeMissing(path)
			}
		}
	}
}

func under(dir, names string) (paths []string) {
	for name := range strings.FieldsSeq(names) {
		paths = append(paths, dir+"/"+name)
	}
	return paths
}
