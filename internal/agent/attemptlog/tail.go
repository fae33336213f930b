package attemptlog

import (
	"bytes"
	"io"
	"os"
	"strings"

	"github.com/bloom/action/internal/text/words"
)

// An End is the last part of a log.
type End struct {
	// Text is inert for a terminal.
	Text string `json:"text"`
	// Found is false for an attempt that ran in another clone.
	Found bool `json:"found"`
	// Truncated says that there is more before Text.
	Truncated bool `json:"truncated"`
}

// Tail returns the whole lines in the last limit bytes of the log at path, which may still be growing.
func Tail(path string, limit int64) End {
	var end End
	var data []byte
	for _, suffix := range []string{newestSuffix, olderSuffix, ""} {
		part, whole, err := lastBytes(path+suffix, limit-int64(len(data)))
		if err != nil {
			continue
		}
		if end.Found, data = true, append(part, data...); !whole {
			end.Truncated = true
			break
		}
	}
	if _, rest, _ := bytes.Cut(data, []byte("\n")); end.Truncated && len(rest) > 0 {
		data = rest
	}
	end.Text = words.Inert(strings.ToValidUTF8(string(data), "\uFFFD"))
	return end
}

func lastBytes(path string, limit int64) (data []byte, whole bool, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, false, err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return nil, false, err
	}
	data = make([]byte, min(size, limit))
	_, err = file.ReadAt(data, size-int64(len(data)))
	return data, size <= limit, err
}
