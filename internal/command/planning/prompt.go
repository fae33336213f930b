package planning

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/bloom/action/compiler"
	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/command/workspace"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/project/brief"
	"github.com/bloom/action/internal/project/repos"
	"github.com/bloom/action/prompts"
)

const (
	attended = "The user is here. Ask when the answer would change the result, one question at a time and with your own " +
		"suggestion, but look in the code first. When the work is done, say so, so that they can leave this session."
	unattended = "Nobody can answer questions. Where something is unclear, make the most reasonable choice and write down that you assumed it."
)

// opening is the first message of a conversation about a job, such as "plan".
func (s *Session) opening(job string) (string, error) {
	prompt, err := s.compile("", "context", job)
	if strings.TrimSpace(s.Request) != "" {
		prompt = "# The user's request\n\n" + s.Request + "\n\n# Your situation\n\n" + prompt
	}
	return prompt, err
}

func (s *Session) compile(problems string, templates ...string) (string, error) {
	agents, err := s.Agents()
	if err != nil {
		return "", err
	}
	variables := map[string]string{
		"PROJECT_NAME": s.Name(), "PROJECT_DIR": s.Dir(), "PLAN_FILE": path.Base(s.Tasks), "CLI": s.CLI(s.Tasks),
		"DOCUMENTS": s.describeDocuments(), "REPOSITORIES": s.describeRepos(), "AGENTS": strings.Join(agents.Names(), ", "),
		"PLAN_KEYS": describeKeys("properties"), "TASK_KEYS": describeKeys("definitions.taskKeys.properties"),
		"MANNER": unattended, "PROBLEMS": problems, "REPO_LINE": "", "SCHEMA_LINE": "", "SOURCE": s.describeSource(), "EXISTING": s.describeExisting(),
	}
	if s.Terminal != nil {
		variables["MANNER"] = attended
	}
	if len(s.Config.Repos) > 0 {
		variables["REPO_LINE"] = "\n    repo: " + s.Config.Repos[0].Name
	}
	if schema := s.Path(workspace.SchemaFile); exists(schema) {
		relative, _ := filepath.Rel(s.Dir(), schema) // Rel cannot fail, since both paths are absolute.
		variables["SCHEMA_LINE"] = "# yaml-language-server: $schema=" + relative + "\n"
	}
	var parts []string
	for _, name := range templates {
		text, _ := prompts.Planning(name)
		result, err := compiler.Template{Name: name + ".md", Text: text}.Compile(compiler.Options{Variables: variables})
		if err != nil {
			return "", err
		}
		parts = append(parts, result.Text)
	}
	return strings.Join(parts, "\n"), nil
}

// doneTasks returns the ids of the finished tasks of the folder's plan. A plan that cannot be read has none.
func (f Folder) doneTasks() []string {
	state, err := f.Store().Read(gitstate.State)
	if err != nil {
		return nil
	}
	adoptions, _ := f.Adoptions(state)
	var done []string
	for _, adoption := range adoptions {
		if adoption.File != f.Tasks || adoption.Withdrawn {
			continue
		}
		board, err := f.BoardOf(state, adoption)
		for i := 0; err == nil && i < board.Len(); i++ {
			if board.Status(i) == plan.Done {
				done = append(done, board.TaskID(i))
			}
		}
	}
	return done
}

func (f Folder) describeDocuments() string {
	var lines []string
	for _, name := range brief.DocumentNames() {
		switch {
		case f.filledIn(name):
			lines = append(lines, "- "+name+" is written.")
		case exists(f.file(name)):
			lines = append(lines, "- "+name+" is a template that nobody has filled in.")
		}
	}
	if exists(f.Path(f.Tasks)) {
		lines = append(lines, "- "+path.Base(f.Tasks)+" holds the tasks.")
	}
	return cmp.Or(strings.Join(lines, "\n"), "- Nothing has been written yet.")
}

func (s *Session) describeSource() string {
	switch {
	case s.filledIn(planFile):
		return planFile
	case s.filledIn(prdFile):
		return prdFile
	}
	return "what the user wants"
}

// describeExisting tells the planner what to make of the file that is there.
func (s *Session) describeExisting() string {
	switch done := s.doneTasks(); {
	case !exists(s.Path(s.Tasks)):
		return ""
	case s.shipped:
		return " The plan that is in it has been finished and shipped, so its work is in the code. Replace its tasks with new ones, and keep its defaults."
	case len(done) > 0:
		return " Revise what is in it, and keep the ids of the tasks that stay, since progress is kept by id.\n" +
			"These tasks are done already, and editing one does not run it again, so give new work a new id: " + strings.Join(done, ", ") + "."
	}
	return " Revise or replace what is in it, none of which is done yet."
}

func (f Folder) describeRepos() string {
	var lines []string
	for _, repo := range (workspace.Repos{Workspace: f.Workspace}).List() {
		where := "in " + repo.Path
		if !repo.Cloned {
			where = "not cloned, so you cannot read it"
		} else if repo.Path == "" {
			where = "the bare repository " + repos.CloneDir(f.Top(), repo.Name)
		}
		lines = append(lines, fmt.Sprintf("- `repo: %s` is %s.", repo.Name, where))
	}
	return strings.Join(append(lines, "- A task that names no repo works in "+f.Root+"."), "\n")
}

// describeKeys lists the schema's keys, less those that record progress or are out of date.
func describeKeys(path string) string {
	var lines []string
	for key, property := range gjson.Get(plan.Schema, path).ForEach {
		if about := property.Get("description").String(); !property.Get("deprecated").Bool() && !strings.HasPrefix(about, "Starting progress") {
			lines = append(lines, "- `"+key.String()+"`: "+about)
		}
	}
	return strings.Join(lines, "\n")
}
