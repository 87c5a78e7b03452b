# shellcheck shell=bash
# shellcheck disable=SC2154  # recipe.sh sets the variables that are not set here.
# Stages that are reused while they are up to date, and that replace only their own files.
#
# A stage writes to $work, which becomes $out/NAME when it succeeds. $out is a staging directory:
# it holds this run's new stages, and symbolic links to the reused ones in $output_directory. The
# new stages are committed to $output_directory together with the results, so a run that fails
# leaves the previous run's outputs unchanged, and the next run resumes from the staged ones.
#
# NAME.key is a checksum of a stage's dependencies, and NAME.made lists the checksums of its files.
# They are in $out for a staged stage, and in $state_directory for a committed one.

staged_names=()
declare -A printed_notes

# compute_checksums DIRECTORY NAME...: prints a sorted line for each file at or under NAME.
compute_checksums() (
  cd "$1" || exit
  for name in "${@:2}"; do
    [[ ! -e $name && ! -L $name ]] || find "$name" ! -type d -exec sha256sum {} +
  done | LC_ALL=C sort
)

# Prints the sizes and timestamps of an input's files. Hashing a corpus would take minutes.
describe_input() {
  local wav_scp
  find -L "$1" -type f -printf '%p %s %T@ %C@\n' | LC_ALL=C sort
  # The paths in a wav.scp are relative to the working directory or to the data directory.
  find -L "$1" -name wav.scp -print0 | while IFS= read -r -d '' wav_scp; do
    for base_directory in . "${wav_scp%/*}"; do
      sed -E 's/^\s*\S+\s+//; s/\s+$//' "$wav_scp" |
        (cd "$base_directory" && xargs -r -d '\n' stat -L -c '%n %s %y %z' -- 2> /dev/null) || true
    done
  done
}

