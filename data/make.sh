#!/usr/bin/env bash
# Rebuilds this directory's audio and ANNOTATIONS from the rows of CREDITS.tsv.
# Needs ffmpeg and Debian 12's package lists. The packages are unpacked, not installed.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")"

read_credits() { tail -n +2 CREDITS.tsv; }

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mapfile -t packages < <(read_credits | cut -f 8 | sort -u | grep -vx generated)
(cd "$work" && apt-get download "${packages[@]}")
for package in "$work"/*.deb; do
  dpkg-deb --extract "$package" "$work"
done

# The existing files are replaced only after all of the new ones are written.
staging=$work/staging
read_credits | while IFS=$'\t' read -r id class source group _ _ _ package origin start seconds; do
  case $package:$origin in
    generated:*) input=(-f lavfi -i "$origin") ;;
    *.g722) input=(-f g722 -i "$work/usr/share/$origin") ;;
    *) input=(-i "$work/usr/share/$origin") ;;
  esac
  mkdir -p "$staging/$class/$source"
  # The headroom prevents clipping of loud music when it is decoded.
  ffmpeg -nostdin -v error -y -ss "$start" -t "$seconds" "${input[@]}" \
    -vn -map_metadata -1 -af volume=0.7 -ac 1 -ar 16000 -c:a libvorbis -q:a 0 \
    -bitexact "$staging/$class/$source/$id.ogg"
  if [[ $class == music ]]; then
    echo "$id instrumental N $group" >> "$staging/music/$source/ANNOTATIONS"
  fi
done
cp -r "$staging"/* .
