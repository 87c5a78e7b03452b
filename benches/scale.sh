#!/usr/bin/env bash
# Times the musan recipe, with its defaults and no cache, on hours of WAV in MUSAN's layout.
# Usage: benches/scale.sh HOURS [CORPUS]   (default: data/, which is repeated to fill the hours)
set -euo pipefail
# shellcheck source=benches/setup.sh
source "$(dirname "${BASH_SOURCE[0]}")/setup.sh"
[[ ${1:-} =~ ^[1-9][0-9]*$ ]] || exit_with_error "usage: benches/scale.sh HOURS [CORPUS]"
hours=$1 corpus=${2:-$root/data}

require_packages time
prepare_benchmark
mkdir -p "$target_directory"
directory=$(mktemp -d "$target_directory/scale.XXXXXX")
trap 'rm -rf "$directory"' EXIT
"$python" -B "$root/benches/generate_corpus.py" "$corpus" "$hours" "$directory/repeated"

GMMVAD=$GMMVAD /usr/bin/time --output "$directory/time" --format '%e %U %S %M' \
  "$root/recipes/musan/run.sh" --corpus "$directory/repeated" --out "$directory/out" --nj 2 >&2
read -r wall_seconds user_seconds system_seconds peak_kibibytes < "$directory/time"
printf '| Hours | Clock, s | Processor, s | Peak memory, MB | Cache, MB |\n|--:|--:|--:|--:|--:|\n'
printf '| %d | %.0f | %d | %d | %d |\n' "$hours" "$wall_seconds" \
  "$((${user_seconds%.*} + ${system_seconds%.*}))" \
  "$((peak_kibibytes * 1024 / 1000000))" "$(du -s -B MB "$directory/out/cache" | sed 's/MB.*//')"
