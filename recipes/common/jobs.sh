#!/usr/bin/env bash
# Runs a command as an array of jobs and waits for them. It has the interface of Kaldi's run.pl.
#
#   jobs.sh local NAME=FIRST:LAST LOG COMMAND...
#   jobs.sh slurm [SBATCH_OPTION...] NAME=FIRST:LAST LOG COMMAND...
#
# NAME in LOG and COMMAND is replaced with the job number. Each log records the exit status.
#
#   jobs.sh once MARKER COMMAND...    runs the command unless it has succeeded before
set -euo pipefail

# How long a log may take to appear on a network file system after sbatch has exited.
log_timeout_seconds=5

# shellcheck source=recipes/common/messages.sh
source "$(dirname "$(realpath "$0")")/messages.sh"

run_job() {
  local arguments=("${command[@]//"$name"/$1}") status=0
  printf '# %s\n# on %s\n' "${arguments[*]}" "$HOSTNAME"
  RAYON_NUM_THREADS=${SLURM_CPUS_PER_TASK:-$thread_count} "${arguments[@]}" || status=$?
  # The command's output may lack a final newline.
  printf '\n# exit status %d\n' "$status"
  return "$status"
}

get_log_path() { printf '%s\n' "${log//"$name"/$1}"; }

# A Slurm epilog may append lines after the status.
get_exit_status() {
  sed -n 's/^# exit status //p' "$(get_log_path "$1")" 2> /dev/null | tail -n 1 || true
}

run_locally() {
  thread_count=$((($(nproc) + last_job - first_job) / (last_job - first_job + 1)))
  for ((number = first_job; number <= last_job; number++)); do
    run_job "$number" > "$(get_log_path "$number")" 2>&1 &
  done
  wait
}

# Prints the highest index to use in an array whose indices start at 1.
get_max_array_index() {
  local configuration max_array_size=1001 max_index
  configuration=$(scontrol show config 2> /dev/null < /dev/null) || true
  [[ ! $configuration =~ MaxArraySize\ *=\ *([0-9]+) ]] || max_array_size=${BASH_REMATCH[1]}
  max_index=$((max_array_size - 1))
  ((max_index > 0)) ||
    exit_with_error "Slurm's MaxArraySize is $max_array_size; job arrays need at least 2"
  if [[ $configuration =~ max_array_tasks=([1-9][0-9]*) ]] && ((BASH_REMATCH[1] < max_index)); then
    max_index=${BASH_REMATCH[1]}
  fi
  echo "$max_index"
}

# submit_array OFFSET FIRST_INDEX LAST_INDEX: a job's number is OFFSET plus its array index.
submit_array() {
  local offset=$1 index pattern=${log//%/%%}
  pattern=${pattern//"$name"/%a}
  if ((offset)); then
    # Slurm names an output file by the array index, so links map each index to its job's log.
    mkdir -p "$link_directory"
    for ((index = $2; index <= $3; index++)); do
      ln -sr -- "$(get_log_path "$((offset + index))")" "$link_directory/$offset.$index"
    done
    pattern=${link_directory//%/%%}/$offset.%a
  fi
  sbatch --quiet --wait --array="$2-$3" --job-name="$job_name" "${sbatch_options[@]}" \
    --output="$pattern" > /dev/null <<- SCRIPT &
	#!/usr/bin/env bash
	$(declare -p name command thread_count offset && declare -f run_job)
	run_job "\$((offset + SLURM_ARRAY_TASK_ID))"
	SCRIPT
  sbatch_pids+=($!)
}

is_sbatch_running() {
  local pid
  for pid in "${sbatch_pids[@]}"; do
    ! kill -0 "$pid" 2> /dev/null || return 0
  done
  return 1
}

# wait_for_logs CONDITION...: returns when every log has a status, or when the condition fails.
wait_for_logs() {
  while ((number <= last_job)) && "$@"; do
    if [[ -n $(get_exit_status "$number") ]]; then
      number=$((number + 1))
    else
      sleep 0.2
      # Listing the directory revalidates an NFS client's cache of its entries.
      ls -f -- "$(dirname -- "$(get_log_path "$number")")" > /dev/null
    fi
  done
}

is_before_deadline() { ((SECONDS < $1)); }

run_on_slurm() {
  local job_name=gmmvad-$$-$RANDOM sbatch_pids=() max_index offset
  command -v sbatch > /dev/null ||
    exit_with_error "sbatch is not installed; run this on a Slurm submission host"
  max_index=$(get_max_array_index)
  thread_count=1
  link_directory=$(dirname -- "$(get_log_path "$first_job")")/.$job_name
  trap 'rm -rf -- "$link_directory"' EXIT
  # shellcheck disable=SC2064  # job_name is constant.
  trap "scancel --name=$job_name; exit 1" INT TERM HUP
  if ((last_job <= max_index)); then
    submit_array 0 "$first_job" "$last_job"
  else
    for ((offset = first_job - 1; offset < last_job; offset += max_index)); do
      submit_array "$offset" 1 "$((last_job - offset < max_index ? last_job - offset : max_index))"
    done
  fi
  # sbatch polls its jobs only about every 30 s, so the logs show their completion sooner.
  number=$first_job
  wait_for_logs is_sbatch_running
  wait_for_logs is_before_deadline "$((SECONDS + log_timeout_seconds))"
  kill "${sbatch_pids[@]}" 2> /dev/null || true
}

mode=${1:-}
shift || true
if [[ $mode == once ]]; then
  [[ -e $1 ]] || "${@:2}"
  exec touch "$1"
fi
sbatch_options=()
until [[ ${1:-} =~ ^([A-Za-z_]+)=([1-9][0-9]*):([1-9][0-9]*)$ ]] || (($# == 0)); do
  sbatch_options+=("$1")
  shift
done
[[ $# -gt 2 && ($mode == slurm || ($mode == local && ${#sbatch_options[@]} == 0)) ]] ||
  exit_with_error "expected local or slurm [SBATCH_OPTION...], then NAME=FIRST:LAST LOG COMMAND..."
name=${BASH_REMATCH[1]} first_job=${BASH_REMATCH[2]} last_job=${BASH_REMATCH[3]}
log=$2 command=("${@:3}")
((first_job <= last_job)) || exit_with_error "$1: the first job number is greater than the last"
[[ $log == *"$name"* ]] || ((first_job == last_job)) ||
  exit_with_error "the log path $log must contain $name"

for ((number = first_job; number <= last_job; number++)); do
  mkdir -p "$(dirname "$(get_log_path "$number")")"
  rm -f "$(get_log_path "$number")"
done
if [[ $mode == slurm ]]; then run_on_slurm; else run_locally; fi
for ((number = first_job; number <= last_job; number++)); do
  if [[ $(get_exit_status "$number") != 0 ]]; then
    [[ -e $(get_log_path "$number") ]] || exit_with_error "job $number did not start"
    tail -n +3 "$(get_log_path "$number")" | sed '/^$/d' | tail -n 3 >&2
    exit_with_error "job $number failed; its log is $(get_log_path "$number")"
  fi
done
