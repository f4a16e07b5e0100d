"""Every setting, with its type, its bounds and its default."""

import codecs
import difflib
import re
import tomllib
from collections.abc import Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
    model_validator,
)

from tlsm_spark.errors import UserError

_INTERVAL = re.compile(r"([1-9]\d{0,4}) ?(h|hours?|d|days?|w|weeks?|mo|months?)", re.IGNORECASE)
_MOST_MODEL_ENTRIES = 100_000_000
# A wheel carries the presets inside the package, and a checkout beside it.
_PRESET_FOLDERS = [Path(__file__).parent / "conf", Path(__file__).parents[1] / "conf"]
# The number of intervals within which moves are forecast.
MOVE_HORIZON = 3
SETTING_OF_OPTION = {
    "interval": "interval",
    "seed": "seed",
    "communities": "communities.count",
    "start": "input.start",
    "end": "input.end",
    "timezone": "input.timezone",
    "encoding": "input.encoding",
    "date_order": "input.date_order",
    "language": "input.languages",
    "retweets": "input.retweets",
    "min_posts": "input.min_posts",
}


def _split_commas(value: Any) -> Any:
    if isinstance(value, str):
        return [item.strip(" '\"") for item in value.strip("[]").split(",") if item.strip()]
    return value


Names = Annotated[tuple[str, ...], BeforeValidator(_split_commas)]
Role = Literal[
    "post_id",
    "user_id",
    "handle",
    "created_at",
    "text",
    "urls",
    "hashtags",
    "mentions",
    "language",
    "channel",
    "thread",
    "target",
]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class InputSettings(Section):
    columns: dict[Role, str] = {}
    encoding: str = "utf-8"
    date_order: Literal["auto", "day-first", "month-first"] = "auto"
    start: date | None = None
    end: date | None = None
    timezone: str = "UTC"
    languages: Names = ()
    retweets: bool = True
    min_posts: int = Field(default=1, ge=1)

    @field_validator("encoding")
    @classmethod
    def _normalise_encoding(cls, text: str) -> str:
        try:
            "a".encode(text)
        except LookupError, UnicodeError:
            raise ValueError("give an encoding's name, such as cp1252 or utf-16") from None
        return codecs.lookup(text).name.removesuffix("-sig")

    @field_validator("timezone")
    @classmethod
    def _normalise_timezone(cls, text: str) -> str:
        if text.upper() == "UTC":
            return "UTC"
        # Java reads a name with no region, such as EST, by other rules or not at all.
        zones = {zone.lower(): zone for zone in available_timezones() if "/" in zone}
        if not (zone := zones.get(text.strip().replace(" ", "_").lower())):
            raise ValueError("give UTC, or a zone's name such as America/New_York")
        return zone

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.start and self.end and self.start > self.end:
            raise ValueError(f"the start, {self.start}, is after the end, {self.end}")
        return self


class TopicSettings(Section):
    count: int = Field(default=50, ge=2, le=1000)
    engagement: int = Field(default=40, ge=0, le=100)
    engine: Literal["cvb0", "mllib"] = "cvb0"
    rounds: int = Field(default=30, ge=1, le=10_000)
    batch_tokens: int = Field(default=4_000_000, ge=100, le=100_000_000)
    alpha: float = Field(default=0.1, ge=1e-6, le=1000)
    beta: float = Field(default=0.01, ge=1e-6, le=1000)
    max_words: int = Field(default=100_000, ge=1, le=1_000_000)
    min_users: int = Field(default=2, ge=1)
    stop_words: Names = ()

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if self.count * self.max_words > _MOST_MODEL_ENTRIES:
            raise ValueError(f"count times max_words may be at most {_MOST_MODEL_ENTRIES:,}")
        return self

    @property
    def width(self) -> int:
        """The length of a user's row: the topics, then the projected terms and their length."""
        return self.count + self.engagement + bool(self.engagement)


class GraphSettings(Section):
    mode: Literal["exact", "join"] = "exact"
    decay: float = Field(default=0.95, ge=0, le=1)
    bursts: bool = True
    transition: bool = True
    neighbours: int = Field(default=20, ge=1, le=1000)
    recall: float = Field(default=0.98, gt=0, le=1)
    shard_rows: int = Field(default=50_000, ge=1, le=1_000_000)


class LatentSettings(Section):
    dimensions: int = Field(default=70, ge=2, le=1000)
    smoothness: float = Field(default=0.01, ge=0)
    silent_users: Literal["anchor", "leave-out"] = "anchor"
    tolerance: float = Field(default=1e-3, ge=0, le=1)
    close_fit: float = Field(default=0.05, ge=0, le=1)
    max_rounds: int = Field(default=100, ge=1)
    block_rows: int = Field(default=50_000, ge=1, le=100_000)


