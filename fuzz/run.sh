#!/bin/sh
# Fuzzes the named readers, or all, one at a time. An input that breaks a check is left in fuzz/artifacts/.
#   FUZZ_SECONDS    for each reader, 60 by default
#   DAICHO_CORPUS   a folder of real files, to start from as well
set -eu
cd "$(dirname "$0")/.."
work=target/fuzz
[ $# -gt 0 ] || set -- queue recovery task-file front-matter playbook declaration screen usage export address secret patch

# The product's versions of every dependency.
cp Cargo.lock fuzz/
# cargo-fuzz passes unstable flags, which a stable compiler takes with RUSTC_BOOTSTRAP.
PATH=$PWD/target/tools/bin:$PATH RUSTC_BOOTSTRAP=1 \
    cargo fuzz build --sanitizer none --codegen-units 16 --target-dir "$work"
fuzzer=$work/$(rustc --print host-tuple)/release/readers

failed=
for reader; do
    found=$work/corpus/$reader
    mkdir -p "$found" fuzz/artifacts
    case $reader in
    queue | recovery | task-file | front-matter | playbook) longest=3000 shipped=data real=${DAICHO_CORPUS:-} ;;
    screen) longest=6000 shipped='' real=${DAICHO_CORPUS:+$DAICHO_CORPUS/screens} ;;
    usage | export) longest=2000 shipped='' real='' ;;
    *) longest=200 shipped='' real='' ;;
    esac
    READER=$reader nice "$fuzzer" -max_total_time="${FUZZ_SECONDS:-60}" -max_len=$longest -timeout=5 \
        -rss_limit_mb=1024 -dict=fuzz/words.dict -artifact_prefix="fuzz/artifacts/$reader-" \
        "$found" "fuzz/seeds/$reader" ${shipped:+"$shipped"} ${real:+"$real"} 2>"$work/$reader.log" ||
        failed="$failed $reader"
    echo "$reader: $(grep -A2 -m1 -E '^Done|panicked|ERROR' "$work/$reader.log")"
done
[ -z "$failed" ] || { echo "failed:$failed; see $work/*.log" >&2 && exit 1; }
