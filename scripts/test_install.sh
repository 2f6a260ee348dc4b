#!/bin/sh
# Installs the last commit in each of four ways, deletes the checkout, and has each program play the demo.
# PROFILE names a cargo profile other than dev.
set -eu
cd "$(dirname "$0")/.."
export PROFILE="${PROFILE:-dev}"
# Not the usual folder, where cargo would later take the clone's build for this tree's.
export CARGO_TARGET_DIR="$PWD/target/install"
scratch=$(mktemp -d)
clone=daicho-test-install-$$
forget_checkout() {
    # cargo install --git keeps a copy of its own.
    rm -rf "${scratch:?}/$clone" "${CARGO_HOME:-$HOME/.cargo}"/git/*/"$clone"-* "$CARGO_TARGET_DIR/package"
}
trap 'forget_checkout; rm -rf "$scratch"' EXIT
trap 'exit 1' INT TERM

# install_as NAME ARGUMENTS…
install_as() {
    root=$scratch/$1
    shift
    # Only the dependencies may come from an earlier build.
    rm -rf "$CARGO_TARGET_DIR"/*/.fingerprint/daicho-*
    cargo install --locked --profile "$PROFILE" --root "$root" "$@"
}

git clone --quiet . "$scratch/$clone"
cd "$scratch/$clone"

install_as path --path .

archive=$(make --silent --no-print-directory dist)
mkdir -p "$scratch/dist/bin"
tar -xzf "$archive" -C "$scratch/dist/bin" --strip-components 1
for file in LICENSE completions/daicho.bash completions/_daicho completions/daicho.fish; do
    test -s "$scratch/dist/bin/$file" || { echo "the archive lacks $file" >&2 && exit 1; }
done

install_as git --git "file://$scratch/$clone" daicho

# Cargo caches the packaged libraries by the path of the build folder, and would reuse those of an earlier commit.
ln -s "$CARGO_TARGET_DIR" "$scratch/build"
CARGO_TARGET_DIR=$scratch/build cargo package --locked --workspace
# The verification has built the program from the packages alone.
mkdir -p "$scratch/package/bin"
mv "$CARGO_TARGET_DIR/debug/daicho" "$scratch/package/bin"

cd "$scratch"
forget_checkout
for way in path git package dist; do
    "$way/bin/daicho" demo --dir "$way/demo" >"$way/log" 2>&1 || { cat "$way/log" && exit 1; }
    echo "$way: $("$way/bin/daicho" -C "$way/demo" verify)"
done
