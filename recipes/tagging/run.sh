#!/usr/bin/env bash
# Tags clips, and overlapping events in scenes, by cross-validation.
# shellcheck source=recipes/common/recipe.sh
source "$(dirname "$(realpath "$0")")/../common/recipe.sh"
# shellcheck source=recipes/common/custom-classes.sh
source "$root/recipes/common/custom-classes.sh"
# shellcheck source=recipes/tagging/conf/tagging.conf
source "$recipe_directory/conf/tagging.conf"

corpus=
baseline=$recipe_directory/conf/baseline.toml

parse_options "\
Cross-validates a tagger on clips. Then, for each fold, trains one with overlapping tags on scenes
mixed from the other folds, and tags each second of scenes mixed from that fold.

Usage: recipes/tagging/run.sh --corpus DIR [OPTIONS]

Stages: 1 clips, 2 scenes, 3 results

Options:
  --corpus DIR       A directory for each class, and a clips.csv of file,label,fold
  --preset NAME      A preset or a TOML file [default: $preset]
  --hours H          The scenes to train on for each fold [default: $hours]
  --test-hours H     The scenes to test on for each fold [default: $test_hours]
$shared_usage" "$@"

# tag_clips CORPUS PRESET BASELINE
tag_clips() {
  local cross_validation=(cross-validate "$1" --groups "$1/clips.csv" --format markdown)
  gmmvad "${cross_validation[@]}" --preset "$2" --tags "$work/tagging.csv" > "$work/folds.md"
  gmmvad "${cross_validation[@]}" --preset "$3" --tags "$work/one-gaussian.csv"
}

# Prints the data rows of a corpus's clips.csv.
read_clip_rows() { tr -d '\r' < "$1/clips.csv" | awk 'NR > 1 && NF'; }

# append_rows FILE FOLD: appends the table on standard input to FILE, with FOLD as an id prefix.
append_rows() {
  local header
  read -r header
  [[ -e $1 ]] || echo "$header" > "$1"
  sed "s/^/fold-$2-/" >> "$1"
}

# split_clips CORPUS FOLD DIRECTORY: writes Kaldi data directories of FOLD and of the others.
split_clips() {
  local file label fold split_directory audio
  mkdir -p "$3/train" "$3/test"
  while IFS=, read -r file label fold _; do
    if [[ $fold == "$2" ]]; then split_directory=$3/test; else split_directory=$3/train; fi
    audio=("$1/$label/$file"{.*,})
    [[ -f ${audio[0]} ]] || audio=("${audio[1]}")
    echo "$file ${audio[0]}" >> "$split_directory/wav.scp"
    echo "$file $label" >> "$split_directory/utt2class"
  done < <(read_clip_rows "$1")
}

# tag_scenes CORPUS PRESET HOURS TEST_HOURS: keeps the labels and tags, but not the scenes' audio.
tag_scenes() {
  local fold system seed=0 fold_directory=$work/fold
  for fold in $(read_clip_rows "$1" | cut -d , -f 3 | sort -u); do
    split_clips "$1" "$fold" "$fold_directory"
    gmmvad mix "$fold_directory/train" --events --hours "$3" --seed $((seed++)) \
      --output "$fold_directory/train-scenes"
    gmmvad mix "$fold_directory/test" --events --hours "$4" --seed $((seed++)) \
      --output "$fold_directory/test-scenes"
    gmmvad train "$fold_directory/train-scenes" --preset "$2" --overlap \
      --output "$fold_directory/overlapping.gmmvad"
    gmmvad train "$fold_directory/train" --preset "$2" --output "$fold_directory/exclusive.gmmvad"
    append_rows "$work/reference.csv" "$fold" < "$fold_directory/test-scenes/reference.csv"
    for system in overlapping exclusive; do
      gmmvad tag "$fold_directory/test-scenes" --model "$fold_directory/$system.gmmvad" |
        append_rows "$work/$system.csv" "$fold"
    done
    rm -r "$fold_directory"
  done
}

write_results() {
  local title="Sound tags" clips=(gmmvad eval --reference "$corpus/clips.csv")
  local scenes=(--reference "$out/scenes/reference.csv" --resolution 1)
  clips+=(--hypothesis "$out/clips/tagging.csv" --hypothesis "$out/clips/one-gaussian.csv")
  scenes+=(--hypothesis "$out/scenes/overlapping.csv" --hypothesis "$out/scenes/exclusive.csv")
  begin_results "$title" "$credit"
  add_section Clips "Accuracy in percent, MAP@3 and the confusion, with each clip tagged by a model \
of the other folds. \`one-gaussian\` has one Gaussian a class on MFCCs and their deltas." "${clips[@]}"
  add_metrics clip_ "accuracy map_at_3" "${clips[@]}"
  add_section Folds "$(< "$out/clips/folds.md")"
  add_section "Overlapping events" "In percent, for each second of 16 s scenes with two to five clips \
from the held-out fold. The labels are made by construction, from each clip's level. \`overlapping\` \
is trained on such scenes from the other folds; \`exclusive\` is the clip tagger, which gives at most \
one tag a second." gmmvad eval "${scenes[@]}"
  add_metrics scene_ "precision recall f1" gmmvad eval "${scenes[@]}"
  write_html_report "$title" "${scenes[@]}"
}

require_corpus esc10
[[ -f $corpus/clips.csv ]] ||
  exit_with_error "--corpus: $corpus has no clips.csv of file,label,fold"
validate_number --hours "$hours" 0.001 2000
validate_number --test-hours "$test_hours" 0.001 2000
resolve_preset
record_preset_seed "$baseline" "the baseline"
record_seed 0 "the first set of scenes (incremented for each later set)"
open_experiment "$corpus"
run_stage 1 clips tag_clips "$corpus" "$preset" "$baseline"
run_stage 2 scenes tag_scenes "$corpus" "$preset" "$hours" "$test_hours"
publish 3 write_results
