from dataclasses import replace

import runs

from featsift.report import gallery
from featsift.report.page import page


def test_the_report_does_not_call_a_wide_interval_no_difference(monkeypatch):
    monkeypatch.setattr(gallery, "pictures", lambda *_: [])
    wide = replace(runs.evaluation("no measurable difference"), conclusive=False)
    html = page(runs.diabetes(), wide)
    assert "Can't tell whether it is better or worse" in html
    assert "No measurable difference" not in html
