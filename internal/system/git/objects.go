package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"sync"
)

// ErrMissingObject is returned for an object that the repository does not have.
var ErrMissingObject = errors.New("missing or damaged object")

// ObjectReader reads objects through one long-lived `git cat-file`, so that its
// cost does not grow with the repository's packs. It is safe for concurrent use.
type ObjectReader struct {
	repo *Repo

	mu      sync.Mutex
	cmd     *exec.Cmd
	request io.WriteCloser
	reply   *bufio.Reader
}

// ObjectReader returns a reader, which starts git on first use.
func (r *Repo) ObjectReader() *ObjectReader { return &ObjectReader{repo: r} }

// Read returns the content of the object that name resolves to.
func (o *ObjectReader) Read(name string) ([]byte, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.cmd == nil {
		if err := o.start(); err != nil {
			return nil, err
		}
	}
	data, err := o.exchange(name)
	if err != nil && !errors.Is(err, ErrMissingObject) {
		o.stop()
		return nil, fmt.Errorf("%w %s (git cat-file: %w); `git fsck` says more", ErrMissingObject, name, err)
	}
	return data, err
}

func (o *ObjectReader) exchange(name string) ([]byte, error) {
	if _, err := io.WriteString(o.request, name+"\n"); err != nil {
		return nil, err
	}
	header, err := o.reply.ReadString('\n')
	if err != nil {
		return nil, err
	}
	size, err := strconv.Atoi(strings.TrimSpace(header[strings.LastIndexByte(header, ' ')+1:]))
	if err != nil {
		return nil, fmt.Errorf("%w %s; `git fsck` says more", ErrMissingObject, name)
	}
	data := make([]byte, size+1)
	_, err = io.ReadFull(o.reply, data)
	return data[:size], err
}

func (o *ObjectReader) start() error {
	cmd := o.repo.command(context.Background(), call{args: []string{"cat-file", "--batch"}})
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
	_, err := r.run(ctx, call{args: []string{"index-pack", "--stdin"}, stdin: pack})
	return err
}
