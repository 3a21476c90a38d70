"""Exported Python source, run and compared with Polars."""

import ast
import sys
import warnings

from databases import agree

from featsift.features.to_polars import to_polars
from featsift.standalone.expressions import Body
from featsift.standalone.inputs import Reader
from featsift.standalone.source import Source, write_function


def run_source(source):
    """Its function `features`. The source must import only the standard library."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            module = getattr(node, "module", None) or node.names[0].name
            assert module.split(".")[0] in sys.stdlib_module_names
    namespace = {}
    with warnings.catch_warnings(action="error"):
        exec(compile(source, "features.py", "exec"), namespace)
    return namespace["features"]


def assert_same_in_python(frame, *expressions, rel=0):
    """Compare with Polars, and give the first expression's values."""
    source = Source()
    zones = {
        name: {"zone": getattr(dtype, "time_zone", None)} for name, dtype in frame.schema.items()
    }
    body = Body(source, Reader(source, zones))
    results = [body.write_result(each, "value") for each in expressions]
    main = write_function("features", ["row"], [*body.lines, f"return [{', '.join(results)}]"])
    rows = map(run_source(source.write("", main)), frame.iter_rows(named=True))
    expected = [frame.with_columns(_=to_polars(each))["_"].to_list() for each in expressions]
    for position, values in enumerate(zip(*rows, strict=True)):
        for at, (found, wanted) in enumerate(zip(values, expected[position], strict=True)):
            assert agree(found, wanted, rel), (position, frame.row(at), found, wanted)
    return expected[0]
