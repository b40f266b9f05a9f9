package proc

import "io"

// A Pipe is the standard input and output of a program, for a library that does its own framing.
type Pipe struct {
	io.Reader
	io.Writer
	process *Process
}

// Open runs a program. The caller must close the pipe.
func Open(spec Spec) (*Pipe, error) {
	p, err := start(spec, false)
	if err != nil {
		return nil, err
	}
	return &Pipe{p.stdout, p.stdin, p}, nil
}

// Close ends the program and all that it started, and waits for that. It may be called again.
func (p *Pipe) Close() error {
	_ = p.process.stdin.Close()
	p.process.Stop()
	_ = p.process.stdout.Close()
	return nil
}

// LastWords returns the end of the program's recent errors, or "".
func (p *Pipe) LastWords() string { return p.process.stderr.lastWords() }
