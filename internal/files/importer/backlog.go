package importer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/bloom/action/internal/files/plan"
)

// backlogTask is the front matter of a task of Backlog.md.
type backlogTask struct {
	ID           string   `yaml:"id"`
	Title        string   `yaml:"title"`
	Status       string   `yaml:"status"`
	Dependencies []string `yaml:"dependencies"`
	Parent       string   `yaml:"parent_task_id"`
}

var (
	frontMatterPattern = regexp.MustCompile(`(?s)\A\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\z)(.*)`)
	// peoplePattern matches the keys in which the tool accepts "@name" without quotes, which is not YAML.
	peoplePattern    = regexp.MustCompile(`(?m)^(?:assignee|reporter):.*(?:\n[ \t-].*)*`)
	criterionPattern = regexp.MustCompile(`^#\d+\s+`)
	digitsPattern    = regexp.MustCompile(`\d+`)
)

var errNoID = errors.New("it has no id")

// backlogRoot returns the folder of a backlog, given that or its tasks folder. It returns "" for anything else.
func backlogRoot(files fs.FS, name string) string {
	if path.Base(name) == "tasks" {
		name = path.Dir(name)
	}
	tasks, _ := fs.ReadDir(files, path.Join(name, "tasks")) // What cannot be listed is no backlog.
	if slices.ContainsFunc(tasks, func(file fs.DirEntry) bool {
		return strings.Contains(file.Name(), " - ") && path.Ext(file.Name()) == ".md"
	}) {
		return name
	}
	return ""
}

func readBacklog(files fs.FS, root string) (*list, error) {
	l := &list{format: "Backlog.md"}
	var config struct {
		Name     string   `yaml:"project_name"`
		Statuses []string `yaml:"statuses"`
	}
	if text, err := readText(files, path.Join(root, "config.yml")); err == nil {
		if err := yaml.Unmarshal(text, &config); err != nil {
			return nil, fmt.Errorf("%s: %w", path.Join(root, "config.yml"), err)
		}
	}
	l.title = config.Name
	finished := ""
	if len(config.Statuses) > 0 {
		finished = config.Statuses[len(config.Statuses)-1]
	}
	for _, folder := range []string{"tasks", "completed"} {
		found, _ := fs.ReadDir(files, path.Join(root, folder)) // There need be no completed ones.
		for _, file := range found {
			if file.IsDir() || !strings.EqualFold(path.Ext(file.Name()), ".md") {
				continue
			}
			if err := l.addBacklogTask(files, path.Join(root, folder, file.Name()), finished); err != nil {
				return nil, err
			}
		}
	}
	if drafts, _ := fs.ReadDir(files, path.Join(root, "drafts")); len(drafts) > 0 {
		l.leaveOut("the drafts in %s", path.Join(root, "drafts"))
	}
	slices.SortStableFunc(l.entries, func(a, b *entry) int { return slices.Compare(numbersOf(a.key), numbersOf(b.key)) })
	for _, e := range l.entries {
		e.parent = l.backlogKey(e.parent)
		for i, need := range e.needs {
			e.needs[i] = l.backlogKey(need)
		}
	}
	return l, nil
}

func (l *list) addBacklogTask(files fs.FS, name, finished string) error {
	text, err := readText(files, name)
	if err != nil {
		return err
	}
	parts := frontMatterPattern.FindSubmatch(text)
	if parts == nil {
		l.leaveOut("%s, which has no front matter", name)
		return nil
	}
	var task backlogTask
	if err := yaml.Unmarshal(peoplePattern.ReplaceAll(parts[1], nil), &task); err != nil || task.ID == "" {
		l.leaveOut("%s, whose front matter cannot be read: %v", name, cmp.Or(err, errNoID))
		return nil
	}
	e := &entry{key: task.ID, name: task.ID, title: task.Title, needs: task.Dependencies, parent: task.Parent, status: statusOf(strings.ToLower(task.Status))}
	if path.Base(path.Dir(name)) == "completed" || finished != "" && strings.EqualFold(task.Status, finished) {
		e.status = plan.Done
	}
	for _, s := range parseOutline(parts[2]).sections {
		switch heading := strings.ToLower(s.heading); {
		case heading == "description" || heading == "":
			e.instructions = paragraphs(e.instructions, s.prose)
		case strings.HasPrefix(heading, "acceptance criteria"):
			for _, box := range s.boxes {
				e.criteria = append(e.criteria, criterionPattern.ReplaceAllString(box.text, ""))
			}
		}
	}
	e.instructions = paragraphs(e.instructions, "Read the whole task in "+name)
	l.entries = append(l.entries, e)
	return nil
}

// backlogKey returns the id of the task that a reference means. It may differ in case, zeros and prefix.
func (l *list) backlogKey(reference string) string {
	for _, means := range []func(id string) bool{
		func(id string) bool { return strings.EqualFold(id, reference) },
		func(id string) bool {
			return len(numbersOf(id)) > 0 && slices.Equal(numbersOf(id), numbersOf(reference))
		},
	} {
		if i := slices.IndexFunc(l.entries, func(e *entry) bool { return means(e.key) }); i >= 0 && reference != "" {
			return l.entries[i].key
		}
	}
	return reference
}

func numbersOf(id string) (numbers []int) {
	for _, digits := range digitsPattern.FindAllString(id, -1) {
		n, _ := strconv.Atoi(digits) // One that is too large sorts last.
		numbers = append(numbers, n)
	}
	return numbers
}
