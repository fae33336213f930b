// Package attemptlog keeps what an attempt printed, within a bounded size on disk.
package attemptlog

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/bloom/action/internal/text/words"
)

// partSize bounds each of a log's three files: its start, and its last two parts.
const partSize = 32 << 20

const olderSuffix, newestSuffix = ".older", ".newest"

// Writer appends to a log. It is safe for concurrent use, and never fails: a
// full disk must not stop an agent by way of its output.
type Writer struct {
	mu   sync.Mutex
	path string
	file *os.File
	size int64
}

// Open starts or continues the log at path.
func Open(path string) *Writer {
	w := &Writer{path: path}
	_ = os.MkdirAll(filepath.Dir(path), 0o777)
	if _, err := os.Stat(path + newestSuffix); err == nil {
		path += newestSuffix
	}
	w.open(path)
	return w
}

func (w *Writer) open(path string) {
	w.file, _ = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	w.size, _ = w.file.Seek(0, io.SeekEnd)
}

func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.size >= partSize {
		_ = w.file.Close()
		_ = os.Rename(w.path+newestSuffix, w.path+olderSuffix)
		w.open(w.path + newestSuffix)
	}
	n, _ := w.file.Write(p)
	w.size += int64(n)
	return len(p), nil
}

// Close closes the log.
func (w *Writer) Close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	_ = w.file.Close()
}

// Copy writes the log at path to w, inert for a terminal, and reports whether there is one.
func Copy(w io.Writer, path string) (found bool, err error) {
	buffered := bufio.NewWriter(w)
	for _, suffix := range []string{"", olderSuffix, newestSuffix} {
		file, err := os.Open(path + suffix)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return found, err
		}
		if found = true; suffix == olderSuffix {
			_, _ = buffered.WriteString("\n[the log is long, and its middle may have been dropped]\n")
		}
		if err := errors.Join(copyInert(buffered, file), file.Close()); err != nil {
			return found, err
		}
	}
	return found, buffered.Flush()
}

func copyInert(w *bufio.Writer, r io.Reader) error {
	for lines := bufio.NewReaderSize(r, 1<<20); ; {
		line, err := lines.ReadSlice('\n')
		if _, err := w.WriteString(words.Inert(string(line))); err != nil {
			return err
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
}
