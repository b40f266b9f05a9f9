package safefile

import "syscall"

const noFollow = syscall.FILE_FLAG_OPEN_REPARSE_POINT
