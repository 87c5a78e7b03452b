# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154  # run.sh and recipe.sh share these variables.
# Stage 0, which rebuilds the corpus of the bundled models from the repositories in a manifest.

run_corpus_builder() {
  PYTHONPATH=$recipe_directory OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
    "$python" -B -m corpus_builder "$manifest" "$output_directory/download/repositories" "$@"
}

# compute_files_key FILE...
compute_files_key() { cat -- "$@" | sha256sum | cut -c 1-12; }

# Sets $corpus. Its path depends on the builder and the manifest, so a stale one is never reused.
download_corpus() {
  local requirements=("$root"/recipes/compare/conf/requirements{,-bare}.txt)
  local test_groups=$recipe_directory/conf/test-groups.txt build_directory
  build_directory=$output_directory/download/$(
    LC_ALL=C
    compute_files_key "$recipe_directory"/corpus_builder/*.py "${requirements[@]}"
  )
  corpus=$build_directory/$(compute_files_key "$manifest" "$test_groups")/corpus
  if [[ -d $corpus ]]; then
    log_message "stage 0 (corpus): up to date"
  else
    require_packages git ffmpeg
    [[ -n $python ]] || python=$(prepare_python_environment compare "${requirements[@]}")
    [[ ! -d $url ]] || url=file://$(realpath -- "$url")
    run_logged 0 repositories run_corpus_builder clone --url="$url"
    mkdir -p "${corpus%/*}"
    run_logged 0 corpus run_corpus_builder build --test-groups "$test_groups" \
      --cache "$build_directory/cache" --output "$corpus" --workers "$nj"
  fi
  log_message "The corpus is $corpus"
}
