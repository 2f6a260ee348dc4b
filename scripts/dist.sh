#!/bin/sh
# Builds target/dist/daicho-VERSION-PLATFORM.tar.gz for this machine, and prints its path.
# PROFILE names a cargo profile other than release.
set -eu
cd "$(dirname "$0")/.."
target=${CARGO_TARGET_DIR:-$PWD/target}
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# Cargo would advise putting the stage on PATH.
PATH=$PATH:$stage/bin cargo install --locked --path . --profile "${PROFILE:-release}" --target-dir "$target" --root "$stage" --no-track >&2
name=$("$stage/bin/daicho" --version | tr ' ' -)-$(rustc -vV | sed -n 's/^host: //p')
mkdir -p "$stage/$name/completions" "$target/dist"
cd "$stage/$name"
mv ../bin/daicho .
./daicho completions bash >completions/daicho.bash
./daicho completions zsh >completions/_daicho
./daicho completions fish >completions/daicho.fish
cd - >/dev/null
cp -R LICENSE README.md README.ja.md docs "$stage/$name"
# The manual links to these.
tar -cf - scripts/verify.py data/clis | tar -xf - -C "$stage/$name"

# The variable keeps macOS's tar from adding ._ files.
COPYFILE_DISABLE=1 tar -czf "$target/dist/$name.tar.gz" -C "$stage" "$name"
echo "$target/dist/$name.tar.gz"
