.PHONY: demo test test-agents soak lint bench bench-notifier link-order fuzz

# Many tests wait on tmux or a server, so twice as many run as there are cores.
export RUST_TEST_THREADS ?= $(shell echo $$((2 * $$(getconf _NPROCESSORS_ONLN))))

demo:
	@scripts/setup.sh demo
	cargo run --locked -- demo

.PHONY: dist docs test-install
dist:
	@scripts/setup.sh build
	scripts/dist.sh

docs:
	@scripts/setup.sh build
	UPDATE_DOCS=1 cargo test --locked --test e2e reference::the_cli

test-install:
	@scripts/setup.sh demo
	scripts/test_install.sh

test:
	@scripts/setup.sh test
	PYTHON="$$(scripts/setup.sh python)" cargo test --locked --workspace

test-agents:
	@scripts/setup.sh test
	cargo build --locked
	scripts/agents/run.sh target/debug/daicho $(BENCHES)

soak:
	@scripts/setup.sh test
	DAICHO_KILLS=$(or $(KILLS),500) DAICHO_LANDING_KILLS=$(or $(KILLS),200) \
		DAICHO_SEED=$(or $(SEED),$$(date +%s)) PYTHON="$$(scripts/setup.sh python)" \
		cargo test --locked --test e2e kills:: -- --nocapture
	DAICHO_SOAK=1 PYTHON="$$(scripts/setup.sh python)" cargo test --locked --test e2e -- --include-ignored --skip kills::

lint:
	@scripts/setup.sh lint
	cargo fmt --check
	rustfmt --check --edition 2024 fuzz/main.rs
	cargo clippy --locked --workspace --all-targets -- -D warnings
	target/tools/bin/shellcheck .ci/run $$(git ls-files '*.sh')
	target/tools/bin/ruff check --no-cache .
	target/tools/bin/mypy --strict --cache-dir target/mypy scripts

bench:
	@scripts/setup.sh bench
	cargo build --locked --release --example synth
	HCOM="$$PWD/target/tools/bin/hcom" cargo bench --locked --bench figures -- $(PARTS)
	$(if $(PARTS),,cargo bench --locked --bench readers)

bench-notifier:
	@scripts/setup.sh test
	cargo build --locked --release
	python3 scripts/measure_notifier.py target/release/daicho

link-order:
	@scripts/setup.sh link-order
	CARGO_PROFILE_RELEASE_STRIP=false cargo build --locked --release
	python3 scripts/link_order.py target/release/daicho >target/link_order.ld
	mv target/link_order.ld cli/

fuzz:
	@scripts/setup.sh fuzz
	fuzz/run.sh $(READERS)
