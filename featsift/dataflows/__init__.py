"""Hamilton functions, one per artifact. They wire; `featsift.selectors` computes."""

from featsift.dataflows import base, final, inputs, pairs, redundancy

DATAFLOWS = [inputs, base, pairs, redundancy, final]
