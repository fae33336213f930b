// Package lint checks prompt templates, prompt files and plans before they are committed.
package lint

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bloom/action/compiler"
	"github.com/bloom/action/dynprompt"
	"github.com/bloom/action/internal/system/git"
	"github.com/bloom/action/internal/text/textfile"
)

// A File is content to check, with the path to report it under.
type File struct {
	Path    string
	Content []byte
}

// IsPlan reports whether the file is a plan, as opposed to a prompt or template.
func (f File) IsPlan() bool {
	extension := filepath.Ext(f.Path)
	return extension == ".yaml" || extension == ".yml"
}

// Prompt returns the mistakes in a .prompt.md file or a template.
func Prompt(f File) []*compiler.SyntaxError {
	if strings.HasSuffix(strings.ToLower(f.Path), dynprompt.Extension) {
		_, err := dynprompt.Parse(f.Path, f.Content)
		return flatten(f.Path, err)
	}
	text, err := textfile.Decode(f.Content)
	if bad, ok := errors.AsType[*textfile.EncodingError](err); ok {
		return []*compiler.SyntaxError{{File: f.Path, Line: bad.Line, Message: bad.Error()}}
	}
	return flatten(f.Path, compiler.Template{Name: f.Path, Text: string(text)}.Check())
}

func flatten(path string, err error) (mistakes []*compiler.SyntaxError) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			mistakes = append(mistakes, flatten(path, err)...)
		}
	} else if mistake, ok := errors.AsType[*compiler.SyntaxError](err); ok {
		mistakes = append(mistakes, mistake)
	} else if err != nil {
		mistakes = append(mistakes, &compiler.SyntaxError{File: path, Line: 1, Message: err.Error()})
	}
	return mistakes
}

// Staged returns what the next commit would hold of the files that Bloom uses.
func Staged(ctx context.Context, repo *git.Repo) ([]File, error) {
	staged, err := repo.Staged(ctx, Patterns())
	if err != nil {
		return nil, err
	}
	files, err := readBlobs(repo, staged)
	if err != nil {
		return nil, err
	}
	return Used(ctx, repo, files)
}

// Tracked returns the files in the index that Bloom would use. If planFile is set, that is the only plan among them.
func Tracked(ctx context.Context, repo *git.Repo, planFile string) ([]File, error) {
	patterns := Patterns()
	if planFile != "" {
		patterns = append(promptPatterns(), planFile)
	}
	tracked, err := repo.Tracked(ctx, patterns)
	if err != nil {
		return nil, err
	}
	files, err := readBlobs(repo, tracked)
	return slices.DeleteFunc(files, func(file File) bool { return planFile == "" && file.IsPlan() && !looksLikePlan(file) }), err
}

func readBlobs(repo *git.Repo, staged []git.StagedFile) ([]File, error) {
	objects := repo.ObjectReader()
	defer objects.Close()
	var files []File
	for _, file := range staged {
		if isDocumentation(file.Path) {
			continue
		}
		content, err := objects.Read(string(file.Blob))
		if err != nil {
			return nil, fmt.Errorf("read the staged %s: %w", file.Path, err)
		}
		files = append(files, File{Path: file.Path, Content: content})
	}
	return files, nil
}

// Read returns the named files, and the Markdown files below the named folders.
func Read(paths []string) ([]File, error) {
	var files []File
	add := func(path string) error {
		content, err := os.ReadFile(path)
		files = append(files, File{Path: path, Content: content})
		return err
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err == nil && info.IsDir() {
			// The separator makes the walk enter a folder that is a link.
			err = filepath.WalkDir(path+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
				switch {
				case err != nil:
					return err
				case entry.Name() == ".git" && entry.IsDir(), entry.Name() == "node_modules":
					return fs.SkipDir
				case entry.IsDir(), filepath.Ext(path) != ".md", isDocumentation(path):
					return nil
				}
				return add(path)
			})
		} else if err == nil {
			err = add(path)
		}
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// isDocumentation picks out the pages that sit among templates and may quote broken ones.
func isDocumentation(path string) bool {
	name := filepath.Base(path)
	return name == "README.md" || name == "CAPABILITY_MAPPING.md"
}
