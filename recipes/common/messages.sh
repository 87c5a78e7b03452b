# shellcheck shell=bash
# Diagnostics on standard error.

log_message() { printf '%s\n' "$*" >&2; }

exit_with_error() {
  log_message "error: $*"
  exit 1
}
