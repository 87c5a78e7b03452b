#!/usr/bin/env bash
# Times every interface beside its peer on one core, and prints the tables of docs/speed.md.
# `benches/run.sh --help` lists the sections and options.
set -euo pipefail
# shellcheck source=benches/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"

require_build_tools
prepare_benchmark
library_benchmark=$(cargo bench --locked "${blas_options[@]}" --bench library --no-run \
  --manifest-path "$root/Cargo.toml" --target-dir "$target_directory" \
  --message-format json-render-diagnostics |
  sed -n 's/.*"kind":\["bench"\].*"executable":"\([^"]*\)".*/\1/p')

export OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 RAYON_NUM_THREADS=1
"$python" -B "$root/benches/speed.py" \
  --gmmvad "$GMMVAD" --library "$library_benchmark" "$@"
