#!/usr/bin/env bash
# Opens each file in files/ with the gmmvad on the PATH, and writes the results to OUTPUT_DIRECTORY.
#
#   replay.sh OUTPUT_DIRECTORY
set -euo pipefail
mkdir -p "$1"
output_directory=$(realpath "$1")
cd "$(dirname "$0")/files"
audio=../../../../data/speech/pocketsphinx/speech-pocketsphinx-0001.ogg

for model in models/*.gmmvad energy; do
  prefix=$output_directory/$(basename "$model" .gmmvad)
  gmmvad detect "$audio" --model "$model" --scores "$prefix-scores" > "$prefix-segments.csv"
  gmmvad classify "$audio" --model "$model" > "$prefix-class.csv"
  gmmvad info "$model" > "$prefix-info.toml"
done

for preset in presets/*.toml; do
  gmmvad info --preset "$preset" > "$output_directory/preset-$(basename "$preset")"
done

gmmvad import ubm/{speech,music,noise}.ubm --cepstra 8 --delta-order 1 -o "$output_directory/imported.gmmvad"
gmmvad detect "$audio" --model "$output_directory/imported.gmmvad" > "$output_directory/imported-segments.csv"

gmmvad shard sum work/mixtures work/{1,2}.sums -o "$output_directory/all.sums"
gmmvad shard update work/mixtures "$output_directory/all.sums" -o "$output_directory/mixtures" \
  2> "$output_directory/update.txt"

cd speaker
gmmvad speaker extract . --system system.gmmvad -o "$output_directory/test.ark"
for method in plda cosine; do
  gmmvad speaker score trials --system system.gmmvad --enrol enrol.ark --utt2spk utt2spk \
    --test "$output_directory/test.ark" --method "$method" > "$output_directory/speaker-$method.txt"
done
