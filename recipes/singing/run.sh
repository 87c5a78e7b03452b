#!/usr/bin/env bash
# Finds the singing in music.
# shellcheck source=recipes/common/recipe.sh
source "$(dirname "$(realpath "$0")")/../common/recipe.sh"
# shellcheck source=recipes/common/custom-classes.sh
source "$root/recipes/common/custom-classes.sh"
# shellcheck source=recipes/singing/conf/singing.conf
source "$recipe_directory/conf/singing.conf"

corpus=
baseline=$recipe_directory/conf/baseline.toml

parse_options "\
Trains a singing detector and the classic baseline, scores both on other clips, draws those and
writes out their sung parts.

Usage: recipes/singing/run.sh --corpus DIR [OPTIONS]

Stages: 1 parts, 2 systems, 3 examples, 4 results

Options:
  --corpus DIR       Clips named *train* and *test*, each beside its labels of vox and mus
  --preset NAME      A preset or a TOML file [default: $preset]
$shared_usage" "$@"

split_parts() {
  link_files "$work/train" "$1"/*train*
  link_files "$work/test" "$1"/*test*
}

# train_systems PARTS PRESET BASELINE
train_systems() {
  train_and_detect singing "$1" --preset "$2"
  train_and_detect baseline "$1" --preset "$3"
}

# write_examples TEST MODEL
write_examples() {
  gmmvad plot "$1" --model "$2" --reference "$1" --cepstra --output "$work/pictures/"
  # The paths in sung.csv are relative, so they remain valid after $work is moved.
  (cd "$work" && gmmvad extract "$1" --model "$2" --keep vox --output sung/ --map sung.csv)
}

write_results() {
  local title="Singing in music" label_statistics
  local systems=(--reference "$out/parts/test" --resolution 0.02)
  systems+=(--hypothesis "$out/systems/singing.csv" --hypothesis "$out/systems/baseline.csv")
  begin_results "$title" "$credit"
  add_section "Training labels" "Each class's seconds and its share of the training clips, in percent." \
    gmmvad labels stats "$out/parts/train"
  label_statistics=$(gmmvad labels stats "$out/parts/train" --format csv)
  awk -F, '$1 == "vox" { print "sung_share,training," $3 }' <<< "$label_statistics" \
    >> "$work/results.csv"
  add_section "Test clips" "Accuracy in percent and the confusion, in 20 ms frames. The baseline is \
8 Gaussians a class on 13 MFCCs with two orders of deltas, averaged over 1 s." \
    gmmvad eval "${systems[@]}" --accuracy
  add_metrics "" accuracy gmmvad eval "${systems[@]}" --accuracy
  add_section Examples "\`examples/pictures/\` shows each test clip's labels, spectrogram and \
cepstra, and \`examples/sung/\` has its sung parts."
  write_html_report "$title" "${systems[@]}"
}

require_corpus radio
[[ ! -d $corpus/music ]] || corpus=$corpus/music
for part in train test; do
  clips=("$corpus"/*"$part"*)
  [[ -e ${clips[0]} ]] || exit_with_error "--corpus: $corpus has no clips named *$part*"
done
resolve_preset
record_preset_seed "$baseline" "the baseline"
open_experiment "$corpus"
run_stage 1 parts split_parts "$corpus"
run_stage 2 systems train_systems "$out/parts" "$preset" "$baseline"
run_stage 3 examples write_examples "$out/parts/test" "$out/systems/singing.gmmvad"
publish 4 write_results
