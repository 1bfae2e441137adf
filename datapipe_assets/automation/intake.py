"""Enters inputs in the home's register of crawls. Nothing that the home already holds is lost by it."""

from collections.abc import Callable, Sequence
from pathlib import Path

from datapipe_assets.commit.crawls import Crawl, crawl_names, load_crawl, save_crawl
from datapipe_assets.commit.digest import digest
from datapipe_assets.commit.plan import Plan
from datapipe_assets.demo.crawl import write_demo_crawl
from datapipe_assets.errors import DatapipeError
from datapipe_assets.recipe.sources import Fields, Source
from datapipe_assets.resources.input_files import shown
from datapipe_assets.stages.read.discover import SNAPSHOT, Found, discover
from datapipe_assets.stages.read.part import Part

Say = Callable[[str], None]


def register_all(plan: Plan, sources: Sequence[Source], say: Say) -> None:
    """Lists every source before it enters any, so that a mistyped one changes nothing."""
    if not sources and not crawl_names(plan.store):
        raise DatapipeError("Nothing to run. Name an input, or declare `[[sources]]` in the recipe.")
    endpoint = plan.recipe.input.common_crawl
    listed = [(source, found) for source in sources for found in discover(source, endpoint)]
    for source, found in listed:
        if found.skipped:
            say(f"{found.name}: not reading {_some(found.skipped)}, of no known format.")
        register(plan, source, found, say)


def register_demo(plan: Plan, folder: Path) -> None:
    if any(not plan.crawl(name).is_demo for name in plan.crawls):
        raise DatapipeError("This home holds real data. Give the demo a home of its own with --home.")
    if not plan.crawls or not folder.exists():
        (found,) = discover(Source(path=str(write_demo_crawl(folder))), "")
        crawl = Crawl(name=found.name, location=found.location, is_demo=True)
        save_crawl(plan.store, crawl, found.parts, plan.layout.shards)


def register(plan: Plan, source: Source, found: Found, say: Say = lambda message: None) -> bool:
    """Whether this changed the register."""
    earlier = _crawl_for(plan, source, found)
    given = {key: getattr(source, key) for key in source.model_fields_set}
    fields = earlier.fields.model_copy(update={key: given[key] for key in Fields.model_fields if key in given})
    changes = {"location": found.location, "kind": given.get("kind", earlier.kind), "fields": fields}
    parts = _merged(plan, earlier, found, say)
    return save_crawl(plan.store, earlier.model_copy(update=changes), parts, plan.layout.shards)


def _crawl_for(plan: Plan, source: Source, found: Found) -> Crawl:
    """The crawl that this input belongs to. Another folder that happens to bear the same name gets its own."""
    for name in (found.name, f"{found.name}-{digest(found.location)[:8]}"):
        if (crawl := load_crawl(plan.store, name)) is None:
            break
        is_meant = source.name or SNAPSHOT.fullmatch(name) or crawl.location == found.location
        if not crawl.is_demo and is_meant:
            return crawl
    return Crawl(name=name)


def _merged(plan: Plan, earlier: Crawl, found: Found, say: Say) -> list[Part]:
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
    # People delete archives once they are read, so those stay. Bundles mirror their folder, and failed files may go.
    present = {part.file for part in found.parts}
    gone = [part for part in earlier.listing.parts if part.file not in present]
    failures = " ".join(failure.error or "" for failure in plan.failures(earlier.name)) if gone else ""
    kept = [
        part for part in gone if (part.location != found.location if part.members else part.location not in failures)
    ]
    if absent := sorted({part.file for part in kept if part.location.startswith(f"{found.location}/")}):
        say(f"{earlier.name}: keeping {_some(absent)} from an earlier run; `input.exclude` removes files.")
    return [*parts, *kept]


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more files" if len(names) > 3 else "")
