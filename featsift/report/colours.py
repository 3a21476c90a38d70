"""One palette for the plots and the graphs. Its hues stay apart for colour-blind readers."""

KEPT = "#1f6fb2"
KEPT_PALE = "#e3eef8"
COMPUTED = "#d9822b"
COMPUTED_PALE = "#fcefdf"
DROPPED = "#b3bcc6"
PALE = "#f3f5f7"
CUT = "#b8372e"
INK = "#1d2733"
MUTED = "#5b6876"
RULE = "#dde2e8"
CLUSTERS = (KEPT, COMPUTED, "#2a9d8f", "#8e5ea2")
