#!/bin/bash
# Generates the audio files in this directory: one 0.5 s sweep, as `chirp` in tests/suite/audio_support.rs computes it.
set -euo pipefail
cd "$(dirname "$0")"
encode_chirp() {
    ffmpeg -nostdin -y -v error -f lavfi -i 'aevalsrc=0.5*sin(2*PI*(200*t+600*t*t)):s=8000:n=500:d=0.5' \
        -fflags +bitexact "$@"
}
encode_chirp chirp.flac
encode_chirp chirp.aiff
encode_chirp chirp.mp3
encode_chirp -t 0 empty.mp3
encode_chirp chirp.m4a
encode_chirp chirp.opus
encode_chirp -c:a libvorbis -page_duration 100000 chirp.ogg
encode_chirp -c:a alac -sample_fmt s16p alac.m4a
encode_chirp -c:a adpcm_ima_wav ima.wav
encode_chirp -c:a adpcm_ms ms.wav
encode_chirp -c:a pcm_alaw alaw.wav
encode_chirp -c:a pcm_mulaw -rf64 always rf64.wav
sox -D chirp.flac -b 24 -B rifx.wav
sox -D chirp.flac -e mu-law chirp.sph
