#!/bin/bash
# Installs the last commit from a git URL and from its packaged crate, and runs each binary outside
# the checkout. Both builds share CARGO_TARGET_DIR; set that to reuse built dependencies.
set -euo pipefail

repository=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
commit=$(git -C "$repository" rev-parse HEAD)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$work/target}
cd "$work"

# Runs the binary under the install root $1, with nothing from the environment.
check_installed_binary() {
    local binary=$work/$1/bin/gmmvad
    if ldd "$binary" | grep -Ev 'linux-vdso|ld-linux|lib(c|m|gcc_s|dl|pthread|rt)\.so'; then
        echo "$1: the binary needs the system libraries above" >&2
        return 1
    fi
    env -i "$binary" detect noise.raw --raw-rate 16000 --scores "$1/scores" > "$1/segments.csv"
    grep -qx 'file,start,end,label' "$1/segments.csv"
    # A header, and a row for every 10 ms.
    [[ $(wc -l < "$1/scores/noise.csv") -eq 301 ]]
    env -i "$binary" plot noise.raw --raw-rate 16000 -o "$1/noise.png"
    echo "$1: ok"
}

seq 100000 119199 | cut -c 3- > noise.raw

# Optimising gmmvad itself would take minutes, and shows nothing about its installation.
install_options=(--debug --locked
  --config 'profile.dev.package.gmmvad.opt-level=0'
  --config 'profile.dev.package.gmmvad-core.opt-level=0')

git clone --quiet "$repository" checkout
git -C checkout checkout --quiet -B under-test "$commit"
cargo install "${install_options[@]}" --git "file://$work/checkout" --branch under-test --root from-git gmmvad

(cd checkout && cargo package --workspace --locked --no-verify)
version=$(cd checkout && cargo pkgid | sed 's/.*[#@]//')
rm -rf checkout
for package in gmmvad gmmvad-core; do
    tar -xzf "$CARGO_TARGET_DIR/package/$package-$version.crate"
done
# The packaged core takes the place of the published one.
printf '[patch.crates-io]\ngmmvad-core.path = "../gmmvad-core-%s"\n' "$version" >> "gmmvad-$version/Cargo.toml"
cargo update --manifest-path "gmmvad-$version/Cargo.toml" --workspace
cargo install "${install_options[@]}" --path "gmmvad-$version" --root from-crate
rm -rf "gmmvad-$version" "gmmvad-core-$version"

check_installed_binary from-git
check_installed_binary from-crate
cmp from-git/scores/noise.csv from-crate/scores/noise.csv