class CommunitySettings(Section):
    method: Literal["auto", "louvain", "label-propagation"] = "auto"
    engine: Literal["scikit-network", "python-louvain"] = "scikit-network"
    neighbours: int = Field(default=15, ge=1, le=1000)
    resolution: float = Field(default=1.0, gt=0)
    count: int | None = Field(default=None, ge=1)
    consensus: bool = True
    settle: bool = True
    store_graph: bool = False

    @property
    def cuts_whole_graph(self) -> bool:
        return self.propagates or not self.consensus

    @property
    def needs_graph(self) -> bool:
        return self.cuts_whole_graph or self.store_graph

    @property
    def propagates(self) -> bool:
        return self.method == "label-propagation"


class EvolutionSettings(Section):
    intervals: int = Field(default=21, ge=1, le=1000)


class ForecastSettings(Section):
    ranker: bool = True


class SampleSettings(Section):
    users: int = Field(default=40_000, ge=1)


class SparkSettings(Section):
    partitions: int | None = Field(default=None, ge=1, le=100_000)
    driver_gb: float | None = Field(default=None, gt=0)


class Settings(Section):
    interval: str = "1d"
    seed: int = Field(default=0, ge=0, lt=2**31)
    input: InputSettings = InputSettings()
    topics: TopicSettings = TopicSettings()
    graph: GraphSettings = GraphSettings()
    latent: LatentSettings = LatentSettings()
    communities: CommunitySettings = CommunitySettings()
    evolution: EvolutionSettings = EvolutionSettings()
    forecast: ForecastSettings = ForecastSettings()
    sample: SampleSettings = SampleSettings()
    spark: SparkSettings = SparkSettings()

    @field_validator("interval")
    @classmethod
    def _normalise_interval(cls, text: str) -> str:
        match = _INTERVAL.fullmatch(text.strip())
        if not match:
            raise ValueError("give a number of hours, days, weeks or months: 6h, 1d, 2w or 1mo")
        unit = match[2].lower()
        return match[1] + ("mo" if unit.startswith("mo") else unit[0])

    @property
    def interval_parts(self) -> tuple[int, str]:
        """The interval's number and its unit, as in (2, "w")."""
        count = self.interval.rstrip("hdwmo")
        return int(count), self.interval.removeprefix(count)


def load_settings(config: str | None = None, changes: Mapping[str, Any] | None = None) -> Settings:
    """Lay a TOML file or preset over the defaults, and `changes` (dotted keys) over that."""
    return laid_over(Settings, _read_config(config) if config else {}, changes or {})


def changed(settings: Settings, changes: Mapping[str, Any]) -> Settings:
    return laid_over(Settings, settings.model_dump(), changes)


def laid_over[Kind: Section](
    kind: type[Kind], tree: dict[str, Any], changes: Mapping[str, Any]
) -> Kind:
    for key, value in changes.items():
        *sections, name = key.split(".")
        branch = tree
        for section in sections:
            branch = branch.setdefault(section, {})
            if not isinstance(branch, dict):
                raise UserError(f"Unknown setting '{key}'.")
        branch[name] = value
    try:
        return kind.model_validate(tree)
    except ValidationError as error:
        raise UserError("\n".join(_explain(fault, kind) for fault in error.errors())) from None


def _read_config(config: str) -> dict[str, Any]:
    preset = config.removeprefix("conf/").removesuffix(".toml") + ".toml"
    candidates = [Path(config).expanduser(), *(folder / preset for folder in _PRESET_FOLDERS)]
    path = next((path for path in candidates if path.is_file()), None)
    if path is None:
        raise UserError(f"No settings file at {config}. The built-in preset is 'paper'.")
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot read the settings in {config}: {error}") from None


def _explain(fault: Mapping[str, Any], kind: type[Section]) -> str:
    key = ".".join(str(part) for part in fault["loc"] if part != "[key]")
    if fault["type"] != "extra_forbidden":
        return f"Bad setting '{key}': {fault['msg'].removeprefix('Value error, ')}."
    if isinstance(fault["input"], dict) and fault["input"]:
        key += "." + next(iter(fault["input"]))
    near = difflib.get_close_matches(key, setting_names(kind), n=1)
    return f"Unknown setting '{key}'." + (f" Did you mean '{near[0]}'?" if near else "")


def setting_names(kind: type[Section] = Settings) -> list[str]:
    """Return the dotted name of every setting."""
    names = []
    for name, value in kind():
        names += [f"{name}.{key}" for key, _ in value] if isinstance(value, Section) else [name]
    return names


def flattened(settings: Settings) -> dict[str, Any]:
    """Return every setting's value, as JSON has it, by its dotted name."""

    def leaves(tree: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
        for key, value in tree.items():
            if isinstance(value, dict):
                yield from leaves(value, f"{prefix}{key}.")
            else:
                yield prefix + key, value

    return dict(leaves(settings.model_dump(mode="json"), ""))
