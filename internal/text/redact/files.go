package redact

import (
	"os"
	"path/filepath"
	"strings"
	"unicode"
)

// FilesVariable lists, as PATH does, the files that a task copies. Through it, every process of the task knows their secrets.
const FilesVariable = "BLOOM_COPIED_FILES"

// maxFile is the size above which a copied file is data, and not settings.
const maxFile = 256 << 10

// readSmall returns the content of a regular file of at most maxFile bytes, and otherwise "".
func readSmall(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxFile {
		return ""
	}
	content, _ := os.ReadFile(path) // What Bloom cannot read, it has not copied or written.
	return string(content)
}

// addFile adds the secrets of a file such as .env. It reads each line as a name and a value, which serves for YAML, JSON, TOML and INI too.
func (r *Redactor) addFile(path string) {
	text, file := strings.TrimSpace(readSmall(path)), filepath.Base(path)
	if isKey := strings.HasPrefix(text, keyStart) && privateKey([]byte(text), true) > 0; isKey {
		r.addSetting("KEY", text, " in "+file)
		return
	}
	if SecretName(file) && !strings.ContainsAny(strings.TrimRight(text, "="), " \n=:") { // The whole file is the secret, as with master.key.
		r.addSetting(file, text, "")
		return
	}
	for line := range strings.Lines(text) {
		for _, setting := range settingsIn(strings.TrimSpace(line)) {
			if name, value := splitSetting(setting); name != "" && !strings.HasPrefix(value, "$") {
				r.addSetting(name, value, " in "+file)
			}
		}
	}
}

// settingsIn splits a line that is a whole JSON object.
func settingsIn(line string) []string {
	if !strings.HasPrefix(line, "{") {
		return []string{line}
	}
	return strings.FieldsFunc(line, func(c rune) bool { return c == '{' || c == '}' || c == ',' })
}

// splitSetting reads a line such as `export NAME="value" # comment` or `"apiKey": "value",`.
func splitSetting(line string) (name, value string) {
	if _, setting, forRegistry := strings.Cut(line, "/:"); forRegistry && strings.HasPrefix(line, "//") { // .npmrc writes a token as //host/:key=value.
		line = setting
	}
	at := strings.IndexAny(line, "=:")
	words := strings.Fields(line[:max(at, 0)])
	if len(words) == 0 {
		return "", ""
	}
	value = strings.TrimSpace(line[at+1:])
	if value != "" && strings.ContainsAny(value[:1], "\"'`") {
		value, _, _ = strings.Cut(value[1:], value[:1])
	} else {
		value, _, _ = strings.Cut(value, " #")
	}
	return snakeCase(strings.Trim(words[len(words)-1], `"'#`)), strings.TrimSpace(value)
}

func snakeCase(name string) string {
	var snake strings.Builder
	previous := ' '
	for _, c := range name {
		if unicode.IsLower(previous) && unicode.IsUpper(c) {
			snake.WriteByte('_')
		}
		snake.WriteRune(c)
		previous = c
	}
	return snake.String()
}

// isPath reports whether a value says where a secret is. A key in Base64 may start with a slash too.
func isPath(value string) bool {
	if strings.HasPrefix(value, "~/") || strings.HasPrefix(value, "./") {
		return true
	}
	_, err := os.Stat(value)
	return strings.HasPrefix(value, "/") && err == nil
}
