"""Scores the replies to one plain prompt with eval's scorer, and measures that scorer against model-labelled links.

    python benchmarks/plain_prompt.py DATA [--case ID]... [--result SAVED.json]

DATA holds cases.jsonl and panel.jsonl. With a result of `blindjury eval`, only the cases that it completed are used,
and the paired difference is printed. No label's text is printed.
"""

import argparse
import json
import sys
from collections import defaultdict
from pathlib import Path

from blindjury.review.errors import UsageError
from blindjury.review.eval.cases import read_cases, read_text, select
from blindjury.review.eval.links import link
from blindjury.review.eval.outcomes import Reported, read_trial
from blindjury.review.eval.report import table
from blindjury.review.eval.scores import PANEL_VIEWS, panel_findings
from blindjury.review.eval.tally import Counts, differences, figures, mark
from blindjury.review.report.page import Page

BASELINE = "one run (mean)"


def counts(case, replies):
    return mark(case, [Reported(**reply) for reply in replies]).counts()


def mean(rows):
    return Counts(*(sum(column) / len(rows) for column in zip(*rows, strict=True)))


def agreed(runs):
    """The defects that two runs or more reported, by the data's own grouping."""
    voices = defaultdict(dict)
    for name, replies in runs.items():
        for reply in replies:
            voices[reply["defect"]].setdefault(name, reply)
    return [next(iter(said.values())) for said in voices.values() if len(said) >= 2]


def padded(replies, padding):
    """Longer, and no better. Neither this nor pooling the runs' repeats should raise F1."""
    return [{**reply, "evidence": f"{reply['evidence']} {padding}"} for reply in replies]


def plain_rows(cases, panel):
    rows = defaultdict(list)
    for case in cases:
        runs = panel[case.id]["judges"]
        others = [reply for name, row in panel.items() if name != case.id for reply in row["judges"]["a"]]
        padding = " ".join(reply["evidence"] for reply in others[:2])
        alone = {f"run {name}": counts(case, replies) for name, replies in runs.items()}
        rest = {
            BASELINE: mean(list(alone.values())),
            "two runs agree": counts(case, agreed(runs)),
            "control: padded": mean([counts(case, padded(replies, padding)) for replies in runs.values()]),
            "control: pooled": counts(case, [reply for replies in runs.values() for reply in replies]),
        }
        for name, row in (alone | rest).items():
            rows[name].append(row)
    return rows


def agreement(cases, panel):
    """Of the scorer's links, those that are labelled; and how many links the labels allow, one to one."""
    right = made = possible = 0
    for case in cases:
        for replies in panel[case.id]["judges"].values():
            labelled = [set(panel[case.id]["defects"][reply["defect"]]["expected"]) for reply in replies]
            links = link([Reported(**reply) for reply in replies], case.expected)
            made += len(links)
            right += sum(k in labelled[i] for i, k in links.items())
            possible += most_links([options for options in labelled if options])
    return right, made, possible


def most_links(options, taken=frozenset()):
    if not options:
        return 0
    linked = (1 + most_links(options[1:], taken | {k}) for k in options[0] - taken)
    return max([most_links(options[1:], taken), *linked])


def report(data, patterns, result):
    panel = {row["id"]: row for row in map(json.loads, read_text(data / "panel.jsonl").strip().split("\n"))}
    cases = select([case for case in read_cases(data / "cases.jsonl") if case.id in panel], patterns, None)
    outcomes = {outcome.id: outcome for outcome in read_trial(result).outcomes} if result else {}
    incomplete = [case for case in cases if case.id in outcomes and not outcomes[case.id].complete]
    if result:
        cases = [case for case in cases if case.id in outcomes and case not in incomplete]
    if not cases:
        raise UsageError("no case is left to score")

    page, plain = Page(tty=False), plain_rows(cases, panel)
    page.prose(f"{len(cases)} cases, with {sum(len(case.expected) for case in cases)} expected comments.")
    if incomplete:
        page.prose(f"INCOMPLETE in the result, and left out of both sides: {len(incomplete)}.")
    right, made, possible = agreement(cases, panel)
    page.prose(f"Scorer: {right} of its {made} links are labelled ones, of {possible} that the labels allow.")
    page.gap()
    table(page, "Plain prompt", {name: figures(rows) for name, rows in plain.items()})
    if result:
        ours = {
            view: [mark(case, panel_findings(outcomes[case.id], view)).counts() for case in cases]
            for view in PANEL_VIEWS
        }
        page.gap()
        table(page, "The result", {view: figures(rows) for view, rows in ours.items()})
        page.gap()
        table(page, "Less one run", {view: differences(rows, plain[BASELINE]) for view, rows in ours.items()}, sign="+")
    return page.text()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--case", action="append", default=[], help="an id, or a glob of ids")
    parser.add_argument("--result", type=Path, help="a saved result of blindjury eval")
    arguments = parser.parse_args()
    try:
        sys.stdout.write(report(arguments.data, arguments.case, arguments.result))
    except UsageError as error:
        parser.error(str(error))
