from dataclasses import replace

import polars as pl
import runs

from featsift.cli.compare import _print_table
from featsift.report import gallery
from featsift.report.page import page


def test_the_report_does_not_call_a_wide_interval_no_difference(monkeypatch):
    monkeypatch.setattr(gallery, "pictures", lambda *_: [])
    wide = replace(runs.evaluation("no measurable difference"), conclusive=False)
    html = page(runs.diabetes(), wide)
    assert "Can't tell whether it is better or worse" in html
    assert "No measurable difference" not in html


def test_the_table_of_compare_does_not_either(capsys):
    result = pl.DataFrame(
        {
            "method": ["narrow", "wide", "useless"],
            "conclusive": [True, False, False],
            "beats_constant": [True, True, False],
        }
    ).with_columns(
        outcome=pl.lit("no measurable difference"),
        metric=pl.lit("r2"),
        **dict.fromkeys(["score", "spread", "size", "inputs", "seconds", "stability"], 0.5),
        difference=0.0,
        low=-0.1,
        high=0.1,
    )
    _print_table(result)
    lines = {line.split()[0]: line for line in capsys.readouterr().out.splitlines() if line.strip()}
    assert "no measurable difference" in lines["narrow"]
    assert "can't tell" in lines["wide"]
    assert "not clearly better than a constant" in lines["useless"]
