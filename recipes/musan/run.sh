#!/usr/bin/env bash
# The system of "MUSAN: A Music, Speech, and Noise Corpus" (Snyder, Chen and Povey, 2015).
# shellcheck source=recipes/common/recipe.sh
source "$(dirname "$(realpath "$0")")/../common/recipe.sh"
# shellcheck source=recipes/common/download.sh
source "$root/recipes/common/download.sh"
# shellcheck source=recipes/musan/conf/musan.conf
source "$recipe_directory/conf/musan.conf"

corpus=()
test=
vad_test=
download=false
result_files+=(vad.csv)

parse_options "\
Trains speech, music and noise GMMs, and prints the EER of speech against music at each K and the
VAD's segment F1. With no corpus it runs a small demonstration on data/.

Usage: recipes/musan/run.sh [OPTIONS]

Stages: 0 download, 1 sweep, 2 model, 3 joined, 4 vad, 5 results

Options:
  --corpus DIR       A MUSAN tree, class directories or a Kaldi data directory. Each one adds a row
                     to the EER tables; the VAD is trained on the first
  --download         Fetch MUSAN (11 GB) into the --out directory, and make it the first corpus
  --test DIR         Audio with a reference.csv, or class directories [default: speakers and artists
                     held out of the first corpus]
  --vad-test DIR     Measure F1 on this set instead
  --components LIST  The values of K [default: $components]
  --preset NAME      A preset's name, or a TOML file of settings [default: $preset]
  --url URL          Where --download finds the archive
  --md5 SUM          The archive's checksum
$cmd_usage
$shared_usage

Examples:
  recipes/musan/run.sh --download
  recipes/musan/run.sh --corpus musan/ --corpus gtzan/ --test broadcast/ --out exp/broadcast
  recipes/musan/run.sh --corpus musan/ --cmd 'slurm --partition=short' --nj 40" "$@"

run_sweep() {
  gmmvad_em sweep "$@" --csv "$work/eer.csv" --report "$work/report.html" --format markdown \
    > "$work/tables.md"
}

train_vad_model() { gmmvad_em train "$@" --output "$work/vad.gmmvad"; }

detect_and_score() {
  local model=$1 audio=$2
  gmmvad_detect "$work" gmm "$audio" --model "$model" --keep speech
  gmmvad detect "$audio" --model energy --output "$work/energy.csv"
  set_vad_systems "$audio" "$work"
  gmmvad eval "${systems[@]}" --format csv > "$work/f1.csv"
  gmmvad eval "${systems[@]}" --format markdown > "$work/f1.md"
}

# set_vad_systems AUDIO DIRECTORY: sets $systems to the options that compare the two VADs' segments.
set_vad_systems() {
  systems=(--reference "$(get_reference_path "$1")" --classes speech
    --hypothesis "GMM + energy=$2/gmm.csv" --hypothesis "energy=$2/energy.csv")
}

write_results() {
  local title="The MUSAN paper's system"
  cp "$out/sweep/eer.csv" "$work/results.csv"
  cp "$out/vad/f1.csv" "$work/vad.csv"
  {
    print_results_heading "$title"
    printf '## Speech against music\n\n'
    cat "$out/sweep/tables.md"
    printf '\n## Speech detection\n\n%s\n\n' "$vad_caption"
    cat "$out/vad/f1.md"
  } > "$work/RESULTS.md"
  set_vad_systems "$vad_audio" "$out/vad"
  note+=("$vad_caption")
  write_html_report "$title" --sweep "$out/sweep/eer.csv" \
    "${systems[@]}" --scores "GMM + energy=$out/vad/gmm"
}

[[ $components =~ ^[1-9][0-9]*(,[1-9][0-9]*)*$ ]] ||
  exit_with_error "--components: expected a list such as 4,8,16, got $components"
[[ $md5 =~ ^[0-9a-fA-F]{32}$ ]] || exit_with_error "--md5: expected 32 hexadecimal digits, got $md5"
for component_count in ${components//,/ }; do
  validate_number --components "$component_count" 1 4096
done
[[ $url =~ ^[[:alpha:]]+://[^[:space:]]+$ ]] ||
  exit_with_error "--url: expected SCHEME://ADDRESS, got $url"
if ((${#corpus[@]} == 0)) && ! $download; then
  use_demonstration_data "For MUSAN itself, give --download or --corpus."
fi
test_sets=(${test:+"$test"} ${vad_test:+"$vad_test"})
for training_set in "${corpus[@]}"; do
  for test_set in "${test_sets[@]}"; do
    if is_path_within "$test_set" "$training_set" || is_path_within "$training_set" "$test_set"; then
      exit_with_error "the test set $test_set overlaps the corpus $training_set; \
omit it to use a held-out split"
    fi
  done
done
resolve_preset
open_experiment "${corpus[@]}" "${test_sets[@]}"
open_cache

if $download; then
  download_directory=$output_directory/download/${md5,,}
  if [[ ! -d $download_directory ]]; then
    require_packages curl ca-certificates
    run_logged 0 download download_archive "$url" "$md5" "$download_directory"
  fi
  [[ -d $download_directory/musan ]] ||
    exit_with_error "$download_directory: the archive has no directory named musan"
  corpus=("$download_directory/musan" "${corpus[@]}")
fi

run_stage 1 sweep run_sweep "${corpus[@]}" ${test:+--test "$test"} \
  --components "$components" --preset "$preset"

vad_test=${vad_test:-$test}
if [[ -n $vad_test ]]; then
  split_options=()
  join_arguments=("$vad_test")
  vad_set_name=${vad_test##*/}
else
  split_options=(--part train)
  join_arguments=("${corpus[0]}" --part test)
  vad_set_name="held-out ${corpus[0]##*/}"
fi
run_stage 2 model train_vad_model "${corpus[0]}" "${split_options[@]}" --preset "$preset"

vad_audio=$vad_test
vad_caption="Speech in 10 ms segments of $vad_set_name, in percent; trained on ${corpus[0]##*/}."
if [[ -z $vad_test ]] || needs_joining "$vad_test"; then
  run_stage 3 joined join_clips "${join_arguments[@]}"
  record_seed "$join_seed" "the order of the joined clips"
  vad_audio=$out/joined
  vad_caption+=" $joined_notice"
fi

run_stage 4 vad detect_and_score "$out/model/vad.gmmvad" "$vad_audio"
publish 5 write_results
