"""Adding posts to a finished run: the settings that hold, how far back it goes, and the counts."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import Any

from tlsm_spark.config import Settings, changed
from tlsm_spark.errors import NothingNew, UserError
from tlsm_spark.numeric.arrays import places_in
from tlsm_spark.posts.census import STRAY
from tlsm_spark.posts.files import fingerprint
from tlsm_spark.posts.marks import unread
from tlsm_spark.posts.merging import Merge, write_merged
from tlsm_spark.posts.stored_posts import Posts
from tlsm_spark.storage.location import Entry
from tlsm_spark.storage.migrations import needs_refit, upgraded_settings
from tlsm_spark.storage.stages import PREDICTION, StageStore

_FITTED_SETTINGS = ("interval", "seed", "topics", "graph", "latent")
_COUNTS = ("records", "posts", "skipped", "ignored_files", "displaced")


def settings_for_update(
    record: Mapping[str, Any], changes: Mapping[str, Any], refits: bool
) -> Settings:
    """The run's own settings, but for its end, which the new posts are meant to pass."""
    stored = Settings.model_validate(upgraded_settings(record))
    settings = changed(stored, {"input.end": None, **changes})
    if settings.input.start != stored.input.start:
        raise UserError("An update keeps the run's start. Run tlsm predict into another folder.")
    fitted = [name for name in _FITTED_SETTINGS if getattr(settings, name) != getattr(stored, name)]
    fitted += ["timezone"] * (settings.input.timezone != stored.input.timezone)
    if fitted and not refits:
        raise UserError(f"An update keeps the run's {fitted[0]} setting, unless you add --refit.")
    return settings


def added_posts_stage(
    store: StageStore, record: Mapping[str, Any], files: list[Entry], settings: Settings
) -> tuple[Posts, dict[str, Any]]:
    """Return the run's posts with those of the `files`, and the counts of the whole run.

    If only the last interval and later ones change, the stages after this one carry on from there.
    """
    if not (stored := store.published("posts")):
        raise UserError(f"The run in {store.root} was not made from posts, so it can take none.")
    before = Settings.model_validate(upgraded_settings(record))
    earlier, refits = Posts.load(stored.folder, before), not store.keeps_models
    new_files = unread(files, earlier.marks, settings.input)
    changes = (settings.communities, settings.evolution) != (before.communities, before.evolution)
    if not (new_files or refits or changes or (settings.input.end and len(earlier.strays))):
        raise NothingNew(
            f"The run has read the {len(files):,} input file(s) before."
            if files
            else "There is no --input, and the settings are the run's own."
        )
    merge = Merge(new_files, earlier, record.get("date_order"), refits, changes)
    inputs = [earlier.key, fingerprint(new_files), settings.input, settings.interval, refits]
    stage = store.stage("posts", inputs, partial(write_merged, merge, settings))
    posts = Posts.load(stage.folder, settings)
    posts.timeline.require_few_enough()
    store.keep_earlier("posts", [f"{PREDICTION.stages}/{part.name}" for part in posts.parts[:-1]])
    if stage.summary["only_adds"]:
        store.carry_on()
    return posts, _with_update(record, stage.summary, earlier, posts)


def describe_update(
    store: StageStore, record: Mapping[str, Any], source: str | None
) -> dict[str, Any]:
    """Return what an update says of itself beside its counts, once its topics are done."""
    method = "carried on" if store.previous("posts") else "replayed"
    return {
        "input": source,
        "method": method if store.keeps_models else "refitted",
        "migrated": needs_refit(record),
        "refit_due": False,
        **store.summary_of("drift"),
    }


def _with_update(
    record: Mapping[str, Any], read: Mapping[str, Any], earlier: Posts, posts: Posts
) -> dict[str, Any]:
    skipped = Counter(record["skipped"]) + Counter(read["skipped"]) + Counter(read["displaced"])
    # Strays are counted afresh, since new posts may have reached some.
    were, are = (sum(one.strays["posts"].to_pylist()) for one in (earlier, posts))
    skipped[STRAY] = record["skipped"].get(STRAY, 0) - were + are
    newcomers = int((places_in(earlier.user_ids, posts.user_ids) < 0).sum())
    return {
        **{name: record[name] for name in ("input", "formats", "ignored_files")},
        "origin": record.get("origin"),
        "records": record["records"] + read["records"],
        "posts": int(posts.timeline.posts.sum()),
        "skipped": dict(+skipped),
        "users": read["users"],
        "date_order": read["date_order"],
        "updates": [*record["updates"], {x: read[x] for x in _COUNTS} | {"newcomers": newcomers}],
    }
