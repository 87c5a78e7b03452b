# shellcheck shell=bash
# Installs what is missing: system packages, Rust and Python environments.
# The recipes, the test command and CI source this file. docs/recipes.md has the rules of consent.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# shellcheck source=recipes/common/messages.sh
source "$root/recipes/common/messages.sh"

if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 404)) || ! realpath -m . > /dev/null 2>&1; then
  exit_with_error "these scripts need Bash 4.4 or later, GNU coreutils and findutils, and flock"
fi
shopt -s inherit_errexit

target_directory=$(realpath -m "${CARGO_TARGET_DIR:-$root/target}")

[[ ${GMMVAD_INSTALL:-} =~ ^(yes|no|)$ ]] ||
  exit_with_error "GMMVAD_INSTALL: expected yes or no, got $GMMVAD_INSTALL"

has_command() { command -v "$1" > /dev/null; }

# Succeeds if the programs or files of a Debian package are present, from any installation method.
is_package_installed() {
  case $1 in
    build-essential) has_command cc ;;
    libopenblas-dev) pkg-config --exists openblas 2> /dev/null ;;
    ca-certificates) ! has_command apt-get || [[ -s /etc/ssl/certs/ca-certificates.crt ]] ;;
    slurm-client) has_command sbatch ;;
    gcc-aarch64-linux-gnu) has_command aarch64-linux-gnu-gcc ;;
    libc6-dev-arm64-cross) [[ -e /usr/aarch64-linux-gnu/lib/libc.so ]] ;;
    qemu-user) has_command qemu-aarch64 ;;
    time) [[ -x /usr/bin/time ]] ;;
    python3-venv) python3 -c 'import ensurepip, venv' 2> /dev/null ;;
    *) has_command "$1" ;;
  esac
}

is_root() { [[ $(id -u) == 0 ]]; }

# confirm_installation machine|build DESCRIPTION: prints the description, and succeeds if the user
# consents. The scope "build" is an installation in the build directory alone.
confirm_installation() {
  local answer=${GMMVAD_INSTALL:-} prompt="Install $2? [y/N] "
  if [[ -z $answer && -t 0 ]]; then
    if [[ -t 2 ]]; then printf %s "$prompt" >&2; else printf %s "$prompt" > /dev/tty; fi
    read -r answer || answer=no
  elif [[ -z $answer ]] && { [[ $1 == build ]] || is_root; }; then
    answer=yes
  fi
  if [[ ${answer,,} =~ ^y(es)?$ ]]; then
    log_message "Installing $2"
  else
    log_message "Not installing $2: no consent. Answer y at a terminal, or set GMMVAD_INSTALL=yes"
    return 1
  fi
}

