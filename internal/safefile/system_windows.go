package safefile

import (
	"errors"

	"golang.org/x/sys/windows"
)

// NoFollow is the flag of [os.OpenFile] that refuses a symbolic link.
const NoFollow = windows.FILE_FLAG_OPEN_REPARSE_POINT

func isBusy(err error) bool {
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED)
}
