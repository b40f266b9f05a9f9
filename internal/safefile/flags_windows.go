package safefile

import "syscall"

// NoFollow is the flag of [os.OpenFile] that refuses a symbolic link.
const NoFollow = syscall.FILE_FLAG_OPEN_REPARSE_POINT
