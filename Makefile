VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
LDFLAGS := -X main.version=$(VERSION)
SERVICES := deploy/services/services
# Narrow a target like this: make lint PACKAGES=./sinks/...
PACKAGES ?= ./...
ARCHES ?= amd64 arm64
SKIPS := $(CURDIR)/bin/skipped-tests
RACE_BINARY := $(CURDIR)/bin/qstream-race
# Between them, these run every stage and the page, a change of processors, the gate, budgets, the API and a replay.
RACE_TESTS := EachPathAnswers|RecordedLogIsIndexed|ChangedPriceBook|ClustersShareProcessors|GateWaitsForTheAlters|ReplayKilledAtItsSwap

export CGO_ENABLED := 0
export TESTENV_BINARY := $(CURDIR)/bin/qstream

.PHONY: build run demo services services-stop package clean help lint lint-go lint-scripts
.PHONY: test test-short cover test-race test-race-pipeline test-go test-hooks test-pbs test-faults test-managed
.PHONY: test-systemd bench

build: ## Build bin/qstream
	go build -ldflags '$(LDFLAGS)' -o bin/qstream ./cmd/qstream

run: build ## Run the pipeline on a sample log; needs only Go
	bin/qstream run --once --logs examples/logs --prices examples/prices.csv \
		--cluster sample --timezone UTC --priority --dry-run

demo: build ## Run on a simulated cluster and serve the page
	bin/qstream demo

services: ## Start Kafka on 127.0.0.1:19092 and OpenSearch on 127.0.0.1:19200
	@$(SERVICES) start

services-stop: ## Stop them
	@$(SERVICES) stop

test: test-go test-hooks ## Run the tests, on real services where they can be installed

test-short: ## Run the tests that need only Go, with each package's coverage
	go test -short -cover $(TESTFLAGS) $(PACKAGES)

# A statement counts only if a test of its own package runs it.
cover: ## Print the share of all statements that the short tests run
	@mkdir -p bin
	go test -short -coverprofile bin/cover.out $(TESTFLAGS) $(PACKAGES)
	@go tool cover -func bin/cover.out | awk '$$1 == "total:" { print "overall coverage:", $$NF, "of statements" }'

# The race detector needs cgo, which the product is built without.
test-race: ## Run the short tests under the race detector; needs gcc
	CGO_ENABLED=1 go test -race -short $(TESTFLAGS) $(PACKAGES)

# An acceptance test fails if a command that it started has reported a race.
test-race-pipeline: services ## Run a few acceptance tests on a command built with the race detector
	CGO_ENABLED=1 go build -race -o '$(RACE_BINARY)' ./cmd/qstream
	TESTENV_BINARY='$(RACE_BINARY)' go test -count=1 -run '$(RACE_TESTS)' $(TESTFLAGS) ./acceptance

# Status 3 is a missing installer. The tests that need that service then skip, or fail with CI=true.
# Results are not cached, since they depend on the services and on the binary.
test-go: build
	@$(SERVICES) start || [ $$? = 3 ]
	@: >'$(SKIPS)'
	TESTENV_SKIPS='$(SKIPS)' go test -count=1 -parallel 4 $(TESTFLAGS) $(PACKAGES)
	@sort '$(SKIPS)'

test-hooks:
	@if command -v pytest >/dev/null; then pytest --quiet deploy/hooks; \
	else echo 'skipped the tests of the PBS hook: pytest is not on the PATH'; [ "$$CI" != true ]; fi

# One test at a time, because these share the scheduler, or measure.
test-pbs: build ## Run the tests that need a disposable PBS server; they change its settings
	@$(SERVICES) start kafka
	go test -tags pbs -count=1 -v -timeout 90m -run TestPBS $(TESTFLAGS) ./acceptance

test-faults: build services ## Run the fault and replay trials at full size; FAULTS=60 and FAULTS_SEED=2 vary them
	go test -tags faults -count=1 -v -parallel 1 -timeout 90m -run 'Faults|ReplayWhile' \
		./acceptance $(TESTFLAGS)

test-managed: build services ## Run the tests on private services that have the limits of managed ones
	go test -tags managed -count=1 -v -run TestManaged $(TESTFLAGS) ./acceptance

test-systemd: ARCHES = $(shell go env GOARCH)
test-systemd: package bin/qstream-50742f0.deb ## Run the .deb's units under systemd, in a container; needs root
	@$(SERVICES) install
	go test -tags systemd -count=1 -v -timeout 30m $(TESTFLAGS) ./deploy/package/systemdtest

# The package of an earlier commit, as that commit builds it.
bin/qstream-%.deb:
	clone=$$(mktemp -d) && trap 'rm -rf "$$clone"' EXIT && \
		git clone --quiet --no-checkout . "$$clone" && git -C "$$clone" checkout --quiet $* && \
		$(MAKE) -C "$$clone" package ARCHES=$(ARCHES) && install -D -m 644 "$$clone"/dist/*.deb $@

bench: build services ## Run the benchmarks
	go test -tags bench -run '^$$' -bench . -benchtime 1x -timeout 60m ./acceptance $(TESTFLAGS)

lint: lint-go lint-scripts ## Run golangci-lint (which includes go vet), ruff, mypy and shellcheck

lint-go:
	golangci-lint run $(PACKAGES)

lint-scripts:
	ruff check deploy/hooks
	ruff format --check deploy/hooks
	mypy --config-file deploy/mypy.ini deploy/hooks/guard.py
	shellcheck $(SERVICES) $(wildcard .ci/run deploy/package/*.sh deploy/package/*/*.sh)

package: build ## Write archives, .deb and .rpm to dist/
	deploy/package/build.sh '$(VERSION)' $(ARCHES)

clean: ## Remove bin/ and dist/
	rm -rf bin dist

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-19s %s\n", $$1, $$2 }' Makefile
