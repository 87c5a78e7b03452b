# shellcheck shell=bash
# Resumable downloads with checksum verification.

has_md5() { [[ $(md5sum < "$1") == "${2,,} "* ]]; }

# download_file URL FILE: resumes FILE, and retries while each attempt increases its size.
download_file() {
  local size status
  while true; do
    size=$(stat -c %s "$2") status=0
    curl --fail --location --show-error --speed-time 60 --continue-at - --output "$2" --url "$1" ||
      status=$?
    if ((status == 0)); then
      return
    elif ((status == 33 && size > 0)); then
      log_message "note: the server does not support range requests, so the download restarts"
      curl --fail --location --show-error --speed-time 60 --output "$2" --url "$1"
      return
    elif (($(stat -c %s "$2") == size)); then
      exit_with_error "could not download $1; the same command resumes at byte $size"
    fi
  done
}

# download_archive URL MD5 DIRECTORY: creates DIRECTORY after verifying and extracting the archive.
# shellcheck disable=SC2154  # open_experiment sets $state_directory and $scratch_directory.
download_archive() {
  local url=$1 md5=$2 directory=$3 archive=$state_directory/$2.part
  touch "$archive"
  if ! has_md5 "$archive" "$md5"; then
    download_file "$url" "$archive"
    if ! has_md5 "$archive" "$md5"; then
      rm "$archive"
      exit_with_error "the archive from $url does not have the MD5 checksum $md5, and was discarded"
    fi
  fi
  rm -rf "$scratch_directory"
  mkdir -p "$scratch_directory" "${directory%/*}"
  tar --extract --no-same-owner --file "$archive" --directory "$scratch_directory"
  mv --no-target-directory "$scratch_directory" "$directory"
  rm "$archive"
}
