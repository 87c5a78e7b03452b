#!/usr/bin/env bash
# Marks when a bird sings and which syllable it is, with labels and without.
# shellcheck source=recipes/common/recipe.sh
source "$(dirname "$(realpath "$0")")/../common/recipe.sh"
# shellcheck source=recipes/common/custom-classes.sh
source "$root/recipes/common/custom-classes.sh"
# shellcheck source=recipes/birdsong/conf/birdsong.conf
source "$recipe_directory/conf/birdsong.conf"

corpus=
cluster_seed=0

parse_options "\
Trains a syllable detector and its baselines, clusters the test recordings without labels, and
scores them all inside the labelled regions.

Usage: recipes/birdsong/run.sh --corpus DIR [OPTIONS]

Stages: 1 parts, 2 systems, 3 clusters, 4 results

Options:
  --corpus DIR       Recordings, each beside its Audacity labels (.txt), and perhaps a .uem file
  --preset NAME      A preset or a TOML file [default: $preset]
  --train-files N    How many recordings to train on; the rest are the test [default: $train_files]
  --clusters N       The number of clusters [default: $clusters]
$shared_usage" "$@"

# split_parts CORPUS TRAIN_FILES
split_parts() {
  local label_file part id uem_file file_count=0
  for label_file in "$1"/*.txt; do
    if ((file_count++ < $2)); then part=$work/train; else part=$work/test; fi
    id=$(basename -- "$label_file" .txt)
    link_files "$part" "$1/$id".*
    for uem_file in "$1"/*.uem; do
      [[ ! -e $uem_file ]] || awk -v id="$id" '$1 == id' "$uem_file" >> "$part/labelled.uem"
    done
  done
}

# train_systems PARTS PRESET
train_systems() {
  train_and_detect birdsong "$1" --preset "$2"
  train_and_detect one-gaussian "$1" --preset "$2" -k 1
  train_and_detect one-gaussian-unpooled "$1" --preset "$2" -k 1 --context 0
  # With one Gaussian on the log-energy alone, the model is a threshold fitted to the labels.
  train_and_detect energy-threshold "$1" --preset "$2" -k 1 --context 0 \
    --cepstra 1 --delta-order 0 --map '*=syllable'
}

cluster_syllables() { gmmvad cluster "$@" --output "$work/clusters.csv"; }

write_results() {
  local title=Birdsong name reference=(--reference "$out/parts/test" --resolution 0.002)
  local systems=() cluster_options=(--hypothesis "$out/clusters/clusters.csv")
  for name in birdsong one-gaussian one-gaussian-unpooled; do
    systems+=(--hypothesis "$out/systems/$name.csv")
  done
  local type_command=(gmmvad eval "${reference[@]}" "${systems[@]}")
  local activity_command=("${type_command[@]}" --hypothesis "$out/systems/energy-threshold.csv")
  activity_command+=("${cluster_options[@]}" --map '*=syllable')
  local cluster_command=(gmmvad eval "${reference[@]}" "${cluster_options[@]}" --clusters)

  begin_results "$title" "$credit"
  add_section "Syllable against gap" "In percent, on 2 ms frames inside the labelled regions of the \
test recordings. An event counts if its start is within 10 ms, and its end within that or a fifth of \
its length; syllables that are found with no gap between them count as one. \
\`one-gaussian\` has one Gaussian for each syllable, and \`unpooled\` decides each frame \
alone. The energy threshold is set on the training labels; the clusters use no labels." \
    "${activity_command[@]}" --collar 0.01
  add_metrics sung_ "f1 event_f1" "${activity_command[@]}" --collar 0.01
  add_section "Which syllable" "The same frames and events, which must now have the right type." \
    "${type_command[@]}" --collar 0.01
  add_metrics syllable_ f1 "${type_command[@]}"
  add_section Clusters "Purity in percent and normalised mutual information, over the frames that \
are in a syllable, and the frames of each syllable in each cluster. Frames in no cluster form one more." \
    "${cluster_command[@]}"
  add_metrics "" "purity nmi" "${cluster_command[@]}"
  write_html_report "$title" "${reference[@]}" "${systems[@]}"
}

require_corpus birdsong
label_files=("$corpus"/*.txt)
[[ -e ${label_files[0]} && ${#label_files[@]} -gt 1 ]] ||
  exit_with_error "--corpus: $corpus needs at least 2 recordings with .txt labels"
validate_number --train-files "$train_files" 1 "$((${#label_files[@]} - 1))"
validate_number --clusters "$clusters" 1 1000
resolve_preset
record_seed "$cluster_seed" clustering
open_experiment "$corpus"
run_stage 1 parts split_parts "$corpus" "$train_files"
run_stage 2 systems train_systems "$out/parts" "$preset"
run_stage 3 clusters cluster_syllables "$out/parts/test" --preset "$preset" -k "$clusters" \
  --seed "$cluster_seed"
publish 4 write_results
