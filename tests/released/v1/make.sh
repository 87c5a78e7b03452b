#!/usr/bin/env bash
# Writes files/ and expected/ with the gmmvad on the PATH, which must be built from commit 3a19872.
set -euo pipefail
cd "$(dirname "$0")"
mkdir files files/{models,presets,work,speaker}
data=../../../data
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

for preset in musan default live classes singing tagging birdsong; do
  gmmvad info --preset "$preset" > "files/presets/$preset.toml"
done

small_features=(--cepstra 8 --delta-order 1)
gmmvad train "$data" -k 2 "${small_features[@]}" --work "$scratch/work" -o files/models/bayes.gmmvad
gmmvad export files/models/bayes.gmmvad -o files/ubm/
steps=("$scratch"/work/steps/speech-em-*)
cp "${steps[0]}/mixtures" files/work/
for shard in 1 2; do
  gmmvad shard accumulate files/work/mixtures "${steps[0]}/frames.json" --shard "$shard/2" \
    -o "files/work/$shard.sums"
done

gmmvad mix "$data" --hours 0.1 -o "$scratch/scenes/"
own_classes=(--preset classes -k 1 --mel-bins 16)
gmmvad train "$scratch/scenes" "${own_classes[@]}" --overlap -o files/models/ratios.gmmvad
grep -v ',music' "$scratch/scenes/reference.csv" > "$scratch/speech.csv"
gmmvad train "$scratch/scenes" --reference "$scratch/speech.csv" "${own_classes[@]}" --context 0.2 \
  -o files/models/background.gmmvad

cat > "$scratch/cascade.toml" << 'PRESET'
em = { components = 8, iterations = 3, covariance-floor = 0.3 }
rules = { min-speech = 0.1, min-silence = 0.1, hysteresis = 0.1 }
[features]
voicing = true
frames = { frame-length = 32.0, frame-shift = 20.0 }
mfcc = { mel-bins = 16, low-freq = 40.0, high-freq = 7600.0, cepstra = 0 }
contrast = { past = 100, ahead = 25, depth = 14.0 }
[cascade]
hours = 0.3
steps = 300
crop = 160
projection-rate = 0.02
gaussian-rate = 0.01
decay = 0.04
noise = 0.2
[cascade.layout]
scores-per-frame = 2
output = [{ signal = { posteriors = 1 }, spans = [[-4, 4], [0, 0]] }]
pause-floor = { share = 0.45, past = 200, ahead = 40, steepness = 2.0 }
[[cascade.layout.stages]]
mixtures = 8
dim = 4
taps = [{ signal = "features", spans = [[-2, -1], [0, 0], [1, 2]] }]
[[cascade.layout.stages]]
mixtures = 8
dim = 4
taps = [
    { signal = { projection = 0 }, spans = [[0, 0]] },
    { signal = { posteriors = 0 }, spans = [[-6, -1], [0, 0], [1, 2]] },
]
PRESET
gmmvad train "$data" --preset "$scratch/cascade.toml" -o files/models/cascade.gmmvad
sed 's/,speech/,talk/' "$scratch/scenes/reference.csv" > "$scratch/talk.csv"
gmmvad train "$scratch/scenes" --reference "$scratch/talk.csv" --preset "$scratch/cascade.toml" \
  -o files/models/cascade-own-classes.gmmvad

(
  cd files/speaker
  for speaker in 0000 0015; do
    echo "$speaker ../../$data/speech/asterisk/speech-asterisk-$speaker.ogg" >> wav.scp
    for index in 0 1 2 3; do
      echo "$speaker-$index $speaker $((3 * index)) $((3 * index + 3))" >> segments
      echo "$speaker-$index $speaker" >> utt2spk
      printf '%s\n' {0000,0015}" $speaker-$index" >> trials
    done
  done
  gmmvad speaker train . -k 2 --ivector-dim 3 -o system.gmmvad
  gmmvad speaker extract . --system system.gmmvad -o enrol.ark
  rm enrol.scp
)

./replay.sh expected
# Only text is compared. Each binary output has been read by a later command.
rm expected/{imported.gmmvad,all.sums,mixtures,test.*}
