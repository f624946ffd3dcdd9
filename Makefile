# Every target does its own set-up. `make help` lists them.
NODE ?= node
RUN_TS := $(NODE) --import tsx
INSTALLED := node_modules/.installed
PREFIX ?= /usr/local
export PREFIX DESTDIR
SERVER := dist/pinion.cjs
NODE_22 := 22.24.0
NODE_24 := 24.16.0
FETCH = npm install --prefix $(@D) --ignore-scripts --no-audit --no-fund --loglevel=error
SOURCES := $(shell find src scripts docs/guide -type f) package.json
TESTS ?= $(shell find test -name '*.test.ts' | sort)

.PHONY: all check-deps run debug test test-tcl test-hosts test-systemd lint docs bench soak install uninstall service clean help
.DELETE_ON_ERROR:

all: $(SERVER) ## Build the server and Tcl (the first time takes a few minutes)
	@$(RUN_TS) scripts/ensure-uws.ts

check-deps: ## Check that this machine has what the build needs
	@sh scripts/check-deps.sh $(NODE)

run: all ## Serve HTTP on port 8080; pass flags in ARGS
	exec $(NODE) $(SERVER) serve $(ARGS)

debug: all ## The same, from the source, with Node's inspector
	exec $(NODE) --inspect --import tsx src/cli/main.ts serve $(ARGS)

test: all build/node-22/.installed build/openapi/.installed ## Run the tests; choose files with TESTS
	$(RUN_TS) --test --test-reporter=spec --test-concurrency=3 $(TESTS)

test-tcl: all ## Run Tcl's own test files inside the sandbox
	$(RUN_TS) test/tcl-suite/run.ts $(ARGS)

test-hosts: all build/node-22/.installed ## Run four real agent hosts against a scripted model, with no network
	sh test/hosts/run.sh $(ARGS)

test-systemd: all ## Run the units and docs/team.md under a real systemd, in throwaway containers (needs root)
	bash test/service/in-container.sh
	bash test/service/team-walk-through.sh

lint: $(INSTALLED) ## Run the linter and the type checker
	npx biome check --error-on-warnings .
	npx tsc
	npx tsc -p src/console/browser

docs: all ## Write the manual's reference tables from the code
	$(RUN_TS) scripts/docs.ts

bench: all ## Measure speed and memory beside other servers, or load the one at URL
	$(RUN_TS) bench/run.ts --url='$(URL)' $(ARGS)

soak: all ## Run under load and faults for about 50 minutes; ARGS=--short takes three
	$(RUN_TS) bench/soak/run.ts $(ARGS)

install: all ## Install under PREFIX (/usr/local), with a systemd unit
	@$(RUN_TS) scripts/install.ts install

uninstall: $(INSTALLED) ## Remove that, and keep the data
	@$(RUN_TS) scripts/install.ts uninstall

service: all ## Write mcp-server.service with this host's paths
	@$(RUN_TS) scripts/install.ts service

clean: ## Remove what was built here (Tcl stays cached in ~/.cache/pinion)
	rm -rf dist build mcp-server.service

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-13s %s\n", $$1, $$2 }' Makefile

$(INSTALLED): package.json package-lock.json | check-deps
	npm ci --include=dev --ignore-scripts --no-audit --no-fund
	@touch $@

# For the benchmark, and for the conformance suite, which does not run on Node 20.
# npm 12 restricts the installs that the manual shows.
build/node-%/.installed:
	$(FETCH) node-linux-$$($(NODE) -p process.arch)@$(NODE_$*) npm@12.2.3
	@touch $@

# Later releases of Prism need Node 24. GitHub's package unpacks to 400 MB, of which one file is used.
build/openapi/.installed:
	$(FETCH) @stoplight/prism-cli@5.14.2
	cd $(@D) && packed=$$(npm pack --silent @octokit/openapi@24.0.0) && \
	  tar -xzf $$packed --strip-components=2 package/generated/api.github.com.json && rm $$packed
	@touch $@

build/openapi-bridge/.installed:
	$(FETCH) @ivotoby/openapi-mcp-server@1.16.1
	@touch $@

build/dbos/.installed:
	$(FETCH) @dbos-inc/dbos-sdk@5.3.0
	@touch $@

$(SERVER): $(INSTALLED) $(SOURCES)
	$(RUN_TS) scripts/build.ts
