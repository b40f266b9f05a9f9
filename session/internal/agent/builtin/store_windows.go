package builtin

import (
	"io/fs"
	"os"
)

// keepOwner does nothing: a new file has the permissions of its folder.
func keepOwner(*os.File, fs.FileInfo) {}
