package yamlfile

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/bloom/action/internal/text/textfile"
)

type everyKind struct {
	Text   string               `yaml:"text"`
	Flag   bool                 `yaml:"flag"`
	Count  *int                 `yaml:"count"`
	Amount float64              `yaml:"amount"`
	Wait   Duration             `yaml:"wait"`
	List   []string             `yaml:"list"`
	Inner  []*everyKind         `yaml:"inner"`
	Rest   map[string]everyKind `yaml:",inline"`
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("text: 1.10\nflag: Yes\ncount: '2'\namount: $5\nwait: 2 hours\nlist: one\nother: &o {list: [a: b]}\ninner: [{<<: *o}]\n"))
	f.Add([]byte("```yaml\ninner: &self [{inner: *self}]\n<<<<<<< a\n\ttext:\u00a0x\n=======\n>>>>>>> b\n---\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		read := func(data []byte) (value everyKind, file *File) {
			file = Parse("f", data)
			Decode(file, file.Root, &value)
			return value, file
		}
		value, file := read(data)
		for _, problem := range file.Problems {
			if problem.Line < 1 || problem.Message == "" {
				t.Fatalf("a problem with no line or cause: %+v", problem)
			}
		}
		if file.Problems.Err() != nil {
			return
		}
		text, _ := textfile.Decode(data)
		if bytes.Contains(text, []byte("\ufeff")) {
			return
		}
		again, file := read(append([]byte("\ufeff"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...))
		if file.Problems.Err() != nil || !reflect.DeepEqual(value, again) {
			t.Fatalf("saved on Windows, %+v reads as %+v: %v", value, again, file.Problems)
		}
	})
}
