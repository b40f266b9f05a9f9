package project

import (
	"fmt"
	"os"
	"syscall"
)

func identity(dir string) string {
	f, err := os.Open(dir)
	if err != nil {
		return ""
	}
	defer f.Close()
	var info syscall.ByHandleFileInformation
	if syscall.GetFileInformationByHandle(syscall.Handle(f.Fd()), &info) != nil {
		return ""
	}
	return fmt.Sprint(info.FileIndexHigh, info.FileIndexLow, info.CreationTime)
}
