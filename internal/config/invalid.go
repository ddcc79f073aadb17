package config

import (
	"errors"
	"fmt"
)

// ErrInvalid marks wrong usage or configuration, for which the command exits with status 2.
var ErrInvalid = errors.New("wrong usage or configuration")

type invalidError struct{ error }

func (invalidError) Is(target error) bool { return target == ErrInvalid }
func (e invalidError) Unwrap() error      { return e.error }

// Invalid is fmt.Errorf for an error that matches ErrInvalid.
func Invalid(format string, args ...any) error {
	return invalidError{fmt.Errorf(format, args...)}
}
