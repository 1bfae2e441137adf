"""Enters inputs in the home's register of crawls. Nothing that the home already holds is lost by it."""

from collections.abc import Callable, Sequence
from pathlib import Path

from datapipe_assets.commit.crawls import Crawl, Register
from datapipe_assets.commit.digest import digest
from datapipe_assets.corpus import Corpus
from datapipe_assets.demo.crawl import write_demo_crawl
from datapipe_assets.errors import DatapipeError
from datapipe_assets.insight.status import some_files
from datapipe_assets.recipe.sources import Fields, Source
from datapipe_assets.resources.input_files import shown
from datapipe_assets.stages.read.discover import SNAPSHOT, Found, discover
from datapipe_assets.stages.read.part import Part

Say = Callable[[str], None]


def register_all(corpus: Corpus, sources: Sequence[Source], say: Say) -> None:
    """Lists every source before it enters any, so that a mistyped one changes nothing."""
    crawls = corpus.register()
    if not sources and not crawls.all_names:
        raise DatapipeError("Nothing to run. Name an input, or declare `[[sources]]` in the recipe.")
    listed = [(source, found) for source in sources for found in _discover(corpus, crawls, source, say)]
    for source, found in listed:
        if found.skipped:
            say(f"{found.name}: not reading {some_files(found.skipped)}, of no known format.")
        register(crawls, source, found, say)


def register_demo(crawls: Register, folder: Path) -> None:
    if any(not crawls[name].is_demo for name in crawls.names):
        raise DatapipeError("This home holds real data. Give the demo a home of its own with --home.")
    if not crawls.names or not folder.exists():
        (found,) = discover(Source(path=str(write_demo_crawl(folder))), "")
        crawls.save(Crawl(name=found.name, location=found.location, is_demo=True), found.parts)


def register(crawls: Register, source: Source, found: Found, say: Say = lambda message: None) -> bool:
    """Whether this changed the register."""
    earlier = _crawl_for(crawls, source, found)
    given = {key: getattr(source, key) for key in source.model_fields_set}
    fields = earlier.fields.model_copy(update={key: given[key] for key in Fields.model_fields if key in given})
    changes = {"location": found.location, "kind": given.get("kind", earlier.kind), "fields": fields}
    return crawls.save(earlier.model_copy(update=changes), _merged(earlier, found, say))


def _discover(corpus: Corpus, crawls: Register, source: Source, say: Say) -> list[Found]:
    """A source that the recipe declares may be deleted once it is read."""
    is_known = source in corpus.recipe.sources and any(crawls[name].location == source.path for name in crawls.names)
    if is_known and "://" not in source.path and not (Path(source.path).is_file() or any(Path(source.path).glob("*"))):
        say(f"{source.path} is gone. What was read from it is kept.")
        return []
    return discover(source, corpus.recipe.input.common_crawl)


def _crawl_for(crawls: Register, source: Source, found: Found) -> Crawl:
    """The crawl that this input belongs to. Another folder that happens to bear the same name gets its own."""
    for name in (found.name, f"{found.name}-{digest(found.location)[:8]}"):
        if (crawl := crawls.get(name)) is None:
            break
        is_meant = source.name or SNAPSHOT.fullmatch(name) or crawl.location == found.location
        if not crawl.is_demo and is_meant:
            return crawl
    return Crawl(name=name)


def _merged(earlier: Crawl, found: Found, say: Say) -> list[Part]:
    before: dict[str, list[Part]] = {}
    for part in earlier.listing.parts:
        before.setdefault(part.file, []).append(part)
    parts = []
    for part in found.parts:
        known = before.get(part.file)
        has_moved = known and (SNAPSHOT.fullmatch(earlier.name) or known[0].size == part.size)
        if known and known[0].location != part.location and not has_moved:
            raise DatapipeError(
                f"{shown(part.location)} and {shown(known[0].location)} would both be {part.file} in {earlier.name}. "
                "Give one of them another --name."
            )
        if not known or known[0].version != part.version or part.members:
            parts.append(part)
        elif part.piece == 0:  # An unchanged file keeps its pieces, however the crawl has grown around it.
            parts += [each.model_copy(update={"location": part.location}) for each in known]
    # People delete archives once they are read, so those stay. Bundles mirror their folder.
    present = {part.file for part in found.parts} | {file for part in found.parts for file in part.unread}
    gone = [part for part in earlier.listing.parts if part.file not in present]
    kept = [part for part in gone if not (part.members and part.location == found.location)]
    if absent := sorted({part.file for part in kept if part.location.startswith(f"{found.location}/")}):
        say(f"{earlier.name}: keeping {some_files(absent)} from an earlier run; `input.exclude` removes files.")
    return [*parts, *kept]