compute_stage_key() {
  {
    printf '%s\n' "$program_key" "$@"
    for argument; do
      # The stage itself reports unreadable inputs.
      [[ $argument != /* || ! -e $argument ]] || describe_input "$argument" 2> /dev/null || true
    done
  } | sha256sum
}

# get_output_names STAGE: sets $output_names to the stage's entries in $output_directory.
get_output_names() {
  if [[ $1 == results ]]; then output_names=("${result_files[@]}"); else output_names=("$1"); fi
}

# check_ownership STAGE: exits if committing the stage would replace a file that it did not write.
check_ownership() {
  local manifest=$state_directory/$1.made output_names actual foreign_file
  get_output_names "$1"
  touch "$manifest"
  actual=$(compute_checksums "$output_directory" "${output_names[@]}") ||
    exit_with_error "$output_directory: cannot compute the checksums of ${output_names[*]}"
  foreign_file=$(LC_ALL=C comm -23 - "$manifest" <<< "$actual" | sed -n '1s/^[^ ]*  //p')
  [[ -z $foreign_file ]] ||
    exit_with_error "$output_directory/$foreign_file was changed, or not created by this recipe; \
move it or use another --out"
}

# link_stage NAME: makes a committed stage readable as $out/NAME.
link_stage() {
  rm -rf "${out:?}/$1"{.key,.made,}
  ln -s "../../$1" "$out/$1"
}

# commit_stage NAME: moves a staged stage to $output_directory, by renames alone.
commit_stage() {
  local name=$1 file
  # The manifest lists both versions meanwhile, so a later run can recover from SIGKILL.
  LC_ALL=C sort -u "$state_directory/$name.made" "$out/$name.made" > "$scratch_directory/manifest"
  mv "$scratch_directory/manifest" "$state_directory/$name.made"
  rm -f "$state_directory/$name.key"
  if [[ $name == results ]]; then
    for file in "$out/results"/*; do
      mv --no-target-directory "$file" "$output_directory/${file##*/}"
    done
  else
    [[ ! -e $output_directory/$name ]] ||
      mv "$output_directory/$name" "$scratch_directory/$name.old"
    mv --no-target-directory "$out/$name" "$output_directory/$name"
    mv "$out/$name.key" "$state_directory"
  fi
  mv "$out/$name.made" "$state_directory"
  [[ $name == results ]] || link_stage "$name"
}

# Commits all of this run's staged stages. Signals are ignored until the last one is committed.
commit_stages() {
  local name
  for name in "${staged_names[@]}"; do
    check_ownership "$name"
  done
  rm -rf "$scratch_directory"
  mkdir "$scratch_directory"
  trap '' INT TERM HUP
  for name in "${staged_names[@]}"; do
    commit_stage "$name"
  done
  trap - INT TERM HUP
  rm -rf "$scratch_directory"
  staged_names=()
}

has_results() { [[ -e $output_directory/RESULTS.md ]]; }

# run_logged NUMBER NAME COMMAND...: runs a stage's command with its output in log/NAME.log.
run_logged() {
  local title="stage $1 ($2)" log=$log_directory/$2.log status line
  log_message "$title: running; its log is $log"
  # The subshell must not be part of a condition, where Bash disables errexit.
  set +e
  (
    set -e
    printf '# %s\n' "${*:3}"
    "${@:3}"
  ) > "$log" 2>&1 < /dev/null
  status=$?
  set -e
  if ((status)); then
    tail -n +2 "$log" | tail -n 5 | sed 's/^/  /' >&2
    exit_with_error "$title failed; its log is $log"
  fi
  while IFS= read -r line; do
    [[ -n ${printed_notes[$line]:-} ]] || log_message "  $line"
    printed_notes[$line]=yes
  done < <(grep -aE '^(note|warning):' "$log")
}

# build_stage NUMBER NAME COMMAND...: runs the command with an empty $work, which becomes $out/NAME.
build_stage() {
  local work=$scratch_directory/$2
  check_ownership "$2"
  rm -rf "$scratch_directory"
  mkdir -p "$work"
  run_logged "$@"
  rm -rf "${out:?}/$2"{.key,.made,}
  if [[ $2 == results ]]; then
    # A recipe may write files in addition to $result_files.
    mapfile -t result_files < <(ls "$work")
    sync "$work"/*
    compute_checksums "$work" "${result_files[@]}"
  else
    compute_checksums "$scratch_directory" "$2"
  fi > "$out/$2.made"
  mv --no-target-directory "$work" "$out/$2"
  staged_names+=("$2")
}

# is_up_to_date NAME KEY PARENT_DIRECTORY METADATA_DIRECTORY
is_up_to_date() {
  [[ $(cat "$4/$1.key" 2> /dev/null) == "$2" ]] &&
    compute_checksums "$3" "$1" | cmp --silent - "$4/$1.made"
}

# reuse_stage NAME KEY: succeeds if the staged or the committed version is up to date.
reuse_stage() {
  if is_up_to_date "$1" "$2" "$out" "$out"; then
    staged_names+=("$1")
  else
    is_up_to_date "$1" "$2" "$output_directory" "$state_directory" && link_stage "$1"
  fi
}

exit_if_past_stop_stage() {
  if [[ -n $stop_stage ]] && (($1 > stop_stage)); then
    if ((${#staged_names[@]})) && has_results; then
      log_message "note: ${result_files[*]} are from an earlier run than ${staged_names[*]}"
    fi
    commit_stages
    log_message "Stopped after stage $stop_stage"
    exit 0
  fi
}

# run_stage NUMBER NAME COMMAND...: the command writes to $work, which becomes $out/NAME.
# Pass it every setting and input as an argument, and inputs by absolute path: the stage is up to
# date while those, the files under those paths, the scripts and the binary are unchanged.
run_stage() {
  local stage_number=$1 name=$2 key
  exit_if_past_stop_stage "$stage_number"
  key=$(compute_stage_key "${@:3}")
  if ((stage_number < ${stage:-stage_number + 1})) && reuse_stage "$name" "$key"; then
    log_message "stage $stage_number ($name): up to date"
  else
    ((stage_number >= ${stage:-0})) ||
      log_message "stage $stage_number ($name): not up to date, so --stage $stage cannot skip it"
    build_stage "$@"
    printf '%s\n' "$key" > "$out/$name.key"
  fi
  # Without earlier results to keep consistent, each stage is committed as soon as it is complete.
  has_results || commit_stages
}

# publish NUMBER COMMAND...: the last stage, whose files in $work are moved to $output_directory.
publish() {
  exit_if_past_stop_stage "$1"
  note+=("$(format_provenance)")
  build_stage "$1" results "${@:2}"
  commit_stages
  rm -rf "$state_directory/staging"
  echo
  cat "$output_directory/RESULTS.md"
  log_message $'\n'"Wrote ${result_files[*]} in $output_directory"
}
