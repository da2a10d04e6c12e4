"""A table whose names, labels and cells look like markup, formulas and code."""

from tests.tables import make_table

SCRIPT = "<script>alert(1)</script>"
FORMULA = "=1+1"
QUOTES = 'it\'s "50%" \\n %{x} $a$ {{7*7}}'
IMAGE = "<img src=x onerror=alert(1)>"
TARGET = "</title><b>y</b>"
LEAK = "[x](y) <i>leak</i>"


def hostile_table():
    table = make_table(n_rows=400)
    table["colour"] = table.colour.map({"red": IMAGE, "green": "<b>b</b>", "blue": "&amp;"})
    table["y"] = table.y.map({"yes": FORMULA, "no": "<i>'no'\\</i>"})
    table[LEAK] = table.y
    return table.rename(columns={"a": SCRIPT, "b": FORMULA, "colour": QUOTES, "y": TARGET})
