#!/usr/bin/env bash
# Trains the models that gmmvad bundles as `default` and `live`.
# shellcheck source=recipes/common/recipe.sh
source "$(dirname "$(realpath "$0")")/../common/recipe.sh"
# shellcheck source=recipes/default-model/conf/default-model.conf
source "$recipe_directory/conf/default-model.conf"
# shellcheck source=recipes/default-model/corpus.sh
source "$recipe_directory/corpus.sh"

corpus=
download=false
manifest=$recipe_directory/conf/sources.tsv
python=
hours=
steps=
test_seed=1

parse_options "\
Trains the default and live models on scenes mixed from a corpus, and scores them on scenes from its
held-out speakers, artists and noises. With no corpus it runs a small demonstration on data/.

Usage: recipes/default-model/run.sh [OPTIONS]

Stages: 0 repositories and corpus, 1 one for each preset, 2 scenes, 3 scores, 4 results

Options:
  --corpus DIR       A MUSAN tree, class directories or a Kaldi data directory
  --download         Clone the repositories of the manifest into the --out directory, and build
                     the corpus of the bundled default model from them
  --manifest FILE    What --download clones and selects [default: conf/sources.tsv]
  --url URL          The URL or directory that has each OWNER/NAME [default: $url]
  --python PATH      An interpreter that has Silero and FireRed [default: install them]
  --presets LIST     Presets' names, or TOML files [default: $presets]
  --hours H          The scenes to train on [default: the preset's]
  --steps N          The steps of gradient descent [default: the preset's]
  --test-hours H     The scenes to test on [default: $test_hours]
$cmd_usage
$shared_usage

Example:
  recipes/default-model/run.sh --download
  cp exp/default-model/*/*.gmmvad crates/gmmvad-core/models/   # to bundle them" "$@"

train_model() { gmmvad_job train "$@" --part train --output "$work/${work##*/}.gmmvad"; }

mix_test_scenes() { gmmvad mix "$@" --part test --seed "$test_seed" --output "$work"; }

# score_models SCENES MODEL...
score_models() {
  local model name
  for model in "${@:2}"; do
    name=$(basename "$model" .gmmvad)
    gmmvad detect "$1" --model "$model" --output "$work/$name.csv" --scores "$work/$name"
  done
}

write_results() {
  local title="The default and live models" name systems=(--reference "$out/scenes")
  for name in "${names[@]}"; do
    systems+=(--hypothesis "$name=$out/scores/$name.csv" --scores "$name=$out/scores/$name")
  done
  note+=("Scored in 10 ms frames, in percent, on scenes mixed from the held-out part of \
${corpus##*/}. Their labels are made by construction, from the energy of clean speech and the \
model-labelled spans of noisy speech.")
  gmmvad eval "${systems[@]}" --format csv > "$work/results.csv"
  {
    print_results_heading "$title"
    gmmvad eval "${systems[@]}" --format markdown
  } > "$work/RESULTS.md"
  write_html_report "$title" "${systems[@]}"
}

[[ -z $hours ]] || validate_number --hours "$hours" 0.01 2000
[[ -z $steps ]] || validate_number --steps "$steps" 1 999999
validate_number --test-hours "$test_hours" 0.001 2000
preset_list=()
split_list --presets "$presets" preset_list
training_options=(${hours:+--hours "$hours"} ${steps:+--steps "$steps"})
if $download; then
  [[ -z $corpus ]] || exit_with_error "--download and --corpus exclude each other"
  [[ -f $manifest ]] || exit_with_error "--manifest: $manifest is not a file"
  manifest=$(realpath -- "$manifest")
elif [[ -z $corpus ]]; then
  ((${#training_options[@]})) || training_options=("${demonstration[@]}")
  use_demonstration_data "For models worth using, give --download or --corpus."
fi
for preset in "${preset_list[@]}"; do
  validate_preset --presets "$preset"
  [[ ${#training_options[@]} == 0 || -n $(get_preset_value "$preset" steps) ]] ||
    exit_with_error "--presets: $preset has no cascade, which ${training_options[*]} needs"
done
open_experiment ${corpus:+"$corpus"}
if $download; then download_corpus; fi

names=()
models=()
for preset in "${preset_list[@]}"; do
  name=$(make_unique_name "$(basename -- "$preset" .toml)" "${names[@]}" scenes scores results \
    log download repositories corpus)
  preset=$(resolve_name_or_file "$preset")
  record_preset_seed "$preset" "training $name"
  run_stage 1 "$name" train_model "$corpus" --preset "$preset" "${training_options[@]}"
  names+=("$name")
  models+=("$out/$name/$name.gmmvad")
done
record_seed "$test_seed" "the test scenes"
run_stage 2 scenes mix_test_scenes "$corpus" --hours "$test_hours"
run_stage 3 scores score_models "$out/scenes" "${models[@]}"
publish 4 write_results
