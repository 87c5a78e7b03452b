#!/usr/bin/env bash
# gmmvad's models beside other projects' detectors, on the same audio and by the same scoring.
# shellcheck source=recipes/common/recipe.sh
source "$(dirname "$(realpath "$0")")/../common/recipe.sh"
# shellcheck source=recipes/compare/conf/compare.conf
source "$recipe_directory/conf/compare.conf"

corpus=()
music=
negative=()
positive=()
alter=
python=
noise_seed=0

parse_options "\
Runs gmmvad's models and Silero, FireRed, earshot and WebRTC on labelled audio, and prints one table
of frame EER and F1, missed and false speech, onset delay and speed. With no corpus it runs a small
demonstration on data/.

Usage: recipes/compare/run.sh [OPTIONS]

Stages: 1 joined, 2 audio and altered, 3 one for each system, 4 reports, 5 results

Options:
  --corpus DIR       Audio with a reference.csv or label files, or class directories. Give several
                     for a mean over sets
  --negative DIR     Audio without speech, for the frames that are called speech. Repeatable
  --music DIR        As --negative, for the column in_music of results.csv
  --positive DIR     Clips that all have speech, for the clips in which none is found. Repeatable
  --alter DIR        Clean labelled speech, for the frames that are missed as a quiet reply, at a
                     raised pitch, after a low-pass filter and in a hall. Needs sox
  --models LIST      Bundled models or model files [default: $models]
  --peers LIST       [default: $peers]
  --python PATH      An interpreter that has the peers [default: install them under target/python]
$shared_usage

Example:
  recipes/compare/run.sh --corpus calls/ --corpus meetings/ --negative songs/ --alter calls/" "$@"

# In the functions below, SETS is a name, a directory of WAV files and a label path for each set.
# The first LABELLED_COUNT sets are those of --corpus.

# decode_set NAME DIRECTORY LABELS: LABELS is "none" for a set without labels.
decode_set() {
  gmmvad detect "$2" --model energy --format json > "$work/recordings.json"
  "$python" -B "$recipe_directory/decode.py" "$2" "$work/$1" < "$work/recordings.json"
  rm "$work/recordings.json"
  [[ $3 == none ]] || gmmvad labels convert "$3" --output "$work/$1/reference.csv"
}

