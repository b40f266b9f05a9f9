package rpc

import (
	"context"
	"errors"

	"go.lsp.dev/jsonrpc2"
	"go.lsp.dev/protocol"

	"github.com/threadls/threadls/internal/fault"
	"github.com/threadls/threadls/internal/jsonx"
)

type errorData struct {
	Code fault.Code `json:"code"`
}

// ToWire returns err as a JSON-RPC error, with its code in data.
func ToWire(err error) error {
	if code := fault.CodeOf(err); code != "" {
		wire := &jsonrpc2.Error{Code: jsonrpc2.Code(protocol.LSPErrorCodesRequestFailed), Message: err.Error(), Data: jsonx.MustMarshal(errorData{code})}
		if code == fault.InvalidInput {
			wire.Code = jsonrpc2.InvalidParams
		}
		return wire
	}
	switch {
	case err == nil, errors.As(err, new(*jsonrpc2.Error)):
		return err
	case errors.Is(err, context.Canceled):
		return protocol.ErrRequestCancelled
	}
	return jsonrpc2.NewError(jsonrpc2.InternalError, err.Error())
}

// FromWire undoes [ToWire].
func FromWire(err error) error {
	if wire, ok := errors.AsType[*jsonrpc2.Error](err); ok {
		if code := jsonx.Peek[errorData](wire.Data).Code; code != "" {
			return fault.New(code, "%s", wire.Message)
		}
	}
	return err
}
