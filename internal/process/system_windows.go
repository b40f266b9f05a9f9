package process

import (
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Lookup fails for a process that has ended. Windows shows no tag.
func Lookup(pid int) (Info, error) {
	handle, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, uint32(pid))
	if err != nil {
		return Info{}, err
	}
	defer windows.CloseHandle(handle)
	var basic windows.PROCESS_BASIC_INFORMATION
	if err := windows.NtQueryInformationProcess(handle, windows.ProcessBasicInformation, unsafe.Pointer(&basic), uint32(unsafe.Sizeof(basic)), nil); err != nil {
		return Info{}, err
	}
	var created, exited, kernel, user windows.Filetime
	if windows.GetProcessTimes(handle, &created, &exited, &kernel, &user) != nil || basic.ExitStatus != windows.STATUS_PENDING {
		return Info{}, errGone
	}
	path, size := make([]uint16, windows.MAX_PATH), uint32(windows.MAX_PATH)
	_ = windows.QueryFullProcessImageName(handle, 0, &path[0], &size) // It then has no name.
	return Info{Identity: Identity{pid, created.Nanoseconds()}, Parent: int(basic.InheritedFromUniqueProcessId), Name: filepath.Base(windows.UTF16ToString(path))}, nil
}

// Arguments returns nothing on Windows.
func Arguments(int) []string { return nil }

func withPeer(fd uintptr, inspect func(pid int)) error {
	const getPeerPID = windows.IOC_OUT | windows.IOC_VENDOR | 256 // SIO_AF_UNIX_GETPEERPID in <afunix.h>
	var pid, size uint32
	err := windows.WSAIoctl(windows.Handle(fd), getPeerPID, nil, 0, (*byte)(unsafe.Pointer(&pid)), uint32(unsafe.Sizeof(pid)), &size, nil, 0)
	if err == nil {
		inspect(int(pid))
	}
	return err
}

var getExtendedTCPTable = windows.NewLazySystemDLL("iphlpapi.dll").NewProc("GetExtendedTcpTable")

func holders(socket ends) (pids []int, err error) {
	const connectionsWithOwners = 4 // TCP_TABLE_OWNER_PID_CONNECTIONS
	for family, layout := range map[uintptr]rowLayout{windows.AF_INET: rowIPv4, windows.AF_INET6: rowIPv6} {
		var table []byte
		status := uintptr(windows.ERROR_INSUFFICIENT_BUFFER)
		for size := uint32(16 << 10); status == uintptr(windows.ERROR_INSUFFICIENT_BUFFER); {
			table = make([]byte, size)
			status, _, _ = getExtendedTCPTable.Call(uintptr(unsafe.Pointer(&table[0])), uintptr(unsafe.Pointer(&size)), 0, family, connectionsWithOwners, 0)
		}
		if status == 0 {
			pids = append(pids, socket.inOwnerTable(table, layout)...)
		}
	}
	return pids, nil
}

// InPipeline is false, since Windows does not show who writes to a pipe.
func InPipeline() bool { return false }
