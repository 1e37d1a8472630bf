"""Every limit, with its default. Each can be changed through the environment variable that it names."""

import os
from enum import Enum

from sense_runtime.errors import LimitError, SenseError

DEFAULT_BUDGET = 2_000


class Limit(Enum):
    QUESTION_CHARS = 4_000, "Length of a question or search query"
    HITS = 200, "Hits in one search (`k`)"
    BUDGET_TOKENS = 100_000, "Token budget of one call"
    SQL_CHARS = 100_000, "Length of a SQL statement"
    SQL_SECONDS = 10, "Run time of a SQL statement"
    SQL_MEMORY_MB = 1_024, "Memory of a SQL statement"
    SQL_ROWS = 10_000, "Rows returned by a SQL statement; more are cut off, and the result says so"
    SQL_CELL_CHARS = 4_000, "Length of one SQL value; a longer one is clipped, and the result says so"
    SQL_CHECK_MS = 500, "Time that `sql` spends on look-ups in the data to check a statement's joins and literals"
    SQL_WORKERS = 4, "SQL statements running at once on one build, and one more for a caller that has none; others wait"
    GRAPH_STEPS = 6, "Relations in one graph path"
    GRAPH_PATHS = 10_000, "Answers or paths listed by a graph query; more are counted, and the result says so"
    GRAPH_TABLE_ROWS = 500_000, "Rows of a table in the graph; a larger one is left out, and the load report says so"
    KEYWORD_ROWS = 50_000, "Rows of a table, or nodes of a source, indexed by keyword; a larger table is scanned"
    SCANNED_PASSAGES = (
        200_000,
        "Passages searched exactly; a larger pack is built with approximate indexes, and uses them",
    )
    THREADS = 64, "Cores used by one scan or one batch of texts to embed"
    INGEST_BYTES = 1_000_000, "Text and metadata in one call of `sense_ingest`"
    INGESTED_ITEMS = 100_000, "Ingested items in one pack"
    SESSIONS = 10_000, "Navigation sessions of one pack"
    SESSION_IDLE_HOURS = 24, "Time after which an idle session returns to the origin"
    BOOKMARKS = 1_000, "Bookmarks of one caller in one pack"
    NOTE_CHARS = 4_000, "Length of a bookmark's notes"
    RECORDED_QUESTIONS = 10_000, "Questions of one pack kept under `--log-questions`; the oldest are dropped"
    QUESTION_DAYS = 30, "Time for which a question is kept under `--log-questions`"
    REQUEST_BYTES = 4_000_000, "Body of an HTTP request; a chunked one gets a 413 that names no setting"
    RUNNING_CALLS = 16, "Calls running at once in one server, and one more for a caller that has none; others wait"
    QUEUED_CALLS = 256, "Calls running or waiting in one server, past which a caller that has its share is refused"
    FOLLOW_SECONDS = 10, "Wait between two looks at a remote that is followed"
    MODEL_WAIT_SECONDS = 8, "Time that a served call waits for a model to load; after it, search is by keyword"
    LLM_SECONDS = 120, "Wait for a language model's answer"
    BASELINE_CHUNKS = 20_000, "Chunks of rows and triples written out for a benchmark's baselines; more are sampled"
    DIFF_QUESTIONS = 200, "Gold questions that a diff puts to both builds; more are left out, and the diff says so"
    DOWNLOAD_MB = 20_000, "Size of one download"
    UNPACKED_MB = 50_000, "Size of one archive or workbook, unpacked"
    UNPACKED_RATIO = 200, "Unpacked size of one archive over its packed size, once it is past 100 MB"
    UNPACKED_FILES = 200_000, "Files in one archive"
    SHEET_CELLS = 50_000_000, "Cells of one sheet, from A1 to its last used row and column"
    SHARD_FILES = 500, "Files that one step of a cluster build parses"
    SHARD_TEXTS = 5_120, "Texts that one step of a cluster build embeds"
    DOCUMENT_MB = 50, "Size of one document; a larger one is skipped, and the load report says so"
    READ_SECONDS = 4, "CPU time to read one file, and as much again for each 400 kB of its content"
    READ_MEMORY_MB = 600, "Memory to read one file, beyond 200 times its size"
    TABLE_COLUMNS = 4_096, "Columns of one table, or of all the tables nested in one JSON file"

    def __init__(self, default: int, help_text: str) -> None:
        self.default = default
        self.help = help_text

    @property
    def setting(self) -> str:
        return f"SENSE_MAX_{self.name}"

    def get(self) -> int:
        raw = os.environ.get(self.setting, "").strip()
        if not raw:
            return self.default
        if not raw.isdecimal() or int(raw) < 1:
            raise SenseError(f"{self.setting} must be a whole number above zero, not '{raw}'.")
        return int(raw)

    def check(self, amount: float, what: str) -> None:
        """Refuse an `amount`, given in this limit's unit, that is past the limit."""
        if amount > self.get():
            raise LimitError(f"{what} is over the limit of {self.get():,}. Use less, or raise {self.setting}.")
