package proc

import (
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}

// A family is a job object, which ends its processes when its handle is
// closed, whether by us or by our death.
type family struct {
	root *os.Process
	job  windows.Handle // Zero if the system refused one.
}

func adopt(root *os.Process, _ string) *family {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return &family{root: root}
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, _ = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	_ = root.WithHandle(func(handle uintptr) { _ = windows.AssignProcessToJobObject(job, windows.Handle(handle)) })
	return &family{root, job}
}

func (f *family) remember() {}

func (f *family) terminate() { _ = f.root.Kill() }

func (f *family) kill() {
	if f.job != 0 {
		_ = windows.CloseHandle(f.job)
	}
}

// Sweep has nothing to do: a dead daemon's jobs ended with it.
func Sweep(string) {}