# install_packages PACKAGE...: installs the missing Debian packages, and sets $missing_packages.
install_packages() {
  local package apt=(env DEBIAN_FRONTEND=noninteractive apt-get) sudo=()
  missing_packages=()
  for package; do
    is_package_installed "$package" || missing_packages+=("$package")
  done
  ((${#missing_packages[@]})) || return 0
  has_command apt-get || return
  if ! is_root; then
    has_command sudo || return
    sudo=(sudo)
    [[ -t 0 ]] || sudo+=(-n)
  fi
  confirm_installation machine "${missing_packages[*]} with ${sudo:+sudo }apt-get" || return
  is_root || "${sudo[@]}" true || return
  # The update fails if one repository is unreachable, although the others may have the packages.
  "${sudo[@]}" "${apt[@]}" update -qq >&2 || true
  "${sudo[@]}" "${apt[@]}" install -qq -y --no-install-recommends "${missing_packages[@]}" >&2
}

report_missing_packages() {
  has_command apt-get ||
    exit_with_error "install this system's equivalents of Debian's $*, and run again"
  exit_with_error "required packages are missing; as root, run: apt-get install $*"
}

# require_packages PACKAGE...: exits unless the Debian packages are present or can be installed.
require_packages() { install_packages "$@" || report_missing_packages "${missing_packages[@]}"; }

# has_rust MINIMUM_VERSION
has_rust() {
  local actual_version
  # By default, rustup's proxy for rustc installs a missing toolchain without asking.
  has_command cargo &&
    actual_version=$(RUSTUP_AUTO_INSTALL=0 rustc --version 2> /dev/null | cut -d ' ' -f 2) &&
    printf '%s\n' "$1" "$actual_version" | sort --version-sort --check=quiet
}

# Downloads the rustup-init executable, and runs it only if its SHA-256 checksum matches.
install_rustup() (
  local url directory checksum
  url=https://static.rust-lang.org/rustup/dist/$(uname -m)-unknown-linux-gnu/rustup-init
  local curl=(curl --proto '=https' --fail --silent --show-error)
  # The temporary directory is in $target_directory because /tmp may be mounted noexec.
  mkdir -p "$target_directory" && directory=$(mktemp -d "$target_directory/rustup.XXXXXX") || exit
  trap 'rm -rf "$directory"' EXIT
  "${curl[@]}" --output "$directory/rustup-init" "$url" || exit
  checksum=$("${curl[@]}" "$url.sha256") || exit
  [[ $(sha256sum < "$directory/rustup-init") == "${checksum%% *} "* ]] ||
    exit_with_error "$url does not have the SHA-256 checksum ${checksum%% *}"
  chmod +x "$directory/rustup-init" && "$directory/rustup-init" -y --no-modify-path >&2
)

require_rust() {
  local minimum_version cargo_home=${CARGO_HOME:-$HOME/.cargo}
  minimum_version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$root/Cargo.toml")
  has_rust "$minimum_version" && return
  PATH=$cargo_home/bin:$PATH
  has_rust "$minimum_version" && return
  if has_command rustup; then
    # The user's default toolchain is unchanged, so an earlier run may have installed this one.
    export RUSTUP_TOOLCHAIN=$minimum_version
    [[ $'\n'$(rustup toolchain list) == *$'\n'"$minimum_version"-* ]] || {
      confirm_installation machine "Rust $minimum_version with rustup" &&
        rustup toolchain install "$minimum_version" --no-self-update >&2
    }
  elif confirm_installation machine "Rust in $cargo_home with rustup-init from rust-lang.org"; then
    require_packages curl ca-certificates
    install_rustup
  fi || true
  hash -r
  has_rust "$minimum_version" ||
    exit_with_error "install Rust $minimum_version or later from https://rustup.rs, and run again"
}

# Sets $blas_options to cargo's options for OpenBLAS, or to no options if it is unavailable.
require_build_tools() {
  blas_options=(--features openblas)
  if ! install_packages build-essential pkg-config libopenblas-dev; then
    is_package_installed build-essential || report_missing_packages "${missing_packages[@]}"
    log_message "note: continuing without OpenBLAS, which needs ${missing_packages[*]}"
    blas_options=()
  fi
  require_rust
}

# Sets GMMVAD to the binary's absolute path, and builds it unless GMMVAD already names one.
require_gmmvad() {
  if [[ -z ${GMMVAD:-} ]]; then
    require_build_tools
    log_message "Building gmmvad"
    cargo build --release --locked "${blas_options[@]}" \
      --manifest-path "$root/Cargo.toml" --target-dir "$target_directory" >&2
    GMMVAD=$target_directory/release/gmmvad
  fi
  local binary_path
  binary_path=$(type -P "$GMMVAD") ||
    exit_with_error "GMMVAD is $GMMVAD, which is not an executable"
  GMMVAD=$(realpath "$binary_path")
}

# prepare_python_environment NAME REQUIREMENTS [BARE_REQUIREMENTS]: prints its interpreter's path.
# The packages in the second file are installed without their dependencies.
prepare_python_environment() {
  local directory=$target_directory/python/$1 requirements
  local python=$directory/bin/python
  requirements=$(cat "${@:2}")
  if [[ ! -x $python || $(cat "$directory/installed" 2> /dev/null) != "$requirements" ]]; then
    confirm_installation build "the Python packages of ${*:2} in $directory with pip" ||
      exit_with_error "the Python environment $directory is required"
    require_packages python3-venv
    python3 -m venv --clear "$directory" >&2
    "$python" -m pip install --quiet --requirement "$2" >&2
    [[ -z ${3:-} ]] || "$python" -m pip install --quiet --no-deps --requirement "$3" >&2
    printf '%s\n' "$requirements" > "$directory/installed"
  fi
  printf '%s\n' "$python"
}
