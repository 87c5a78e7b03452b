# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154  # recipe.sh and the recipes share these variables.
# Steps that run in one process or, with --cmd, as jobs.

cmd=
cmd_usage="\
  --cmd LAUNCHER     Run the long steps as --nj jobs: local, slurm, \"slurm SBATCH_OPTION...\", or a
                     command that works as Kaldi's run.pl does [default: threads in one process]"

# Prints the shell command that starts a job array.
get_launcher() {
  local runner=$root/recipes/common/jobs.sh
  if [[ $cmd =~ ^(local|slurm)( |$) ]]; then echo "${runner@Q} $cmd"; else echo "$cmd"; fi
}

# launch COUNT LOG COMMAND...: SHARD_NUMBER is replaced with the number of each job.
launch() { sh -c "$(get_launcher) \"\$@\"" sh "SHARD_NUMBER=1:$1" "${@:2}"; }

# Sets $cache to a directory that persists across runs, and clears it if the binary has changed.
open_cache() {
  local key_file=$state_directory/cache.key binary_checksum
  cache=$output_directory/cache
  [[ -e $key_file || ! -e $cache ]] ||
    exit_with_error "$cache was not created by this recipe; move it or use another --out"
  binary_checksum=$(sha256sum < "$GMMVAD")
  [[ $(cat "$key_file" 2> /dev/null) == "$binary_checksum" ]] ||
    rm -rf "${cache:?}"/{features,steps,detect}
  printf '%s\n' "$binary_checksum" > "$key_file"
}

# gmmvad_job ARGUMENT...: runs a step that cannot be sharded as a single job.
gmmvad_job() {
  if [[ -z $cmd ]]; then
    gmmvad "$@"
  else
    launch 1 "$log_directory/${work##*/}.job.log" "$GMMVAD" "$@"
    cat "$log_directory/${work##*/}.job.log" >&2
  fi
}

# gmmvad_em train|sweep ARGUMENT...: resumes from the features and iterations in $cache.
gmmvad_em() {
  local job_options=()
  [[ -z $cmd ]] || job_options=(--cmd "$(get_launcher)" --nj "$nj")
  gmmvad "$@" --work "$cache" "${job_options[@]}"
}

# gmmvad_detect DIRECTORY NAME ARGUMENT...: writes DIRECTORY/NAME.csv, and frame scores in
# DIRECTORY/NAME.
gmmvad_detect() {
  local output_prefix=$1/$2 shard_directory shard
  if [[ -z $cmd ]]; then
    gmmvad detect "${@:3}" --output "$output_prefix.csv" --scores "$output_prefix"
    return
  fi
  shard_directory=$cache/detect/$(compute_stage_key "$nj" "${@:3}" | cut -c 1-16)
  for ((shard = 1; shard <= nj; shard++)); do
    mkdir -p "$shard_directory/$shard"
  done
  launch "$nj" "$log_directory/detect-$2.SHARD_NUMBER.log" \
    "$root/recipes/common/jobs.sh" once "$shard_directory/SHARD_NUMBER.done" \
    "$GMMVAD" detect "${@:3}" --shard "SHARD_NUMBER/$nj" \
    --output "$shard_directory/SHARD_NUMBER.csv" --scores "$shard_directory/SHARD_NUMBER"
  for ((shard = 1; shard <= nj; shard++)); do
    tail -n "+$((shard == 1 ? 1 : 2))" "$shard_directory/$shard.csv"
  done > "$output_prefix.csv"
  mkdir "$output_prefix"
  find "$shard_directory" -mindepth 2 -name '*.csv' -exec cp -t "$output_prefix" {} +
  rm -r "$shard_directory"
}