# decode_sets [NAME DIRECTORY LABELS]...
decode_sets() {
  while (($#)); do
    decode_set "${@:1:3}"
    shift 3
  done
}

# build_altered_sets DIRECTORY LABELS SEED SOX_VERSION: SOX_VERSION only invalidates the stage.
build_altered_sets() {
  decode_set source "$1" "$2"
  "$python" -B "$recipe_directory/alter.py" "$work/source"{,/reference.csv} "$work" \
    --seed "$3" > "$work/method.txt"
  rm -r "$work/source"
}

# list_audio_directories SETS...: sets $audio_directories.
list_audio_directories() {
  audio_directories=()
  while (($#)); do
    audio_directories+=("$2")
    shift 3
  done
}

# append_system_options DIRECTORY NAME: appends a system's segments and scores, if any.
append_system_options() {
  system_options+=(--hypothesis "$2=$1/segments.csv")
  [[ ! -d $1/scores ]] || system_options+=(--scores "$2=$1/scores")
}

# score_sets SETS...
score_sets() {
  while (($#)); do
    local system_options=()
    append_system_options "$work/$1" "${work##*/}"
    gmmvad eval --reference "$3" "${system_options[@]}" --classes speech --by-file --json \
      > "$work/$1/eval.json"
    shift 3
  done
}

# run_model MODEL LABELLED_COUNT SETS...
run_model() {
  local model=$1 audio_directories directory result_directory scores
  list_audio_directories "${@:3}"
  gmmvad info "$model" --json > "$work/info.json"
  "$GMMVAD" --version > "$work/version.txt"
  for directory in "${audio_directories[@]}"; do
    result_directory=$work/${directory##*/}
    mkdir "$result_directory"
    # The energy VAD has binary decisions, so it has no EER.
    scores=(--scores "$result_directory/scores")
    [[ $model != energy ]] || scores=()
    gmmvad detect "$directory" --model "$model" --keep speech \
      --output "$result_directory/segments.csv" "${scores[@]}"
  done
  local TIMEFORMAT='{"user": %3U, "system": %3S}' LC_ALL=C
  { time "$GMMVAD" detect "${audio_directories[@]:0:$2}" --model "$model" --threads 1 \
    &> /dev/null; } 2> "$work/time.json"
  score_sets "${@:3}"
}

# run_peer PEER PACKAGES LABELLED_COUNT SETS...: PACKAGES only invalidates the stage.
run_peer() {
  local audio_directories
  local runner=("$python" -B "$recipe_directory/run_peer.py" "$1" --output "$work")
  list_audio_directories "${@:4}"
  "${runner[@]}" "${audio_directories[@]:0:$3}" > "$work/summary.json"
  (($3 == ${#audio_directories[@]})) || "${runner[@]}" "${audio_directories[@]:$3}"
  score_sets "${@:4}"
}

# write_report NAME LABELS: writes the page of one set, with every system.
write_report() {
  local system_options=() system
  for system in "${systems[@]}"; do
    append_system_options "$system/$1" "${system##*/}"
  done
  gmmvad report --title="$1" --reference "$2" "${system_options[@]}" --classes speech --worst 4 \
    --output "$work/$1.html"
}

# write_reports SYSTEM_DIRECTORY... SETS...
write_reports() {
  shift "${#systems[@]}"
  while (($#)); do
    write_report "$1" "$3"
    shift 3
  done
}

write_results() {
  local title="Speech detection beside other detectors" processor method
  processor=$(sed -n '/^model name/ { s/^[^:]*: //p; q }' /proc/cpuinfo 2> /dev/null) || true
  method=("Rates are in percent, over 10 ms frames with no collar, pooled within a set. \
Peers' raw scores are cut at their default thresholds (FireRed 0.4, the others 0.5). \
A system that says only yes or no has no EER. A clip is missed if it has no segment of speech.")
  [[ -z $alter ]] || method+=("The quiet reply and the altered voices are made from ${alter##*/}. \
$(< "$out/altered/method.txt")")
  method+=("The onset delay is in audio time: the detected start minus the labelled onset, plus \
the look-ahead and the time that the segment rules need to confirm a start. It is the median over \
the labelled sets' onsets that follow a pause of at least 0.3 s and have a start event: the first \
segment that overlaps the labelled one must exist, and start at most 0.3 s early."
    "Speed is by processor time on one core (${processor:-$(uname -m)}), over the labelled sets: \
gmmvad's whole process, reading WAV included, against the peers' scoring alone.")
  print_results_heading "$title" > "$work/RESULTS.md"
  note+=("${method[@]}")
  "$python" -B "$recipe_directory/tabulate.py" "${systems[@]}" --audio "$out/audio" \
    "${set_options[@]}" --reports "$out/reports" \
    --title "$title" "${note[@]/#/--note=}" --output "$work" >> "$work/RESULTS.md"
  printf '\n%s\n' "${method[@]}" >> "$work/RESULTS.md"
}

# add_set ROLE NAME AUDIO_DIRECTORY LABELS: ROLE is the option of tabulate.py that takes the set.
add_set() {
  set_options+=("--$1=$2")
  names+=("$2")
  sets+=("${@:2}")
}

# add_unlabelled_sets ROLE DIRECTORY...: the reference is one segment over each whole recording.
add_unlabelled_sets() {
  local directory name
  for directory in "${@:2}"; do
    name=$(make_unique_name "${directory##*/}" "${names[@]}" "${altered_names[@]}")
    sources+=("$name" "$directory" none)
    add_set "$1" "$name" "$out/audio/$name" "$out/audio/$name/whole.csv"
  done
}

model_list=()
peer_list=()
split_list --models "$models" model_list
split_list --peers "$peers" peer_list
split_options=()
if ((${#corpus[@]} == 0)); then
  use_demonstration_data "For your own audio, give --corpus."
  music=${music:-${corpus[0]}/music}
  split_options=(--part test)
  note+=("The bundled models were trained on some of the same music.")
fi
for model in "${model_list[@]}"; do
  validate_model --models "$model"
done
[[ -n $python ]] ||
  python=$(prepare_python_environment compare "$recipe_directory"/conf/requirements{,-bare}.txt)
package_checksum=$("$python" -c 'import importlib.metadata as m
print(sorted((package.name, package.version) for package in m.distributions()))' | cksum) ||
  exit_with_error "--python: $python is not a Python interpreter"
"$python" -B "$recipe_directory/peers.py" "${peer_list[@]}" ||
  exit_with_error "--peers: $python cannot load $peers"
altered_names=()
if [[ -n $alter ]]; then
  ! needs_joining "$alter" ||
    exit_with_error "--alter: expected audio with time labels, got class directories in $alter"
  require_packages sox
  altered_names=(reply pitch low-pass hall)
fi
open_experiment "${corpus[@]}" "${negative[@]}" "${positive[@]}" \
  ${music:+"$music"} ${alter:+"$alter"}

names=()
sets=()
set_options=()
sources=()
for directory in "${corpus[@]}"; do
  name=$(make_unique_name "${directory##*/}" "${names[@]}" "${altered_names[@]}")
  if needs_joining "$directory"; then
    run_stage 1 "joined-$name" join_clips "$directory" "${split_options[@]}"
    record_seed "$join_seed" "the order of the clips of $name"
    directory=$out/joined-$name
    note+=("$name: $joined_notice")
  fi
  reference=$(get_reference_path "$directory")
  sources+=("$name" "$directory" "$reference")
  add_set set "$name" "$out/audio/$name" "$reference"
done
labelled_sets=("${sets[@]}")
add_unlabelled_sets music ${music:+"$music"}
add_unlabelled_sets negative "${negative[@]}"
add_unlabelled_sets positive "${positive[@]}"
run_stage 2 audio decode_sets "${sources[@]}"

if [[ -n $alter ]]; then
  run_stage 2 altered build_altered_sets "$alter" "$(get_reference_path "$alter")" \
    "$noise_seed" "$(sox --version)"
  record_seed "$noise_seed" "the noise floor of the quiet reply"
  for name in "${altered_names[@]}"; do
    add_set altered "$name" "$out/altered/$name" "$out/altered/$name/reference.csv"
  done
fi

systems=()
for model in "${model_list[@]}"; do
  name=$(make_unique_name "gmmvad-$(basename -- "$model" .gmmvad)" "${systems[@]##*/}")
  model=$(resolve_name_or_file "$model")
  run_stage 3 "$name" run_model "$model" "${#corpus[@]}" "${sets[@]}"
  systems+=("$out/$name")
done
for peer in "${peer_list[@]}"; do
  name=$(make_unique_name "$peer" "${systems[@]##*/}" audio log reports)
  run_stage 3 "$name" run_peer "$peer" "$package_checksum" "${#corpus[@]}" "${sets[@]}"
  systems+=("$out/$name")
done

run_stage 4 reports write_reports "${systems[@]}" "${labelled_sets[@]}"
publish 5 write_results
