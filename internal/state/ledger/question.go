package ledger

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bloom/action/gitstate"
	"github.com/bloom/action/internal/files/plan"
	"github.com/bloom/action/internal/text/slug"
	"github.com/bloom/action/internal/text/suggest"
)

// ErrAnswered refuses a second answer to a question.
var ErrAnswered = errors.New("the first answer stands")

// QuestionType says what answers a question takes.
type QuestionType string

// The types of question.
const (
	Open   QuestionType = "open"
	YesNo  QuestionType = "yes_no"
	Choice QuestionType = "choice"
)

// QuestionStatus says whether a question has its answer.
type QuestionStatus string

// The statuses of a question.
const (
	Pending  QuestionStatus = "pending"
	Answered QuestionStatus = "answered"
)

// Question is something that an agent, or a checkpoint, needs to know from a person.
type Question struct {
	ID      string       `json:"id"`
	Plan    string       `json:"plan"`
	Task    string       `json:"task"`
	Agent   string       `json:"agent"`
	Text    string       `json:"question"`
	Type    QuestionType `json:"type"`
	Choices []string     `json:"choices,omitempty"`
	OnYes   plan.Status  `json:"on_yes,omitempty"`
	OnNo    plan.Status  `json:"on_no,omitempty"`
	AddNote bool         `json:"add_note,omitempty"`
	AskedAt time.Time    `json:"asked_at,omitzero"`

	Status     QuestionStatus `json:"status"`
	Answer     string         `json:"answer"`
	AnsweredBy string         `json:"answered_by,omitempty"`
	AnsweredAt time.Time      `json:"answered_at,omitzero"`
}

// CheckpointQuestion is what a checkpoint asks. Its id follows from the task's
// progress, so runners that reach it together ask it once.
func CheckpointQuestion(adoption Adoption, t *plan.Task, p *Progress) Question {
	text := strings.TrimSpace(t.Label() + "\n\n" + t.Instructions)
	for _, criterion := range t.AcceptanceCriteria {
		text += "\n- " + criterion
	}
	return Question{
		ID:   "q-" + slug.Hash(fmt.Sprintf("%q %d %q %d", adoption.ID, adoption.Since.UnixMilli(), t.ID, len(p.Answers)))[:8],
		Plan: adoption.ID, Task: t.ID, Agent: "checkpoint", Text: text, Type: YesNo, OnYes: plan.Done, OnNo: plan.Blocked,
	}
}

// Effect is the operation that makes an answered question take effect on its task.
func (q *Question) Effect() *UseAnswer {
	use := &UseAnswer{Key: Key{q.Plan, q.Task}, Exchange: Exchange{q.ID, q.Text, q.Answer, q.AnsweredBy}, AddNote: q.AddNote}
	if yes, decided := yesOrNo(q.Answer); decided && yes {
		use.Status = q.OnYes
	} else if decided {
		use.Status = q.OnNo
	}
	return use
}

// Form shows what an answer looks like.
func (q *Question) Form() string {
	switch {
	case q.Type == YesNo:
		return "<yes|no>"
	case len(q.Choices) > 0:
		return "<" + strings.Join(q.Choices, "|") + ">"
	}
	return "<answer>"
}

// yesOrNo reads the yes or no that an answer starts with.
func yesOrNo(answer string) (yes, decided bool) {
	first, _, _ := strings.Cut(strings.Join(strings.Fields(strings.ToLower(answer)), " "), " ")
	first = strings.TrimRight(first, ".,:;!")
	yes = slices.Contains([]string{"yes", "y", "true", "ok", "approve", "approved", "lgtm"}, first)
	return yes, yes || slices.Contains([]string{"no", "n", "false", "reject", "rejected"}, first)
}

// accept returns an answer as it is stored, or refuses one that does not fit the question.
func (q *Question) accept(answer string) (string, error) {
	answer = strings.TrimSpace(answer)
	yes, decided := yesOrNo(answer)
	switch {
	case answer == "":
		return "", gitstate.Refuse("the answer to %s is empty", q.ID)
	case q.Type == YesNo && !decided:
		return "", gitstate.Refuse("%s takes yes or no; start the answer with one of them", q.ID)
	case q.Type == YesNo && len(strings.Fields(answer)) == 1:
		return map[bool]string{true: "yes", false: "no"}[yes], nil
	case q.Type != Choice || len(q.Choices) == 0:
		return answer, checkLength("answer", answer)
	}
	if i := slices.IndexFunc(q.Choices, func(choice string) bool { return strings.EqualFold(choice, answer) }); i >= 0 {
		return q.Choices[i], nil
	}
	if n, err := strconv.Atoi(answer); err == nil && 1 <= n && n <= len(q.Choices) {
		return q.Choices[n-1], nil
	}
	// A lone number or a near miss is a slip. Anything else is the person's own answer.
	_, notNumber := strconv.Atoi(answer)
	if hint := suggest.Hint(answer, q.Choices); notNumber == nil || hint != "" && len(strings.Fields(answer)) == 1 {
		return "", gitstate.Refuse("%s takes one of %s, or an answer in your own words%s", q.ID, strings.Join(q.Choices, ", "), hint)
	}
	return answer, checkLength("answer", answer)
}

