package redact

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// noise returns made-up characters. The tokens are built from it, so that this file holds none.
func noise(n int) string { return strings.Repeat("Q7MZ3KX9WB5T", n)[:n] }

func pem(label, separator string) string {
	return "-----BEGIN " + label + "-----" + strings.Repeat(separator+noise(64), 3) + separator + "-----END " + label + "-----"
}

func kindsIn(r *Redactor, text string) string {
	var kinds []string
	for secret := range r.Find([]byte(text)) {
		kinds = append(kinds, secret.Kind)
	}
	return strings.Join(kinds, ", ")
}

func TestEveryShapeIsFoundAndMaskedWhole(t *testing.T) {
	r := FromEnv(nil)
	tokens := map[string]string{
		"ghs_1234567_" + noise(36) + "." + noise(200) + "." + noise(86): "a GitHub token",
		pem("OPENSSH PRIVATE KEY", "\n"):                                "a private key", pem("PRIVATE KEY", `\n`): "a private key", pem("PGP PRIVATE KEY BLOCK", "\r\n  "): "a private key",
	}
	for _, s := range shapes {
		tokens[s.prefix+noise(s.minBody)] = s.kind
	}
	for token, kind := range tokens {
		text := "key = " + token + ".\n"
		var streamed strings.Builder
		w := r.Writer(&streamed)
		for i := range len(text) {
			_, _ = w.Write([]byte{text[i]})
		}
		w.Close()
		if got := kindsIn(r, text); got != kind || strings.Contains(r.String(text), noise(8)) || streamed.String() != r.String(text) {
			t.Errorf("%s is found as %q, and masked as %q and %q", token, got, r.String(text), &streamed)
		}
	}
}

func TestWhatOnlyResemblesASecretIsNotFound(t *testing.T) {
	r := FromEnv([]string{"DB_PASSWORD=postgres", "AUTH_PROVIDER=keycloak-local", "SORT_KEY=created_at", "NEXT_PUBLIC_MAP_KEY=" + noise(20), "TOKEN_LIFETIME=86400000"})
	for _, text := range []string{
		"AKIA" + "IOSFODNN7EXAMPLE", "ghp_" + strings.Repeat("x", 36), "ghp_" + strings.Repeat("0", 36), "ASIA_PACIFIC_REGION_NAMES", "npm_package_config_some_rather_long_setting_name",
		"sk-circle-bounce-delay-1200ms-ease-in-out-2", "postgres://user:secret-word@localhost/db", pem("CERTIFICATE", "\n"), pem("PUBLIC KEY", "\n"),
		`if strings.HasPrefix(text, "-----BEGIN RSA PRIVATE KEY-----") {`, "postgres keycloak-local created_at 86400000 " + noise(20),
	} {
		if got := kindsIn(r, text); got != "" {
			t.Errorf("%s has %s", text, got)
		}
	}
}

func TestTheSecretsOfCopiedFilesAreKnown(t *testing.T) {
	const secret = "made-up-walrus-4471"
	for name, content := range map[string]string{
		".env": "# Local\nHOST=example.test\nexport DB_PASSWORD='" + secret + "' # mine\n", ".env.url": "DATABASE_URL=postgres://me:" + secret + "@localhost/db",
		"a.yaml": "mail:\n  api_key: " + secret + "\n", "b.json": "{\n  \"clientSecret\": \"" + secret + "\",\n}", "c.json": `{"host": "example.test", "token": "` + secret + `"}`,
		".npmrc": "//example.test/:_authToken=" + secret, "master.key": secret + "\n",
	} {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		r := FromEnv([]string{FilesVariable + "=" + path})
		if text := secret + " at example.test"; r.String(text) != Mask+" at example.test" || !strings.HasSuffix(kindsIn(r, text), name) {
			t.Errorf("with %s, it is masked as %q and found as %q", name, r.String(text), kindsIn(r, text))
		}
	}
}

func TestWhichWordsOfAHooksOutputMayBeASecret(t *testing.T) {
	const output = "src/oauth2/client.go:12: documentation\n+KEY=\"wJal/rXU+tn7FEMI\"\nSecret: \x1b[1;3mmade-4-heron-1\x1b[0m.\nin 20270101120000, v1.2.3\nparseOAuth2Token and utf8_decode_error are unused"
	if got := strings.Join(Quoted(output), " "); got != "wJal/rXU+tn7FEMI made-4-heron-1" {
		t.Errorf("got %q", got)
	}
}
