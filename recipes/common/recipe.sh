# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154  # The recipes and the sourced files share these variables.
# Every recipe sources this file first. It defines the shared options and the output directory.

set -euo pipefail
unset CDPATH
recipe_directory=$(dirname "$(realpath "$0")")
recipe=${recipe_directory##*/}

# shellcheck source=recipes/common/setup.sh
source "$recipe_directory/../common/setup.sh"
# shellcheck source=recipes/common/options.sh
source "$root/recipes/common/options.sh"
# shellcheck source=recipes/common/validate.sh
source "$root/recipes/common/validate.sh"
# shellcheck source=recipes/common/stages.sh
source "$root/recipes/common/stages.sh"
# shellcheck source=recipes/common/spread.sh
source "$root/recipes/common/spread.sh"

out=$root/exp/$recipe
nj=$(nproc)
stage=
stop_stage=
note=()
seeds=()
join_seed=0
result_files=(results.csv RESULTS.md report.html)

shared_usage="\
  --out PATH         The output directory [default: exp/$recipe in the repository]
  --nj N             Worker threads [default: one for each core]
  --stage N          Run this stage and the later ones again, even if they are up to date
  --stop-stage N     Stop after this stage
  --note TEXT        A paragraph for RESULTS.md and the report, such as where the data is from

A stage is reused while its inputs, its settings and the binary are unchanged.
GMMVAD names a binary that is already built, and skips the set-up."

# With --cmd, --nj counts jobs and may exceed the core count of this machine.
gmmvad() { "$GMMVAD" --threads "$((${#cmd} && nj > $(nproc) ? $(nproc) : nj))" "$@"; }

is_path_within() { [[ $1/ == "${2%/}"/* ]]; }

# open_experiment INPUT_DIRECTORY...: builds gmmvad if necessary, and locks the directory of --out.
# From here on $output_directory is that directory, and $out is the staging directory (stages.sh).
open_experiment() {
  local input
  output_directory=$(realpath -m -- "$out")
  state_directory=$output_directory/.$recipe-stages
  log_directory=$output_directory/log
  scratch_directory=$state_directory/scratch
  out=$state_directory/staging
  for input; do
    ! is_path_within "$output_directory" "$input" ||
      exit_with_error "$output_directory is inside the input $input; use another --out"
  done
  [[ -d $state_directory || ! -e $log_directory ]] ||
    exit_with_error "$log_directory was not created by this recipe; use another --out"
  require_gmmvad
  mkdir -p "$out" "$log_directory" || exit_with_error "cannot write to $output_directory"
  exec 9> "$state_directory/lock"
  flock --nonblock 9 || exit_with_error "another run is using $output_directory"
  program_key=$(find "$recipe_directory" "$root/recipes/common" \( -name '*.sh' -o -name '*.py' \) \
    -print0 | sort -z | xargs -0 cat "$GMMVAD" | sha256sum)
  check_ownership results
}

# record_seed SEED PURPOSE: adds a seed to those that the results list.
record_seed() { seeds+=("seed $1 for $2"); }

# Prints the paragraph of the results that has gmmvad's version, its back ends and the seeds.
format_provenance() {
  local version back_ends seed_list="no random seed"
  version=$("$GMMVAD" --version)
  back_ends=$(tail -n +2 <<< "$version")
  ((${#seeds[@]} == 0)) || printf -v seed_list '%s, ' "${seeds[@]}"
  echo "Produced by ${version%%$'\n'*} with ${seed_list%, }. Build: ${back_ends//$'\n'/; }."
}

# make_unique_name NAME RESERVED...: prints NAME as a safe file name, with a suffix if reserved.
make_unique_name() {
  local base_name=${1//[^[:alnum:]_-]/_} suffix=1
  local name=$base_name
  while [[ " ${*:2} " == *" $name "* ]]; do
    name=$base_name-$((++suffix))
  done
  echo "$name"
}

# Succeeds if a test set is class directories or a Kaldi data directory, whose clips must be joined.
needs_joining() {
  [[ ! -e $1/reference.csv ]] &&
    [[ -e $1/wav.scp || -n $(find -L "$1" -mindepth 1 -maxdepth 1 -type d -iname speech) ]]
}

# Prints the label path of an audio directory: its reference.csv, or else the directory itself.
get_reference_path() {
  if [[ -e $1/reference.csv ]]; then echo "$1/reference.csv"; else echo "$1"; fi
}

join_clips() { gmmvad join "$@" --seed "$join_seed" --output "$work"; }

demonstration_notice="This is a small demonstration on the 20 minutes of audio in data/. \
Its figures say little about real audio."

# use_demonstration_data HINT: sets $corpus (or its first element) to data/, and adds the notice.
use_demonstration_data() {
  corpus=$(realpath "$root/data")
  note+=("$demonstration_notice")
  log_message "$demonstration_notice $1"
}

joined_notice="The clips are joined end to end, so the labels are made by construction: \
a clip carries its class throughout, pauses included."

# write_html_report TITLE OPTION...: writes report.html, with the notes.
write_html_report() {
  gmmvad report --output "$work/report.html" --title "$1" "${note[@]/#/--note=}" "${@:2}"
}

# print_results_heading TITLE: prints the start of RESULTS.md, with base names for paths.
print_results_heading() {
  local argument command="recipes/$recipe/run.sh"
  for argument in "${recorded_options[@]}"; do
    if [[ -e $argument ]]; then
      argument=${argument##*/}
    else
      argument=$(sed -E 's|[^,]*/||g' <<< "$argument")
    fi
    [[ $argument =~ ^[[:alnum:]_.,=-]+$ ]] || argument=${argument@Q}
    command+=" $argument"
  done
  printf '# %s\n\n    %s\n\n' "$1" "$command"
  ((${#note[@]} == 0)) || printf '%s\n\n' "${note[@]}"
}
