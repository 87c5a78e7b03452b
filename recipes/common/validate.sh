# shellcheck shell=bash
# shellcheck disable=SC2154  # recipe.sh sets the shared options.
# Validation of option values, whether they come from the command line or from conf/.

# validate_number OPTION VALUE MINIMUM MAXIMUM
validate_number() {
  if [[ ! $2 =~ ^([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$ ]] ||
    ! LC_ALL=C awk "BEGIN { exit !($2 >= $3 && $2 <= $4) }"; then
    exit_with_error "$1: expected a number from $3 to $4, got $2"
  fi
}

# split_list OPTION VALUE ARRAY_NAME: stores the comma-separated items of VALUE in the array.
split_list() {
  [[ ,$2, != *,,* ]] || exit_with_error "$1: the list '$2' has an empty item"
  IFS=, read -r -a "$3" <<< "$2"
}

# resolve_name_or_file VALUE: prints the absolute path of a file, and any other value unchanged.
resolve_name_or_file() { if [[ -f $1 ]]; then realpath -- "$1"; else echo "$1"; fi; }

# validate_with_gmmvad OPTION ARGUMENT...: reports a failure of gmmvad as an error in OPTION.
validate_with_gmmvad() {
  local message
  require_gmmvad
  message=$("$GMMVAD" "${@:2}" 2>&1 > /dev/null < /dev/null) ||
    exit_with_error "$1: ${message#error: }"
}

# validate_preset OPTION NAME_OR_FILE
validate_preset() { validate_with_gmmvad "$1" info --preset="$2"; }

# validate_model OPTION NAME_OR_FILE
validate_model() { validate_with_gmmvad "$1" info -- "$2"; }

# get_preset_value NAME_OR_FILE KEY: prints nothing if the preset does not have the key.
get_preset_value() { "$GMMVAD" info --preset="$1" | sed -n "s/^$2 = //p"; }

# Validates $preset, makes its path absolute, and records its seed.
resolve_preset() {
  validate_preset --preset "$preset"
  preset=$(resolve_name_or_file "$preset")
  record_preset_seed "$preset" training
}

# record_preset_seed NAME_OR_FILE PURPOSE
record_preset_seed() { record_seed "$(get_preset_value "$1" seed)" "$2"; }

validate_launcher() {
  local program arguments
  read -r program arguments <<< "$cmd"
  [[ -n $program ]] || exit_with_error "--cmd needs a value"
  sh -n -c "$cmd" || exit_with_error "--cmd: invalid shell syntax in $cmd"
  if [[ $program == local ]]; then
    [[ -z $arguments ]] || exit_with_error "--cmd: local takes no options, got $arguments"
  elif [[ $program == slurm ]]; then
    has_command sbatch || exit_with_error "--cmd: slurm needs sbatch, which is not installed"
  elif [[ $program =~ ^[[:alnum:]_./-]+$ ]]; then
    has_command "$program" ||
      exit_with_error "--cmd: expected local, slurm or an executable, got $program"
  fi
}

# validate_shared_options USAGE: the last number in the line "Stages: ..." limits --stage.
validate_shared_options() {
  local last_stage
  last_stage=$(sed -nE 's/^Stages:.* ([0-9]+) [^0-9]*$/\1/p' <<< "$1")
  if [[ -n $stage ]]; then
    validate_number --stage "$stage" 0 "${last_stage:-$stage}"
    ((stage <= ${stop_stage:-$stage})) ||
      exit_with_error "--stage $stage is after --stop-stage $stop_stage"
  fi
  # The limits are those of gmmvad's --nj and --threads.
  validate_number --nj "$nj" 1 "$((${#cmd} ? 65535 : 1024))"
  [[ -z $cmd ]] || validate_launcher
  [[ -d $out || ! -e $out ]] || exit_with_error "--out: $out is not a directory"
}
