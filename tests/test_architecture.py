import ast
from pathlib import Path

import automl

# A part imports only from itself and from those before it.
LAYERS = (
    "errors files packing settings data metrics nn models search "
    "results explain report run run_in_python refit estimators cli __main__"
)


def test_imports_point_one_way():
    order, package = LAYERS.split(), Path(automl.__file__).parent
    for path in package.rglob("*.py"):
        part = path.relative_to(package).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())) if part != "__init__" else ():
            if isinstance(node, ast.ImportFrom) and node.module.startswith("automl."):
                assert order.index(node.module.split(".")[1]) <= order.index(part), (
                    f"{path} imports {node.module}"
                )
