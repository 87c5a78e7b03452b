# shellcheck shell=bash
# The set-up that the benchmark scripts share.

# shellcheck source=recipes/common/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/../recipes/common/setup.sh"

# Sets $GMMVAD, and $python to an interpreter that has the peers.
prepare_benchmark() {
  require_gmmvad
  # shellcheck disable=SC2034  # The caller uses $python.
  python=${GMMVAD_PYTHON:-$(cd "$root" && prepare_python_environment bench \
    benches/requirements.txt recipes/compare/conf/requirements-bare.txt)}
  # On some machines these variables pin OpenBLAS to the kernels of an older processor.
  unset OPENBLAS_CORETYPE OPENBLAS_L2_SIZE
}
