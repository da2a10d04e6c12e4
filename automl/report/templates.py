"""The templates in dashboards/."""

import jinja2

from automl.files import shipped_folder

TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(shipped_folder("dashboards")),
    autoescape=jinja2.select_autoescape(["html"]),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
