from datapipe_assets.stages.extract.engine import all_text
from datapipe_assets.stages.extract.scan.parser import parse


def shown(html):
    """All that a page shows, as Markdown: what the model chooses from."""
    return all_text(parse(html.encode()))
