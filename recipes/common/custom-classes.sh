# shellcheck shell=bash
# shellcheck disable=SC2154  # recipe.sh and the stage set the variables that are not set here.
# Shared steps of the recipes that train on custom classes, instead of speech and music.

# require_corpus NAME: --corpus defaults to the development set NAME, if it is present.
require_corpus() {
  [[ -n $corpus ]] || corpus=$(realpath -e "$root/../shared/audio/dev/$1" 2> /dev/null) ||
    exit_with_error "--corpus is required; --help describes its layout"
}

# link_files DIRECTORY FILE...: links the files into a new directory.
link_files() {
  mkdir -p "$1"
  ln -s -t "$1" -- "${@:2}"
}

# train_and_detect NAME PARTS OPTION...: trains on PARTS/train, and writes NAME.gmmvad and
# the segments of PARTS/test in NAME.csv.
train_and_detect() {
  gmmvad train "$2/train" --output "$work/$1.gmmvad" "${@:3}"
  gmmvad detect "$2/test" --model "$work/$1.gmmvad" --output "$work/$1.csv"
}

# begin_results TITLE CREDIT: starts results.csv and RESULTS.md.
begin_results() {
  note+=("$2")
  echo measure,system,value > "$work/results.csv"
  print_results_heading "$1" > "$work/RESULTS.md"
}

# add_section TITLE TEXT [COMMAND...]: appends a section to RESULTS.md, with the command's table.
add_section() {
  printf '## %s\n\n%s\n\n' "$1" "$2"
  (($# < 3)) || { "${@:3}" --format markdown && echo; }
} >> "$work/RESULTS.md"

# add_metrics PREFIX COLUMNS COMMAND...: appends the named columns of the command's table to
# results.csv, from each system's pooled row.
add_metrics() {
  "${@:3}" --format csv | awk -F, -v prefix="$1" -v requested="$2" '
    BEGIN { name_count = split(requested, names, " ") }
    NR == 1 { for (i = 1; i <= NF; i++) column[$i] = i; next }
    !($1 in row) { order[++system_count] = $1 }
    !($1 in pooled) { row[$1] = $0 }
    $2 == "overall" { pooled[$1] }
    END {
      for (n = 1; n <= name_count; n++) for (s = 1; s <= system_count; s++) {
        split(row[order[s]], cells)
        print prefix names[n] "," order[s] "," cells[column[names[n]]]
      }
    }' >> "$work/results.csv"
}
