from pydantic import ConfigDict, Field

from datapipe_assets.recipe.section import Section


class StepEntry(Section):
    """A function of your own, run as a stage: see steps.md. Any further key sets the parameter of that name."""

    model_config = ConfigDict(extra="allow")

    use: str = Field(pattern=r"^.+:\w+$")
    """`FILE.py:FUNCTION`, relative to the recipe, or `package.module:FUNCTION`."""
    after: str | None = None
    """The stage or step that it follows: by default the last filter, and the steps listed before it."""
    name: str | None = Field(None, pattern=r"^[A-Za-z]\w*$")
    """The name of its asset, and the fate of what it drops. By default the function's."""
    relative_to: str = "."
    """The folder in which `use` and any paths among the parameters are looked for. By default the recipe's."""
