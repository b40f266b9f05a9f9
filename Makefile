.PHONY: build vsix web dist soak test test-packages test-sequential test-vscode tools lint lint-lua lint-vscode lint-pi cross bench fuzz

build:
	CGO_ENABLED=0 go build -trimpath ./cmd/threadls

NPM = PATH="$(CURDIR)/.tools/conda/bin:$$PATH" npm --prefix editors/vscode

# The VS Code extension with the server inside, for this platform or the one that GOOS and GOARCH name.
# It needs only Go and Node 24.
vsix:
	test -d editors/vscode/node_modules || $(NPM) ci --ignore-scripts
	$(NPM) run package

# The page of `threadls web`, which is committed. It needs Node 24.
web:
	test -d editors/vscode/node_modules || $(NPM) ci --ignore-scripts
	$(NPM) run web

# Every package, for the PLATFORMS such as linux/amd64, by default all. It needs Go, Node 24, and GoReleaser or micromamba.
dist:
	tools/dist $(PLATFORMS)

# Builds this platform's packages into dist, and installs each in a scratch home, up to a real turn. It needs dpkg and man.
test-packages: tools
	tools/dist $$(go env GOOS)/$$(go env GOARCH)
	CGO_ENABLED=0 go test -tags agents,packages -count=1 -timeout 20m -run '^TestInstalling' ./internal/integration

# -race also turns on checks of unsafe pointers. SQLite, being translated C, spends most of its time in them.
RACE = -race -gcflags=modernc.org/...=-d=checkptr=0

# The property tests of these would compute for minutes under the race detector. The stories run the same code under it.
SEQUENTIAL = ./session/internal/weave ./session/internal/policy

# The linter has run vet.
TEST = go test -vet=off -tags agents -count=1 -timeout 40m

# The settings of a packaged build. What else uses them finds most of its packages compiled.
PLAIN = CGO_ENABLED=0 GOFLAGS=-trimpath

# Tests often wait for their programs, so more run than there are cores.
PARALLEL = -parallel $$((2 * $$(nproc) + 1))

# Every check. `go test ./...` is the quick part, which needs only Go and git.
# The compiler and the linter trade memory for time here. The programs under test do not get these variables.
test: export GOGC = 400
test: export GOMEMLIMIT = 3GiB
test:
	$(MAKE) --no-print-directory -j3 cross lint test-vscode test-sequential
	$(TEST) $(RACE) $(PARALLEL) $$(go list -tags agents ./... | grep -vFx "$$(go list $(SEQUENTIAL))")

test-sequential:
	$(PLAIN) $(TEST) $(SEQUENTIAL)

test-vscode: tools
	$(NPM) test

tools:
	@tools/install

lint: tools lint-lua lint-vscode lint-pi
	$(PLAIN) .tools/golangci/bin/golangci-lint run
	.tools/actionlint/bin/actionlint
	go mod tidy -diff

LUA = $(shell git ls-files --cached --others --exclude-standard '*.lua')

lint-lua: tools
	.tools/conda/bin/stylua --check $(LUA)
	.tools/conda/bin/selene --config editors/nvim/selene.toml $(LUA)
	VIMRUNTIME=$(CURDIR)/.tools/conda/share/nvim/runtime .tools/conda/bin/lua-language-server \
		--check editors/nvim --checklevel Hint --logpath .tools/luals/log --metapath $(CURDIR)/.tools/luals/meta

lint-vscode: tools
	$(NPM) run lint

# Pi runs our extension without checking its types.
lint-pi: tools
	.tools/conda/bin/node editors/vscode/node_modules/typescript/bin/tsc -p session/internal/agent/pi

# These builds are never run, so they are not optimised.
cross: UNOPTIMISED = '-gcflags=all=-N -l -dwarf=false'
cross:
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go vet $(UNOPTIMISED) ./...
	CGO_ENABLED=0 GOOS=windows GOARCH=amd64 go vet $(UNOPTIMISED) ./...
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build $(UNOPTIMISED) -ldflags=-w -o /dev/null ./cmd/threadls
	CGO_ENABLED=0 GOOS=windows GOARCH=amd64 go build $(UNOPTIMISED) -ldflags=-w -o /dev/null ./cmd/threadls

# Other platforms' builds, under qemu and Wine. PACKAGES narrows the tests.
.PHONY: test-arm64 test-windows
test-arm64 test-windows:
	tools/emulate $(@:test-%=%) $(PACKAGES)

BENCH = CGO_ENABLED=0 go test -tags agents -run '^$$' -timeout 60m ./internal/bench

# It needs jq, and 6 GB free in /var/tmp. Each of the two runs ends with the targets that it missed.
bench: SLOW = NeovimDuring|VSCode|WebPageTakes|RewindOf
bench: tools
	@# One baseline is the first release, and benchmarks have no network to fetch its modules.
	-mkdir -p .tools/first-release && git archive 3a0db42 go.mod go.sum | tar -x -C .tools/first-release && go -C .tools/first-release mod download
	$(BENCH) -bench . -skip '$(SLOW)' -benchtime 31x; first=$$?; \
	$(BENCH) -bench '$(SLOW)' -benchtime 7x && exit $$first

# The tests of crashes, load, limits and models at their full size. Another SEED gives other steps.
SEED = 1
soak: tools
	CGO_ENABLED=0 go test $(PARALLEL) -tags agents -count=1 -timeout 120m -v -run 'KillsAtRandom|UnderLoad|Limit|AgreesWithItsModel' ./internal/integration -soak -seed $(SEED)

# FUZZTIME is the time for each target, 10s by default.
fuzz:
	tools/fuzz $(FUZZTIME)
