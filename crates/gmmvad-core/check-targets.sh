#!/usr/bin/env bash
# Checks the core's package count, builds it for wasm32, and runs its tests for aarch64 in qemu.
# Needs the packages gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user, and the Rust
# targets wasm32-unknown-unknown and aarch64-unknown-linux-gnu.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"

max_package_count=45
package_count=$(cargo tree --locked --edges normal,build --prefix none |
  cut -d ' ' -f 1,2 | sort -u | wc -l)
echo "gmmvad-core needs $package_count packages; the limit is $max_package_count"
((package_count <= max_package_count))

# Generic code of the dependencies is compiled within the core, so they need no optimisation.
options=(--locked --config 'profile.dev.package."*".opt-level=0')
export CARGO_INCREMENTAL=0

cargo build "${options[@]}" --config profile.dev.opt-level=0 \
  --target wasm32-unknown-unknown --no-default-features

# The allocation test is independent of the target, and its warm-up cannot be shortened.
export GMMVAD_TEST_EMULATED=1
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu"
cargo test "${options[@]}" --config profile.dev.opt-level=1 --config profile.dev.debug-assertions=false \
  --target aarch64-unknown-linux-gnu --test suite --test simd_levels -- --skip allocation::
