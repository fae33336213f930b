package proc

import (
	"io"
	"os"
	"os/exec"
)

// WithFiles is for a launcher that has another process start the command. It turns the streams of spec into
// three files for run to hand over, and returns once run has, and all that was written has been passed on.
func WithFiles(spec Spec, run func(stdin, stdout, stderr *os.File) (int, error)) (exitCode int, err error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return -1, err
	}
	defer null.Close()
	var pipes streams
	defer pipes.finish()
	var cmd exec.Cmd
	if err := pipes.attach(&cmd, spec); err != nil {
		return -1, err
	}
	stdin, isFile := cmd.Stdin.(*os.File)
	if !isFile {
		stdin = null
	}
	output := func(w io.Writer) *os.File {
		if file, isFile := w.(*os.File); isFile {
			return file
		}
		return null
	}
	return run(stdin, output(cmd.Stdout), output(cmd.Stderr))
}
