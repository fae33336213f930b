package sandbox

import (
	"fmt"
	"net"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bloom/action/internal/text/redact"
)

const (
	// pathVariable keeps PATH for a login shell, in which /etc/profile may reset it.
	pathVariable = "BLOOM_SANDBOX_PATH"
	javaVariable = "JAVA_TOOL_OPTIONS"
)

// usualVariables are let into every sandbox.
var usualVariables = strings.Fields(`
	LANG LANGUAGE LC_* TZ TERM COLORTERM NO_COLOR USER LOGNAME SHELL CI DO_NOT_TRACK
	BLOOM_TASK BLOOM_PLAN BLOOM_DIR BLOOM_ATTEMPT BLOOM_PORT BLOOM_SLOT BLOOM_STEP BLOOM_ANSWER BLOOM_MESSAGE BLOOM_FEEDBACK BLOOM_CONFLICTS
	GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_AUTHOR_* GIT_COMMITTER_* GIT_EDITOR GIT_CONFIG_NOSYSTEM GIT_LITERAL_PATHSPECS GIT_OPTIONAL_LOCKS GIT_TERMINAL_PROMPT
	GOROOT GOFLAGS GOTOOLCHAIN CGO_ENABLED JAVA_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN PYENV_ROOT SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS`)

// environ returns those of the variables that may come in, and the sandbox's own. more names others that may.
func (b *Box) environ(env, more []string) []string {
	allowed := slices.Concat(usualVariables, b.policy.Env, more)
	kept := slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return !allows(allowed, entry) })
	search := filepath.Dir(bloomInside) + string(os.PathListSeparator) + lookUp(env, "PATH")
	env = slices.Concat(kept, b.variables, []string{"PATH=" + search, pathVariable + "=" + search})
	if users := lookUp(kept, javaVariable); users != "" {
		env = append(env, javaVariable+"="+lookUp(b.variables, javaVariable)+" "+users)
	}
	return env
}

// allows reports whether a variable is one of those named. A secret must be named in full, so that no * lets one in by chance.
func allows(names []string, entry string) bool {
	name, _, _ := strings.Cut(entry, "=")
	return slices.Contains(names, name) || !redact.SecretName(name) && slices.ContainsFunc(names, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // A malformed pattern matches nothing.
		return matches
	})
}

// lookUp returns a variable's value. The last entry counts, as it does for a command.
func lookUp(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value
		}
	}
	return ""
}

// ownVariables point tools at the sandbox's HOME, cache and proxy.
func ownVariables(policy Policy, proxyAddress string) []string {
	const local = "localhost,127.0.0.1,::1"
	variables := []string{"HOME=" + policy.Home, "XDG_CACHE_HOME=" + policy.Cache, "BLOOM_SANDBOX=1", "NO_PROXY=" + local, "no_proxy=" + local, "NODE_USE_ENV_PROXY=1"}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy", "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"} {
		variables = append(variables, name+"=http://"+proxyAddress)
	}
	// These tools keep their downloads outside XDG_CACHE_HOME.
	for _, cache := range [][2]string{{"GOMODCACHE", "go-mod"}, {"npm_config_cache", "npm"}, {"CARGO_HOME", "cargo"}, {"GRADLE_USER_HOME", "gradle"}} {
		variables = append(variables, cache[0]+"="+filepath.Join(policy.Cache, cache[1]))
	}
	// Java reads neither those variables nor HOME, and Maven reads Java's proxy only if it is told to.
	host, port, _ := net.SplitHostPort(proxyAddress)
	java := fmt.Sprintf(`-Duser.home="%s" -Dmaven.repo.local="%s" -Dhttp.proxyHost=%s -Dhttp.proxyPort=%s -Dhttps.proxyHost=%[3]s -Dhttps.proxyPort=%[4]s`+
		` -Daether.connector.http.useSystemProperties=true -Daether.transport.apache.useSystemProperties=true`,
		policy.Home, filepath.Join(policy.Cache, "maven"), host, port)
	return append(variables, javaVariable+"="+java)
}
