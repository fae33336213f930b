package git

import (
	"bufio"
	"compress/zlib"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
)

// ErrMissingObject is returned for an object that the repository does not have.
var ErrMissingObject = errors.New("missing or damaged object")

// ObjectReader reads loose objects itself, and the others through one long-lived `git cat-file`,
// so that its cost does not grow with the repository's packs. It is safe for concurrent use.
type ObjectReader struct {
	repo *Repo

	mu      sync.Mutex
	cmd     *exec.Cmd
	request io.WriteCloser
	reply   *bufio.Reader
}

// ObjectReader returns a reader, which starts git when it first needs it.
func (r *Repo) ObjectReader() *ObjectReader { return &ObjectReader{repo: r} }

// Read returns the content of the object that name resolves to.
func (o *ObjectReader) Read(name string) ([]byte, error) {
	_, content, err := o.Peek(Hash(name), math.MaxInt)
	return content, err
}

func (o *ObjectReader) exchange(name string, limit int) (size int, content []byte, err error) {
	if _, err := io.WriteString(o.request, name+"\n"); err != nil {
		return 0, nil, err
	}
	header, err := o.reply.ReadString('\n')
	if err != nil {
		return 0, nil, err
	}
	size, err = strconv.Atoi(strings.TrimSpace(header[strings.LastIndexByte(header, ' ')+1:]))
	if err != nil {
		return 0, nil, fmt.Errorf("%w %s; `git fsck` says more", ErrMissingObject, name)
	}
	if size > limit {
		_, err = o.reply.Discard(size + 1)
		return size, nil, err
	}
	content = make([]byte, size+1)
	_, err = io.ReadFull(o.reply, content)
	return size, content[:size], err
}

func (o *ObjectReader) start() error {
	cmd := o.repo.command(context.Background(), Call{Args: []string{"cat-file", "--batch"}})
	request, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	reply, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("git cat-file: %w", err)
	}
	o.cmd, o.request, o.reply = cmd, request, bufio.NewReader(reply)
	return nil
}

// Close ends the git process, if one was started.
func (o *ObjectReader) Close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stop()
}

func (o *ObjectReader) stop() {
	if o.cmd != nil {
		_ = o.request.Close()
		_ = o.cmd.Wait()
		o.cmd = nil
	}
}

// AddPack stores a pack file in the repository.
func (r *Repo) AddPack(ctx context.Context, pack io.Reader) error {
	_, err := r.Exec(ctx, Call{Args: []string{"index-pack", "--stdin"}, Stdin: pack})
	return err
}

// Peek returns the size of an object, and its content unless that is larger than limit.
func (o *ObjectReader) Peek(object Hash, limit int) (size int, content []byte, err error) {
	if size, content, err = o.peekLoose(object, limit); err == nil {
		return size, content, nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.cmd == nil {
		if err := o.start(); err != nil {
			return 0, nil, err
		}
	}
	size, content, err = o.exchange(string(object), limit)
	if err != nil && !errors.Is(err, ErrMissingObject) {
		o.stop()
		return 0, nil, fmt.Errorf("%w %s (git cat-file: %w); `git fsck` says more", ErrMissingObject, object, err)
	}
	return size, content, err
}

func (o *ObjectReader) peekLoose(object Hash, limit int) (int, []byte, error) {
	if !IsHash(string(object)) {
		return 0, nil, ErrMissingObject
	}
	file, err := os.Open(o.repo.LoosePath(object))
	if err != nil {
		return 0, nil, err
	}
	defer file.Close()
	inflated, err := zlib.NewReader(file)
	if err != nil {
		return 0, nil, err
	}
	reader := bufio.NewReaderSize(inflated, 64)
	header, err := reader.ReadString(0) // The header is the type, a space, the size and a NUL byte.
	if err != nil {
		return 0, nil, err
	}
	size, err := strconv.Atoi(header[strings.IndexByte(header, ' ')+1 : len(header)-1])
	if err != nil || size > limit {
		return size, nil, err
	}
	content, err := io.ReadAll(reader)
	return len(content), content, err
}

// LoosePath is the file that holds an object for as long as it is in no pack.
func (r *Repo) LoosePath(object Hash) string {
	return filepath.Join(r.CommonDir, "objects", string(object[:2]), string(object[2:]))
}
