package gate

import (
	"debug/elf"
	"debug/macho"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// toolOutput has the names that only compilers, package managers, test runners and agents' own CLIs make.
var toolOutput = strings.Fields(`
	node_modules bower_components .npm .yarn .pnpm-store .pnp.* .next .nuxt .svelte-kit .turbo .vite .parcel-cache .angular .output *.tsbuildinfo .eslintcache
	.stylelintcache .nyc_output next-env.d.ts *.tgz package-lock.json yarn.lock pnpm-lock.yaml __pycache__ *.py[cod] .venv venv .tox .nox .eggs *.egg-info .hypothesis
	.*_cache uv.lock poetry.lock Cargo.lock Gemfile.lock composer.lock .bundle .gradle _build .build .dart_tool .terraform bazel-* cmake-build-*
	.tmp .cache *.log coverage.* .coverage* htmlcov lcov.info cover.* *.cov *.out *.test *.prof test-results playwright-report
	*.o *.a *.so *.dylib *.exe *.class *.swp .DS_Store .idea .vscode .claude .codex .opencode .gemini .copilot .cline .husky`)

// buildFolders are ordinary words. They name build output beside a project's manifest, and may name source anywhere else.
var buildFolders = strings.Fields("build dist out bin obj target vendor env tmp temp cache logs coverage")

var (
	manifests  = "{package.json,Cargo.toml,go.mod,pyproject.toml,setup.py,Gemfile,composer.json,pom.xml,build.gradle*,CMakeLists.txt,Makefile,*.csproj}"
	sourceFile = "**/*.{go,rs,py,js,jsx,ts,tsx,rb,java,kt,swift,cs,c,cc,cpp,h,php,sh}"
	// neverWork has the names that are not meant to be committed, even where git does not ignore them.
	neverWork = "**/{node_modules/**,__pycache__/**,.venv/**,venv/bin/*,*.egg-info/**,*.pyc,coverage.out,coverage.xml,.coverage,.DS_Store}"
)

// UnusualIgnored returns those of the ignored paths that are not the usual output of a build, and so may be work.
func UnusualIgnored(dir string, paths []string) []string {
	files := os.DirFS(dir)
	has := func(folder, pattern string) bool {
		sub, err := fs.Sub(files, folder)
		if err != nil {
			return false
		}
		found, _ := doublestar.Glob(sub, pattern) // The patterns are well formed.
		return len(found) > 0
	}
	return slices.DeleteFunc(slices.Clone(paths), func(ignored string) bool {
		parent := "."
		for part := range strings.SplitSeq(ignored, "/") {
			folder := path.Join(parent, part)
			if slices.ContainsFunc(toolOutput, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, part) }) {
				return true
			}
			// Builds copy and generate source files, but not into bin, where people keep their scripts.
			besideManifest := part != "bin" && (parent == "." || has(parent, manifests))
			if slices.Contains(buildFolders, part) && (besideManifest || !has(folder, sourceFile)) {
				return true
			}
			parent = folder
		}
		return isProgram(filepath.Join(dir, ignored))
	})
}

// isProgram reports whether a file is a compiled program, which `go build` and `cc` name after the project.
func isProgram(path string) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	if program, err := elf.Open(path); err == nil {
		return program.Close() == nil
	}
	program, err := macho.Open(path)
	return err == nil && program.Close() == nil
}
