package project

import (
	"fmt"
	"sync"

	"github.com/bloom/action/internal/text/words"
)

// warner tells the user each warning once.
type warner struct {
	tell     func(message string)
	told     sync.Map // message → true
	unsigned sync.Once
}

// Warnf passes a message to [Options.Warn], once.
func (w *warner) Warnf(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if _, repeated := w.told.LoadOrStore(message, true); !repeated && w.tell != nil {
		w.tell(message)
	}
}

// WarnOfUnsigned says, once, that commits are not signed as the user's are.
func (w *warner) WarnOfUnsigned(cause error) {
	w.unsigned.Do(func() {
		w.Warnf("commits cannot be signed without a person, so the work lands unsigned until you unlock the key: %s", words.Line(cause.Error(), 300))
	})
}
