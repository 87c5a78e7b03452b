"""Formats the systems' measures as one table: results.csv, Markdown and report.html."""

import argparse
import csv
import html
from pathlib import Path

from measures import Measure, SetNames, SystemResults, compute_measures

# The first columns of results.csv. The other measures follow in the order of the table.
LEADING_COLUMNS = ["system", "eer", "f1", "in_music", "x_real_time", "look_ahead"]


def format_value(value: float | str | None, number_format: str) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else format(value, number_format)


def write_csv(path: Path, systems: dict[SystemResults, list[Measure]]) -> None:
    """Writes a row for each system, and a column for each measure."""
    rows = [
        {"system": system.title}
        | {
            measure.column: format_value(measure.value, ".2f" if measure.has_decimals else ".0f")
            for measure in measures
        }
        for system, measures in systems.items()
    ]
    columns = list(dict.fromkeys([*LEADING_COLUMNS, *rows[0]]))
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def build_summary_table(systems: dict[SystemResults, list[Measure]]) -> list[list[str]]:
    """Returns a header with the systems, then a row for each measure that has a title."""
    table = [["", *(system.title for system in systems)]]
    for measures in zip(*systems.values(), strict=True):
        cells = [
            format_value(measure.value, ".1f" if measure.has_decimals else ",.0f")
            for measure in measures
        ]
        if measures[0].title and any(cells):
            table.append([measures[0].title, *cells])
    return table


def format_markdown(table: list[list[str]]) -> str:
    header, *body = (
        [html.escape(cell, quote=False).replace("|", r"\|") for cell in row] for row in table
    )
    separator = ["---"] + ["---:"] * (len(header) - 1)
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, separator, *body])


def format_html(table: list[list[str]], title: str, notes: list[str], reports: list[Path]) -> str:
    """Returns the table, followed by each set's page from `gmmvad report`."""

    def format_elements(tag: str, texts: list[str]) -> str:
        return "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts)

    pages = [path.read_text(encoding="utf-8").partition("<body>") for path in reports]
    before_title, _, rest = pages[0][0].partition("<title>")
    head = before_title + format_elements("title", [title]) + rest.partition("</title>")[2]
    rows = "".join(f"<tr>{format_elements('td', row)}</tr>" for row in table[1:])
    header = format_elements("th", table[0])
    summary = f"<table><thead><tr>{header}</tr></thead><tbody>{rows}</tbody></table>"
    bodies = "".join(rest.rpartition("</body>")[0] for _, _, rest in pages)
    heading = (
        format_elements("h1", [title])
        + format_elements("p", notes)
        + f'<div class="scroll">{summary}</div>'
    )
    return f"{head}<body>{heading}{bodies}</body></html>\n"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("systems", nargs="+", type=Path, help="a directory for each system")
    parser.add_argument("--audio", type=Path, required=True, help="the decoded sets")
    parser.add_argument("--set", action="append", required=True, help="a labelled set's name")
    parser.add_argument("--music", help="the name of a set of music without speech")
    parser.add_argument("--negative", action="append", default=[], help="a set without speech")
    parser.add_argument("--positive", action="append", default=[], help="a set of speech clips")
    parser.add_argument("--altered", action="append", default=[], help="a set from alter.py")
    parser.add_argument("--reports", type=Path, required=True, help="a directory of SET.html")
    parser.add_argument("--title", required=True)
    parser.add_argument("--note", action="append", default=[])
    parser.add_argument("--output", type=Path, required=True)
    args = parser.parse_args()

    sets = SetNames(args.set, args.music, args.negative, args.positive, args.altered)
    results = [SystemResults(directory) for directory in args.systems]
    systems = dict(zip(results, compute_measures(results, sets, args.audio), strict=True))
    table = build_summary_table(systems)
    write_csv(args.output / "results.csv", systems)
    reports = [args.reports / f"{name}.html" for name in args.set]
    page = format_html(table, args.title, args.note, reports)
    (args.output / "report.html").write_text(page, encoding="utf-8")
    print(format_markdown(table))


if __name__ == "__main__":
    main()
