"""HTML pages from templates, in which users' text stays text."""

from collections.abc import Callable, Mapping

from jinja2 import Environment, PackageLoader, StrictUndefined


def render_page(
    package: str, filters: Mapping[str, Callable[..., object]] | None = None, **values: object
) -> bytes:
    """Fill in a package's `templates/page.html`, which has the filters `count` and `share` too."""
    templates = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # A template is used once, so optimising it takes longer than it saves.
    )
    templates.filters |= {"count": "{:,.0f}".format, "share": "{:.1%}".format, **(filters or {})}
    # Bokeh's JSON must define a model before it refers to it.
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates.get_template("page.html").render(values).encode(errors="replace")
