"""Every option once: its type, its help, its panel, and which other options it goes with.

An option has one name, which is the keyword in Python and, with hyphens, the flag of a command.
The commands are built from this table, and `check_options` applies it to commands and functions
alike. Defaults are those in the signatures of the functions. Nothing here loads a numerical
library, since `--help` needs it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from matchgauge.errors import ON_COMMAND_LINE, InputError, for_each, option


@dataclass(frozen=True)
class Option:
    """One row of the table.

    Attributes
    ----------
    name : str
        The keyword.
    value : str
        What the help shows for the value, such as "COLUMN". It is empty for a switch.
    help : str
    type : type
        What the command line makes of the value.
    repeats : bool
        Whether the flag may be given several times, which makes a list.
    choices : tuple of str
        The only values, if there are few.
    needs : tuple of str
        The option has an effect only with one of these. Those that a command or function does
        not have are passed over, and where it has none of them, the option needs nothing.
    excludes : tuple of str
        The option cannot be given with any of these.
    opposite : bool
        Whether a switch can also be given as --no-NAME.
    """

    name: str
    value: str
    help: str
    type: Any = str
    repeats: bool = False
    choices: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()
    opposite: bool = False


# The help of a command lists its options in this order, and under these headings.
PANELS = {
    "The truth": [
        Option("truth", "FILE", "The truth as a table of each record's id and entity.", Path),
        Option("true_pairs", "FILE", "The truth as a table of the two ids of every match.", Path),
        Option(
            "labels",
            "SHEET",
            "A sheet that has been labelled. Repeat it for each.",
            Path,
            repeats=True,
        ),
        Option(
            "records",
            "N[,N]",
            "The number of records, or that of each source, where no file lists them all.",
        ),
        Option(
            "sample",
            "HOW",
            "How partial labels were chosen: the whole entities of random 'records', equally likely"
            " 'entities', a 'subset' of records labelled only among themselves, or random 'pairs'.",
            excludes=("true_pairs",),
            needs=("truth", "labels"),
        ),
        Option(
            "totals",
            "",
            "Scale an estimate from entities to the known numbers of records and matches, or use"
            " the weighted sample alone. By default, known, unless the sample contradicts them.",
            choices=("known", "sample"),
            needs=("truth",),
        ),
        Option(
            "max_entity",
            "N",
            "The most records that an entity can have, for the intervals of a sample of entities.",
            int,
            needs=("truth",),
        ),
        Option(
            "close_true_pairs",
            "",
            "Add the true pairs that follow from the others.",
            bool,
            needs=("true_pairs",),
        ),
        Option(
            "true_pairs_order",
            "",
            "When linking: the order of the sources in the true pairs, against that in PAIRS.",
            choices=("same", "swapped", "any"),
            needs=("true_pairs",),
        ),
    ],
    "Which pairs are matches": [
        Option("model", "FILE", "The comparisons and their weights, as TOML.", Path),
        Option(
            "mode",
            "",
            "Count the pairs within sources, those between them, or both.",
            choices=("dedupe", "link", "both"),
        ),
        Option(
            "threshold", "T", "A match is a score >= T. By default, the T with the best F.", float
        ),
        Option(
            "min_precision",
            "P",
            "Take the threshold with the best recall at this precision.",
            float,
        ),
        Option(
            "floor",
            "SCORE",
            "From checked pairs, recall is shown down to this score. By default, that of the"
            " --labels, or one that takes in as many rejected pairs as there are accepted ones.",
            float,
        ),
        Option(
            "min_recall", "R", "Take the threshold with the best precision at this recall.", float
        ),
        Option(
            "beta", "B", "Count recall B times as much as precision in F. By default, 1.", float
        ),
        Option("resolution", "STEP", "Try only thresholds that are multiples of STEP.", float),
    ],
    "Further measures": [
        Option(
            "by",
            "COLUMN",
            "Also measure each group of records that have one value in this column.",
            repeats=True,
        ),
        Option(
            "by_missing",
            "COLUMN",
            "Also measure the records that lack a value here, and the rest.",
            repeats=True,
        ),
        Option("closure", "", "Also measure after transitive closure.", bool),
        Option("one_to_one", "", "Also measure with one link for each record.", bool),
        Option(
            "max_false",
            "SHARE",
            "Find a range of scores for clerical review, above which at most this share is false.",
            float,
        ),
        Option(
            "max_missed",
            "SHARE",
            "The largest share of the true matches that may lie below that range.",
            float,
        ),
        Option(
            "scale",
            "",
            "Check the calibration of a score that is a probability, or its log odds in base 2.",
            choices=("probability", "weight"),
            needs=("labels",),
        ),
    ],
    "Searching": [
        Option(
            "gazetteer",
            "FILE|SET",
            "A GeoNames dump, a table of ids and names, or one of the bundled sets cities500 (the"
            " default), cities1000, cities5000 and cities15000.",
        ),
        Option(
            "scope",
            "AREA",
            "Where to search: in a name's country and state ('areas', the default), its 'country',"
            " the 'world', or the area in a column. Pair two columns as in land=admin1.",
        ),
        Option(
            "match",
            "",
            "Find the whole name (the default), or its words within a name.",
            choices=("equals", "phrase"),
        ),
        Option(
            "classes", "LIST", "Keep only these GeoNames feature classes or codes, such as P,ADM2."
        ),
        Option("plain", "", "Try no other spelling of a name, and match airport codes too.", bool),
        Option(
            "rule",
            "umlauts|saints",
            "Apply this spelling rule to every name, not only to those not found.",
            repeats=True,
        ),
        Option("strict", "", "Let case, accents and punctuation count.", bool),
        Option(
            "merge",
            "",
            "Count repeated citations of a place once (the default), or each time.",
            bool,
            opposite=True,
        ),
    ],
    "Estimating": [
        Option(
            "method",
            "",
            "The estimator: likelihood (the default), or that of Doerr & Papagelis.",
            choices=("likelihood", "paper"),
        ),
        Option(
            "misspelt", "SHARE", "Also estimate as if this share of the names is misspelt.", float
        ),
        Option(
            "radius",
            "KM",
            "A place this near to a name's coordinates is right. By default, 30.",
            float,
        ),
    ],
    "Drawing a sheet": [
        Option("review", "SHEET", "Write a new sheet of names to check, as .xlsx or CSV.", Path),
        Option(
            "size",
            "N",
            "How many rows to draw for the sheet. By default, 100.",
            int,
            needs=("review",),
        ),
        Option(
            "pick",
            "",
            "Draw unique matches at random (the default), those most likely wrong, the names"
            " with several places or none, or only those with none.",
            choices=("sample", "riskiest", "open", "not-found"),
            needs=("review",),
        ),
        Option(
            "seed",
            "N",
            "The same seed gives the same sheet. By default, 1.",
            int,
            needs=("review",),
        ),
        Option(
            "recheck",
            "",
            "Draw the --labels that are due a blind second or third look, mixed with others.",
            bool,
            needs=("labels",),
            excludes=("min_precision", "floor"),
        ),
        Option(
            "width",
            "W",
            "Say how many more labels narrow precision and recall to this. By default, 0.05.",
            float,
        ),
    ],
    "The printed numbers": [
        Option("precision", "AS_PRINTED", "Precision, such as 0.90, 96.7% or '> 0.999'."),
        Option("recall", "AS_PRINTED", "Recall, written likewise."),
        Option("f_measure", "AS_PRINTED", "The F-measure."),
        Option("accuracy", "AS_PRINTED", "Accuracy. It needs --pairs or --records."),
        Option(
            "false_positive_rate",
            "AS_PRINTED",
            "The false positive rate. It needs --pairs or --records.",
        ),
        Option("true_matches", "N", "The number of true matches, TP + FN."),
        Option("pairs", "N", "The number of all pairs, TP + FP + FN + TN."),
        Option(
            "space",
            "",
            "Whether TN counts pairs or entities. With two sources, both are tried.",
            choices=("comparison", "entity"),
        ),
        Option(
            "rounding",
            "",
            "With any, digits may also have been cut off or rounded up. By default, nearest.",
            choices=("nearest", "any"),
        ),
    ],
    "Running": [
        Option(
            "init",
            "FILE",
            "Draft the claims file from this notebook or file of results, and check nothing.",
            Path,
            excludes=("set", "vary", "kernel", "report", "out", "json"),
        ),
        Option(
            "manuscript",
            "FILE",
            "The paper, as PDF, LaTeX or Markdown. The draft then checks each of its tables whose"
            " labels fit the results, and offers a quote for each number in its text.",
            Path,
            needs=("init",),
        ),
        Option(
            "set",
            "KEY=VALUE",
            "Change a parameter in each notebook or command that has it. Their claims are then not"
            " judged, unless the claims file lists it as free, as it may a seed.",
            repeats=True,
        ),
        Option(
            "vary",
            "KEY=A,B,C",
            "Run with each of these values, or with each combination if it is given for several"
            " keys. A claim fails if it does so in any run.",
            repeats=True,
        ),
        Option(
            "kernel",
            "NOTEBOOK=KERNEL",
            "Run a notebook on this Jupyter kernel, or in the Python at this path. Name a results"
            " table of the claims file instead, to run its command with that program.",
            repeats=True,
        ),
    ],
    "Output": [
        Option(
            "out",
            "DIR",
            "A folder for index.html, claims.json, the tables, figures and executed notebooks.",
            Path,
            excludes=("report",),
        ),
        Option(
            "errors", "FILE", "List the false and missed matches, as CSV, .xlsx or .parquet.", Path
        ),
        Option(
            "show",
            "RECORDS",
            "A table of the records, for their fields in --errors and --by. Give it twice for the"
            " left and the right records.",
            Path,
            repeats=True,
            needs=("errors", "by", "by_missing"),
        ),
        Option(
            "max_size",
            "N",
            "Leave larger clusters and entities out of --errors.",
            int,
            needs=("errors",),
        ),
        Option("sweep", "FILE", "Save every threshold's counts, as CSV, .xlsx or .parquet.", Path),
        Option(
            "matches",
            "FILE",
            "Save every row with all its matches, as CSV, .xlsx or .parquet.",
            Path,
        ),
        Option(
            "linked", "FILE", "Save every row with its decided place, as a table or .geojson.", Path
        ),
        Option(
            "figures",
            "DIR",
            "Copy the figures here, unless parameters were changed.",
            Path,
            excludes=("vary",),
        ),
        Option("examples", "N", "The most matrices to list. By default, 10.", int),
        Option("report", "FILE.html", "Write a report as one HTML file.", Path),
        Option("json", "", "Print one JSON value and nothing else.", bool),
    ],
    "Columns, by header or by a position such as @1": [
        Option("id", "COLUMN", "A record's id. By default, unique_id, rec_id or id."),
        Option(
            "left",
            "COLUMN",
            "A pair's first id. By default, the id with _l or _1.",
        ),
        Option(
            "right",
            "COLUMN",
            "A pair's second id. By default, the id with _r or _2.",
        ),
        Option(
            "score",
            "COLUMN",
            "The score. By default, match_weight, match_probability or score. Give none if the"
            " pairs have no score.",
        ),
        Option("distance", "COLUMN", "A score in which lower is better, so that a match is <= T."),
        Option("decision", "COLUMN", "Whether a pair was accepted."),
        Option(
            "cluster",
            "COLUMN",
            "A record's predicted cluster. By default, cluster_id, cluster or entity.",
        ),
        Option("source", "COLUMN", "A record's source. By default, source_dataset."),
        Option(
            "entity",
            "COLUMN",
            "A record's true entity. By default, entity, cluster_id or cluster.",
            needs=("truth",),
        ),
        Option("true_left", "COLUMN", "A true pair's first id.", needs=("true_pairs",)),
        Option("true_right", "COLUMN", "A true pair's second id.", needs=("true_pairs",)),
        Option(
            "label",
            "COLUMN",
            "Whether a true or checked pair is a match. Give none if no column says so.",
            needs=("true_pairs", "labels"),
        ),
        Option("name", "COLUMN", "The name to look up."),
        Option("country", "COLUMN", "Its country, by code or name."),
        Option("lat", "COLUMN", "Its true latitude."),
        Option("lon", "COLUMN", "Its true longitude."),
        Option("true_id", "COLUMN", "Its true id in the gazetteer."),
        Option("hits", "COLUMN", "The number of places that were found for a name."),
        Option(
            "count",
            "COLUMN",
            "In a histogram, the names with so many hits. Give none if each row is one name.",
        ),
    ],
    "A gazetteer table of your own": [
        Option("gazetteer_id", "COLUMN", "A place's id."),
        Option("gazetteer_name", "COLUMN", "Its main name."),
        Option("gazetteer_country", "COLUMN", "Its country."),
        Option("alternates", "COLUMN", "Its alternate names."),
        Option(
            "alternates_separator",
            "TEXT",
            "What parts the alternate names in a cell. Give none if it holds only one.",
        ),
    ],
    "Reading files": [
        Option(
            "encoding",
            "[FILE=]NAME",
            "The encoding of one text file, or of all. By default, UTF-8.",
            repeats=True,
        ),
        Option(
            "read",
            "FILE=SETTING",
            "How to read a file: header:ROW (0 for none), sheet:NAME, separator:MARK,"
            " decimal:point|comma, quoted:yes|no or row-names:yes.",
            repeats=True,
        ),
        Option("missing", "TEXT", "A text that stands for no value, such as NA.", repeats=True),
        Option(
            "not_missing",
            "TEXT",
            "A marker such as NA that is a value like any other.",
            repeats=True,
        ),
        Option(
            "ids_as",
            "",
            "Whether 007, 7.0 and 7 are different ids or one.",
            choices=("text", "numbers"),
        ),
        Option("left_source", "NAME", "The source of the left ids, where the pairs do not say."),
        Option(
            "total", "", "Whether a row that sums the others is their total.", bool, opposite=True
        ),
    ],
    "Limits": [
        Option("memory", "SIZE", "Memory for queries, such as 2GB. The rest spills to disk."),
        Option("max_pairs", "N", "Refuse a larger job. By default, 1e11 pairs.", float),
        Option("threads", "N", "The number of threads. By default, one per processor.", int),
    ],
}
OPTIONS = {each.name: each for panel in PANELS.values() for each in panel}


def check_options(arguments: Mapping[str, Any]) -> None:
    """Refuse an option that would have no effect, or that has none of its choices.

    `arguments` has every parameter of a function or command, given or not. So a function starts
    with ``check_options(locals())``. Parameters that are not in the table are passed over.

    >>> check_options({"errors": False, "max_size": 5})
    Traceback (most recent call last):
    matchgauge.errors.InputError: max_size= goes with errors=.
    """
    given = {name: v for name, v in arguments.items() if v is not None and v is not False}
    if "truth" in arguments and len(given.keys() & {"truth", "true_pairs", "labels"}) != 1:
        raise _ask_for_truth(has_pairs="pairs" in arguments)
    for_each(lambda name: _check(OPTIONS[name], arguments, given), filter(OPTIONS.get, given))


def _check(row: Option, arguments: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    name, value = row.name, given[row.name]
    # An empty list asks for nothing. It still meets a need, as the labels of a first round do.
    if isinstance(value, tuple | list) and not value:
        return
    if row.choices and value not in row.choices:
        raise InputError(f"{option(name, value)} is unknown; choose {' or '.join(row.choices)}.")
    needed = [other for other in row.needs if other in arguments]
    if needed and not given.keys() & needed:
        raise InputError(f"{option(name)} goes with {' or '.join(map(option, needed))}.")
    for other in row.excludes:
        if other in given:
            raise InputError(f"Give {option(name)} or {option(other)}, not both.")


def _ask_for_truth(has_pairs: bool) -> InputError:
    ways = (
        f"Give the truth in one way: {option('truth')} with each record's entity, or "
        f"{option('true_pairs')} with every match"
    )
    if not has_pairs:
        return InputError(f"{ways}.")
    if ON_COMMAND_LINE.get():
        checked = "give --labels instead; the command sample"
    else:
        checked = "give them to estimate_linkage instead; sample_pairs(..., out=...)"
    return InputError(f"{ways} and {option('records')}.\nFor checked pairs {checked} draws some.")
