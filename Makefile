.PHONY: build test tools lint lint-lua cross bench

build:
	CGO_ENABLED=0 go build -trimpath ./cmd/threadls

# Every check. `go test ./...` is the quick part, which needs only Go and git.
test: tools lint cross
	go test -race -tags agents -count=1 -timeout 20m ./...

tools:
	@tools/install

lint: tools lint-lua
	.tools/bin/golangci-lint run
	go mod tidy -diff

LUA = $(shell git ls-files --cached --others --exclude-standard '*.lua')

lint-lua: tools
	.tools/conda/bin/stylua --check $(LUA)
	.tools/conda/bin/selene --config editors/nvim/selene.toml $(LUA)
	VIMRUNTIME=$(CURDIR)/.tools/conda/share/nvim/runtime .tools/conda/bin/lua-language-server \
		--check editors/nvim --checklevel Hint --logpath .tools/luals/log --metapath $(CURDIR)/.tools/luals/meta

cross:
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go vet ./...
	CGO_ENABLED=0 GOOS=windows GOARCH=amd64 go vet ./...
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build -o /dev/null ./cmd/threadls
	CGO_ENABLED=0 GOOS=windows GOARCH=amd64 go build -o /dev/null ./cmd/threadls

# It needs jq and ripgrep, and 6 GB free in /var/tmp.
bench: tools
	CGO_ENABLED=0 go test -tags agents -run '^$$' -bench . -benchtime 31x -timeout 60m ./internal/bench
