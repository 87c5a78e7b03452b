#!/usr/bin/env bash
# Installs what is missing, and runs the Rust tests and the recipes'.
# With a directory named shared beside the repository, it also runs the tests that need that data.
# With GMMVAD_TEST_SLURM=1 it runs the recipe on a private Slurm too; .ci/run installs that.
set -euo pipefail
# shellcheck source=recipes/common/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../recipes/common/setup.sh"
cd "$root"
export CARGO_TARGET_DIR=$target_directory

require_build_tools
require_packages curl python3
harness_options=()
if [[ -d ../shared ]]; then
  require_packages ffmpeg sox strace
  if [[ -z ${GMMVAD_PYTHON:-} && -f tests/requirements.txt ]]; then
    GMMVAD_PYTHON=$(prepare_python_environment tests tests/requirements.txt)
    export GMMVAD_PYTHON
  fi
  # The tests of recipes/compare use this environment, and install nothing themselves.
  prepare_python_environment compare recipes/compare/conf/requirements{,-bare}.txt > /dev/null
  harness_options=(--include-ignored)
fi

if ((${#blas_options[@]})); then
  # The back ends differ in src/train/em/linalg.rs alone. The tests that compare it with references
  # are quick, so this build is not optimised.
  log_message "== Tests of the linear algebra without OpenBLAS"
  cargo test --locked --config profile.dev.package.gmmvad.opt-level=0 --lib --test suite -- \
    "${harness_options[@]}" em:: discriminative:: speaker:: speaker_reference:: kaldi_parity::
  log_message "== Tests with OpenBLAS"
else
  log_message "== Tests; OpenBLAS is not installed"
fi
cargo test --locked --workspace "${blas_options[@]}" -- "${harness_options[@]}"

log_message "== Tests of the recipes"
GMMVAD=$target_directory/debug/gmmvad \
  python3 -B -m unittest discover --verbose --start-directory tests/recipes
