// Package fault defines the errors that are meant for the user. Each has a
// code for programs, and a message that names the cause and what to do.
package fault

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"
)

// Code is the kind of a failure.
type Code string

// The codes of the protocol.
const (
	InvalidInput     Code = "INVALID_INPUT"     // An argument or the configuration is wrong.
	NotFound         Code = "NOT_FOUND"         // No such session, approval, call, rule or blob.
	Conflict         Code = "CONFLICT"          // The session's state does not allow this now.
	Denied           Code = "DENIED"            // A rule, the caller's role or the system forbids it.
	Untrusted        Code = "UNTRUSTED"         // It needs project settings that are not trusted.
	TooLarge         Code = "TOO_LARGE"         // Over a limit, which the message names.
	AgentUnavailable Code = "AGENT_UNAVAILABLE" // The agent is not installed or does not answer.
	Unsupported      Code = "UNSUPPORTED"       // This agent or this release cannot do it.
	ArchiveFailed    Code = "ARCHIVE_FAILED"    // The archive cannot be reached, or has failed.
	StoreFailed      Code = "STORE_FAILED"      // The store or its daemon cannot be read, written or reached.
)

// Error is a failure with a code.
type Error struct {
	Code     Code
	loss     string // Set only by Unconfirmed and NeedsTakeOver.
	takeOver bool
	err      error
}

// New formats an error as [fmt.Errorf] does, and gives it a code.
func New(code Code, format string, args ...any) error {
	return &Error{Code: code, err: fmt.Errorf(format, args...)}
}

func (e *Error) Error() string { return e.err.Error() }
func (e *Error) Unwrap() error { return e.err }

// CodeOf returns the outermost code in err's chain, or "" if there is none.
func CodeOf(err error) Code {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return ""
}

// Unconfirmed returns the refusal of a command that needs confirming. loss is a sentence.
func Unconfirmed(loss string) error {
	return &Error{Code: Conflict, loss: loss, err: errors.New(loss + " Confirm that to go ahead.")}
}

// NeedsTakeOver is [Unconfirmed] for a prompt that could only wait until the agent's own terminal program has closed.
func NeedsTakeOver(loss string) error {
	return &Error{Code: Conflict, loss: loss, takeOver: true, err: errors.New(loss + " Send it with takeOver for that.")}
}

// AsksTakeOver reports whether an error is a [NeedsTakeOver].
func AsksTakeOver(err error) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.takeOver
}

// Question returns the loss of an [Unconfirmed] or a [NeedsTakeOver] error.
func Question(err error) (loss string, ok bool) {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.loss, e.loss != ""
	}
	return "", false
}

// OfStore words an error of the store's files, unless it has a code already.
func OfStore(err error) error {
	switch {
	case err == nil || CodeOf(err) != "":
		return err
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return New(StoreFailed, "the store's disk is full; free some space, then try again (%w)", err)
	case errors.Is(err, syscall.EROFS), errors.Is(err, fs.ErrPermission):
		return New(StoreFailed, "the store is read-only, or not yours; make it writable, or set THREADLS_HOME to another (%w)", err)
	}
	return New(StoreFailed, "the store failed: %w", err)
}
