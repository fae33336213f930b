package proc

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"reflect"
	"sync"
	"time"
)

// lastRead bounds the wait on a pipe that some process outside the tree still holds.
const lastRead = 100 * time.Millisecond

// streams connects a command to its readers and writers. os/exec would wait
// for the pipes to close, which a forgotten background process prevents.
type streams struct {
	childEnds []*os.File
	input     *os.File
	outputs   []*os.File
	copying   sync.WaitGroup
}

func (s *streams) attach(cmd *exec.Cmd, spec Spec) (err error) {
	if cmd.Stdin, err = s.feed(spec.Stdin); err != nil {
		return err
	}
	if cmd.Stdout, err = s.collect(spec.Stdout); err != nil {
		return err
	}
	if spec.Stderr != nil && reflect.ValueOf(spec.Stderr).Comparable() && spec.Stderr == spec.Stdout {
		cmd.Stderr = cmd.Stdout
		return nil
	}
	cmd.Stderr, err = s.collect(spec.Stderr)
	return err
}

func (s *streams) feed(from io.Reader) (io.Reader, error) {
	if _, isFile := from.(*os.File); isFile || from == nil {
		return from, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.childEnds, s.input = append(s.childEnds, r), w
	go func() {
		_, _ = io.Copy(w, from) // a command need not read all its input
		w.Close()
	}()
	return r, nil
}

func (s *streams) collect(to io.Writer) (io.Writer, error) {
	if _, isFile := to.(*os.File); isFile || to == nil {
		return to, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.childEnds, s.outputs = append(s.childEnds, w), append(s.outputs, r)
	s.copying.Go(func() { drain(to, r) })
	return w, nil
}

// drain keeps reading when the writer fails, or the command would block on a full pipe.
func drain(to io.Writer, pipe *os.File) {
	defer pipe.Close()
	buf := make([]byte, 64<<10)
	for extended := false; ; {
		n, err := pipe.Read(buf)
		if n > 0 {
			_, _ = to.Write(buf[:n])
		}
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded) && !extended:
			// A slow writer may have used up the time: what is in the pipe is still owed.
			extended = true
			_ = pipe.SetReadDeadline(time.Now().Add(lastRead))
		case err != nil:
			return
		}
	}
}

func (s *streams) closeChildEnds() {
	for _, f := range s.childEnds {
		f.Close()
	}
	s.childEnds = nil
}

func (s *streams) finish() {
	s.closeChildEnds()
	if s.input != nil {
		s.input.Close()
	}
	for _, pipe := range s.outputs {
		_ = pipe.SetReadDeadline(time.Now().Add(lastRead))
	}
	s.copying.Wait()
}
