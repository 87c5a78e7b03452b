#!/usr/bin/env bash
# The MUSAN paper's speaker verification experiment: EER by VAD and by seconds of test speech.
# shellcheck source=recipes/common/recipe.sh
source "$(dirname "$(realpath "$0")")/../common/recipe.sh"
# shellcheck source=recipes/speaker/conf/speaker.conf
source "$recipe_directory/conf/speaker.conf"

corpus=
data=
segments=()
components=
ivector_dim=
result_files=(results.csv RESULTS.md)

parse_options "\
Trains an i-vector system, and measures its EER when only the first seconds of the speech that each
VAD finds may be used. With no corpus or data it runs a small demonstration on data/.

Usage: recipes/speaker/run.sh [OPTIONS]

Stages: 1 data, 2 system, 3 enrolment, 4 scores for each VAD, 5 results

Options:
  --corpus DIR       Class directories with a CREDITS.tsv that names the speakers
  --data DIR         Or Kaldi data directories: train, enrol, and test* with a trials file each
  --vads LIST        Models' names or files; the first is the baseline [default: $vads]
  --segments FILE    Another VAD's segments of the test recordings; repeat it for more
  --train-vad MODEL  The VAD of training and enrolment [default: $train_vad]
  --seconds LIST     The amounts of test speech [default: $seconds]
  --components N     The Gaussians of the UBM [default: 64]
  --ivector-dim N    The length of an i-vector [default: 100]
  --seed N           The seed of training, and of the added noise and music [default: $seed]
$shared_usage

