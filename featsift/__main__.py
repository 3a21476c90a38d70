"""`python -m featsift`."""

from featsift.cli import main

raise SystemExit(main())