const questionsDir = "questions"

func recordPath(dir, id string) string { return dir + "/" + slug.Of(id) + ".json" }

func loadAll[T any](r gitstate.Reader, dir string) ([]*T, error) {
	names, err := r.List(dir)
	records := make([]*T, len(names))
	for i, name := range names {
		if records[i], err = gitstate.Load[T](r, dir+"/"+name); err != nil {
			return nil, err
		}
	}
	return records, err
}

// Questions returns every plan's questions, oldest first.
func Questions(r gitstate.Reader) ([]*Question, error) {
	questions, err := loadAll[Question](r, questionsDir)
	slices.SortStableFunc(questions, func(a, b *Question) int { return a.AskedAt.Compare(b.AskedAt) })
	return questions, err
}

// QuestionOf returns the question with an id, or refuses with the nearest one.
func QuestionOf(r gitstate.Reader, id string) (*Question, error) {
	q, err := gitstate.Load[Question](r, recordPath(questionsDir, id))
	if q != nil || err != nil {
		return q, err
	}
	ids, err := r.List(questionsDir)
	for i := range ids {
		ids[i] = strings.TrimSuffix(ids[i], ".json")
	}
	return nil, cmp.Or(err, gitstate.Refuse("no question %q%s", id, cmp.Or(suggest.Hint(id, ids), "; `bloom questions` lists them")))
}

// onQuestions is embedded by the operations on refs/bloom/questions.
type onQuestions struct{}

// Log implements [gitstate.Op].
func (onQuestions) Log() gitstate.Log { return gitstate.Questions }

// Ask stores a question, unless one with its id is there already.
type Ask struct {
	onQuestions
	Question
}

// Kind implements [gitstate.Op].
func (*Ask) Kind() string { return "ask" }

// Summary implements [gitstate.Op].
func (o *Ask) Summary() string { return "Ask " + o.ID + ": " + o.Text }

// Apply implements [gitstate.Op].
func (o *Ask) Apply(tx *gitstate.Tx) error {
	if existing, err := tx.Get(recordPath(questionsDir, o.ID)); existing != nil || err != nil {
		return err
	}
	q := o.Question
	q.Status, q.AskedAt = Pending, tx.Time
	return cmp.Or(checkLength("question", q.Text), gitstate.Save(tx, recordPath(questionsDir, q.ID), q))
}

// Answer answers a question. The first answer wins.
type Answer struct {
	onQuestions
	ID   string `json:"id"`
	Text string `json:"text"`
	// By names who answered, if that is not the operation's actor.
	By string `json:"by,omitempty"`
}

// Kind implements [gitstate.Op].
func (*Answer) Kind() string { return "answer" }

// Summary implements [gitstate.Op].
func (o *Answer) Summary() string { return "Answer " + o.ID + ": " + o.Text }

// Apply implements [gitstate.Op].
func (o *Answer) Apply(tx *gitstate.Tx) error {
	q, err := QuestionOf(tx, o.ID)
	if err != nil {
		return err
	}
	if q.Status == Answered {
		return gitstate.Refuse("%s was already answered by %s (%q); %w", q.ID, q.AnsweredBy, q.Answer, ErrAnswered)
	}
	if q.Answer, err = q.accept(o.Text); err != nil {
		return err
	}
	q.Status, q.AnsweredBy, q.AnsweredAt = Answered, cmp.Or(o.By, tx.Actor), tx.Time
	return gitstate.Save(tx, recordPath(questionsDir, q.ID), q)
}

// ClearAnswered removes questions whose answers its author has seen take effect.
type ClearAnswered struct {
	onQuestions
	IDs []string `json:"ids"`
}

// Kind implements [gitstate.Op].
func (*ClearAnswered) Kind() string { return "clear-answered" }

// Summary implements [gitstate.Op].
func (o *ClearAnswered) Summary() string { return "Clear " + strings.Join(o.IDs, ", ") }

// Apply implements [gitstate.Op].
func (o *ClearAnswered) Apply(tx *gitstate.Tx) error {
	for _, id := range o.IDs {
		tx.Delete(recordPath(questionsDir, id))
	}
	return nil
}

// Forget removes the questions and messages of a plan that starts over, whose answers would otherwise count again.
type Forget struct {
	onQuestions
	Plan string `json:"plan"`
}

// Kind implements [gitstate.Op].
func (*Forget) Kind() string { return "forget" }

// Summary implements [gitstate.Op].
func (o *Forget) Summary() string { return "Forget the questions and messages of " + o.Plan }

// Apply implements [gitstate.Op].
func (o *Forget) Apply(tx *gitstate.Tx) error {
	questions, questionsErr := Questions(tx)
	messages, messagesErr := Interjections(tx)
	for _, q := range questions {
		if q.Plan == o.Plan {
			tx.Delete(recordPath(questionsDir, q.ID))
		}
	}
	for _, message := range messages {
		if message.Plan == o.Plan {
			tx.Delete(recordPath(interjectionsDir, message.ID))
		}
	}
	return errors.Join(questionsErr, messagesErr)
}
