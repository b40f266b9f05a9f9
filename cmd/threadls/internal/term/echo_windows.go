package term

func hideControlEcho(int) (restore func(), ok bool) { return nil, false }