Example:
  recipes/speaker/run.sh --corpus corpus/ --stop-stage 1
  my-vad exp/speaker/data/test*/*.wav > mine.rttm
  recipes/speaker/run.sh --corpus corpus/ --segments mine.rttm" "$@"

methods=(plda cosine)

prepare_data() { gmmvad speaker prepare "$@" --output "$work"; }

train_system() { gmmvad speaker train "$@" --output "$work/system.gmmvad"; }

enrol_speakers() {
  gmmvad speaker extract "$@" --output "$work/ivectors.ark"
  rm "$work/ivectors.scp"
}

# score_trials DATA SYSTEM ENROLMENT SECONDS NAME VAD_OPTION...
score_trials() {
  local set duration method ark=$work/test.ark
  for set in "${test_sets[@]}"; do
    for duration in ${4//,/ }; do
      gmmvad speaker extract "$1/$set" --system "$2" --seconds "$duration" "${@:6}" --output "$ark"
      for method in "${methods[@]}"; do
        mkdir -p "$work/$set/$method/$5"
        gmmvad speaker score "$1/$set/trials" --system "$2" --method "$method" --test "$ark" \
          --enrol "$3" --utt2spk "$1/enrol/utt2spk" --output "$work/$set/$method/$5/$duration.txt"
      done
    done
  done
  rm "$ark" "$work/test.scp"
}

# print_eer_table SET METHOD: prints one table, and adds its rows to results.csv.
print_eer_table() {
  local name duration score_files=() utt2spk_options=() csv=$work/table.csv
  for name in "${names[@]}"; do
    for duration in ${seconds//,/ }; do
      score_files+=("$out/scores-$name/$1/$2/$name/$duration.txt")
    done
  done
  [[ ! -f $data/$1/utt2spk ]] || utt2spk_options=(--utt2spk "$data/$1/utt2spk")
  printf '\n## %s, scored by %s\n\n' "$1" "${2/plda/PLDA}"
  gmmvad speaker compare "${score_files[@]}" "${utt2spk_options[@]}" --csv "$csv"
  [[ -e $work/results.csv ]] || sed -n '1s/$/,condition,scoring/p' "$csv" > "$work/results.csv"
  sed "1d; s/\$/,${1//[^[:alnum:]_-]/_},$2/" "$csv" >> "$work/results.csv"
  rm "$csv"
}

write_results() {
  local set method
  {
    print_results_heading "Speaker verification by VAD and seconds of test speech"
    echo "Each column gives the seconds of detected speech that a test may use. Brackets hold 95%" \
      "intervals from drawing the speakers again. One system serves all VADs: its training and" \
      "enrolment use the \`${train_vad##*/}\` VAD."
    [[ -z $corpus ]] || printf '\n%s\n' "\`test\` is held-out speakers as recorded. \`test-noisy\` \
has held-out noise and music before and between the same utterances."
    for set in "${test_sets[@]}"; do
      for method in "${methods[@]}"; do
        print_eer_table "$set" "$method"
      done
    done
  } > "$work/RESULTS.md"
}

# Sets $test_sets to the sorted names of the test sets in $data.
find_test_sets() {
  local file
  test_sets=()
  for file in "$data"/test*/trials; do
    [[ -f $file ]] || exit_with_error "$data has no directory named test* with a trials file"
    test_sets+=("$(basename "$(dirname "$file")")")
  done
  mapfile -t test_sets < <(printf '%s\n' "${test_sets[@]}" | LC_ALL=C sort)
}

# evaluate_vad OPTION NAME_OR_PATH
evaluate_vad() {
  local name=${2##*/}
  name=$(make_unique_name "${name%.*}" "${names[@]}")
  names+=("$name")
  run_stage 4 "scores-$name" score_trials "$data" "$system" "$out/enrolment/ivectors.ark" \
    "$seconds" "$name" "$@"
}

[[ -z $corpus || -z $data ]] || exit_with_error "--corpus and --data are mutually exclusive"
duration_pattern='(all|[0-9]+(\.[0-9]+)?)'
[[ $seconds =~ ^$duration_pattern(,$duration_pattern)*$ ]] ||
  exit_with_error "--seconds: expected a list such as all,10,2.5, got $seconds"
for duration in ${seconds//,/ }; do
  [[ $duration == all ]] || validate_number --seconds "$duration" 0.01 1000000
done
[[ -z $components ]] || validate_number --components "$components" 1 2048
[[ -z $ivector_dim ]] || validate_number --ivector-dim "$ivector_dim" 2 800
[[ -z $corpus || -f $corpus/CREDITS.tsv ]] || exit_with_error "--corpus: $corpus has no CREDITS.tsv"
if [[ -n $data ]]; then
  for name in train enrol/utt2spk; do
    [[ -e $data/$name ]] || exit_with_error "--data: $data has no $name"
  done
  find_test_sets
fi
vad_list=()
split_list --vads "$vads" vad_list
for vad in "${vad_list[@]}"; do
  validate_model --vads "$vad"
done
validate_model --train-vad "$train_vad"
for file in "${segments[@]}"; do
  validate_with_gmmvad --segments labels convert -- "$file"
done
if [[ -z $corpus$data ]]; then
  : "${components:=${demonstration[0]}}" "${ivector_dim:=${demonstration[1]}}"
  use_demonstration_data "For figures worth reading, give --corpus or --data."
fi
record_seed "$seed" "training${corpus:+ and the added noise and music}"
open_experiment "$corpus$data"

if [[ -n $corpus ]]; then
  run_stage 1 data prepare_data "$corpus" --seed "$seed"
  data=$out/data
fi
find_test_sets

train_vad=$(resolve_name_or_file "$train_vad")
system=$out/system/system.gmmvad
run_stage 2 system train_system "$data/train" --vad "$train_vad" --seed "$seed" \
  ${components:+--components "$components"} ${ivector_dim:+--ivector-dim "$ivector_dim"}
run_stage 3 enrolment enrol_speakers "$data/enrol" --system "$system" --vad "$train_vad"

names=()
for vad in "${vad_list[@]}"; do
  evaluate_vad --vad "$(resolve_name_or_file "$vad")"
done
for file in "${segments[@]}"; do
  evaluate_vad --segments "$(realpath -- "$file")"
done
publish 5 write_results
