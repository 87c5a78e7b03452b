# shellcheck shell=bash
# Parses the options that a recipe's usage text declares.

# parse_options USAGE ARGUMENT...
# A usage line "  --some-name VALUE" lets that option set $some_name, or append to it if it is an
# array. Without VALUE the option sets it to true. DIR must exist, and N must be an integer.
# $recorded_options receives the options that affect the results.
parse_options() {
  local usage=$1 option value value_type declaration_pattern
  recorded_options=()
  shift
  while (($#)); do
    option=${1%%=*}
    if [[ $1 == -h || $1 == --help ]]; then
      printf '%s\n' "$usage"
      exit 0
    fi
    declaration_pattern=$'\n'"  $option( ([A-Z]+))?  "
    [[ $option =~ ^--[a-z0-9-]+$ && $usage =~ $declaration_pattern ]] ||
      exit_with_error "unknown option $1; --help lists them"
    value_type=${BASH_REMATCH[2]}
    if [[ -z $value_type ]]; then
      [[ $1 == "$option" ]] || exit_with_error "$option takes no value"
      value=true
    elif [[ $1 == *=* ]]; then
      value=${1#*=}
    else
      (($# > 1)) || exit_with_error "$option needs a value"
      shift
      value=$1
    fi
    shift
    [[ -n $value ]] || exit_with_error "$option needs a value"
    case $value_type in
      DIR)
        [[ -d $value ]] || exit_with_error "$option: $value is not a directory"
        value=$(cd -- "$value" > /dev/null && pwd -P)
        ;;
      N)
        [[ $value =~ ^(0|[1-9][0-9]{0,5})$ ]] ||
          exit_with_error "$option: expected an integer from 0 to 999999, got $value"
        ;;
    esac
    assign_option "${option#--}" "$value"
    if [[ ! $option =~ ^--(out|nj|cmd|stage|stop-stage|note|python|url|md5)$ ]]; then
      recorded_options+=("$option" ${value_type:+"$value"})
    fi
  done
  validate_shared_options "$usage"
}

assign_option() {
  local name=${1//-/_}
  if [[ $(declare -p "$name") == 'declare -a'* ]]; then
    local -n values=$name
    values+=("$2")
  else
    printf -v "$name" %s "$2"
  fi
}
