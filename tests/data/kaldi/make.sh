#!/usr/bin/env bash
# Writes Kaldi's outputs for audio from data/. Needs sox, and Kaldi's programs on the PATH.
set -euo pipefail
cd "$(dirname "$0")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

printf '%s\n' 'rec-a rec 0.303 2.2' 'rec-b rec 2.00 3.51' 'rec-c rec 3.6 -1' > segments
sox -D ../../../data/speech/pocketsphinx/speech-pocketsphinx-0002.ogg -b 16 speech.flac
for rate in 8000 16000 22050; do
  # FLAC, unlike Vorbis and resampling, gives the tests exactly the samples that Kaldi read.
  sox -D speech.flac -r "$rate" "speech-$rate.flac" vol 0.9
  sox "speech-$rate.flac" "$scratch/speech.wav"
  extract-segments "scp:echo rec $scratch/speech.wav |" segments "ark:$scratch/audio.ark"
  for snip_edges in true false; do
    options=("--sample-frequency=$rate" "--snip-edges=$snip_edges" --dither=0)
    compute-mfcc-feats "${options[@]}" "ark:$scratch/audio.ark" "ark:$scratch/mfcc.ark"
    compute-vad --vad-energy-threshold=5.5 "ark:$scratch/mfcc.ark" "ark:vad-$rate-$snip_edges.ark"
    [[ $snip_edges == false ]] || cp "$scratch/mfcc.ark" "mfcc-$rate.ark"
  done
done
rm speech.flac

# The default features: 20 MFCCs, four orders of deltas, and a centred sliding mean.
compute_features() {
  sox -D "$1" -r 16000 -c 1 -b 16 "$scratch/clip.wav"
  compute-mfcc-feats --num-ceps=20 --high-freq=3700 --snip-edges=false --dither=0 \
    "scp:echo rec $scratch/clip.wav |" "ark:$scratch/mfcc.ark"
  add-deltas --delta-order=4 "ark:$scratch/mfcc.ark" ark:- |
    apply-cmvn-sliding --center=true --cmn-window=300 ark:- "ark:$2"
}

compute_features speech-16000.flac "$scratch/test.ark"
# Every 23rd frame keeps the file small, and includes the first and the last of the 530.
subsample-feats --n=23 "ark:$scratch/test.ark" ark:features-every-23.ark
compute-vad --vad-energy-threshold=5.5 "ark:$scratch/mfcc.ark" ark:vad-whole.ark

# Kaldi trains and scores these mixtures with diagonal covariances, and gmm-global-to-fgmm writes
# them in the full-covariance format. Their off-diagonal precisions are therefore zero.
for clip in speech/asterisk/speech-asterisk-0002 music/opsound/music-opsound-0002; do
  class=${clip%%/*}
  compute_features "../../../data/$clip.ogg" "$scratch/train.ark"
  gmm-global-init-from-feats --num-gauss=2 --num-iters=10 --num-threads=1 \
    "ark:$scratch/train.ark" "$scratch/diagonal.ubm"
  gmm-global-get-frame-likes "$scratch/diagonal.ubm" "ark:$scratch/test.ark" "ark:$class-loglikes.ark"
  gmm-global-to-fgmm "$scratch/diagonal.ubm" "$class.ubm"
done
