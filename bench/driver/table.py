"""Results as text: lines for a terminal, and Markdown."""

import statistics

from .race import Result
from .rows import Group

# One library measured against itself reads within about this factor.
NOISE = 1.07
TERMINAL_LINE = "{:20}{:>9}{:>14}{:>15}{:>15}{:>9}  {}"
TERMINAL_HEADING = TERMINAL_LINE.format("row", "floor", "tarn", "APR", "best peer", "lead", "")


def figure_text(figure: float | None) -> str:
    """Three significant digits, or all of a larger number's."""
    if figure is None:
        return "-"
    decimals = 0 if abs(figure) >= 100 else 1 if abs(figure) >= 10 else 2
    return f"{figure:,.{decimals}f}"


def lead_text(lead: float | None) -> str:
    return "-" if lead is None else f"{figure_text(lead)}x"


def cells(result: Result) -> list[str]:
    figures = map(figure_text, (result.floor, result.tarn, result.apr, result.peer))
    return [result.row.name, *figures, lead_text(result.lead), result.peer_name or "-"]


def terminal_line(result: Result) -> str:
    rivals = ", ".join(f"{name} {figure_text(figure)}" for name, figure in result.rivals.items())
    return TERMINAL_LINE.format(*cells(result)) + (f" ({rivals})" if rivals else "")


def summary(results: list[Result]) -> list[str]:
    """A sentence on the main rows, and one on all timed rows if there are others."""
    timed = [result for result in results if result.row.is_in_mean]
    main = [result for result in timed if result.row.group in (Group.CORE, Group.TRACES)]
    scopes = {"core and recorded": main} | ({"timed": timed} if timed != main else {})
    sentences = []
    for scope, members in scopes.items():
        if leads := [result.lead for result in members if result.lead]:
            sentences.append(
                f"Over {len(leads)} {scope} rows, tarn's lead on the best peer of each has a"
                f" geometric mean of {lead_text(statistics.geometric_mean(leads))};"
                f" the least is {lead_text(min(leads))}."
            )
    return sentences


def markdown_table(heading: list[str], text_columns: set[int], lines: list[list[str]]) -> str:
    rule = ["---" if column in text_columns else "--:" for column in range(len(heading))]
    return "\n".join(f"| {' | '.join(line)} |" for line in [heading, rule, *lines])


def group_table(results: list[Result]) -> str:
    """The rows share a group, and so their rivals, whose columns follow APR's."""
    rivals = results[0].row.rivals
    heading = ["Row", "Floor", "tarn", "APR", *rivals, "Best peer", "Lead", "Which peer", "Unit"]
    lines = []
    for result in results:
        *first, best, lead, best_name = cells(result)
        figures = (figure_text(result.rivals.get(name)) for name in rivals)
        lines.append([*first, *figures, best, lead, best_name, result.row.unit])
    return markdown_table(heading, {0, len(heading) - 2, len(heading) - 1}, lines)


def not_leading(results: list[Result]) -> str:
    lines = [
        f"- `{result.row.name}`: {'level with' if result.lead * NOISE > 1 else 'behind'}"
        f" {result.peer_name}, at {lead_text(result.lead)}."
        for result in sorted(results, key=lambda result: result.lead or 0)
        if result.lead and result.lead < NOISE
    ]
    return "\n".join(lines) or "tarn leads every row of this run by more than the noise."


def native_markdown(results: list[Result], chart_name: str) -> str:
    parts = ["\n".join(summary(results)), f"![tarn's lead on each row's best peer]({chart_name})"]
    parts += ["### Where tarn does not lead", not_leading(results)]
    for group in Group:
        if members := [result for result in results if result.row.group is group]:
            parts += [f"### {group.value}", group_table(members)]
    return "\n\n".join(parts)


def drop_in_markdown(results: list[Result]) -> str:
    lines = [
        [
            each.row.name,
            *map(figure_text, (each.tarn, each.apr)),
            lead_text(each.lead),
            each.row.unit,
        ]
        for each in results
    ]
    return markdown_table(["Row", "Drop-in", "APR", "Lead", "Unit"], {0, 4}, lines)
