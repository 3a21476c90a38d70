"""Hamilton functions, one per artifact. They wire; `featsift.selectors` computes."""

from featsift.dataflows import base, final, inputs, pairs, redundancy, tuning, working

DATAFLOWS = [inputs, working, base, pairs, redundancy, final, tuning]
