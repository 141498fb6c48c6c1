"""The formulas, on NumPy and SciPy alone.

`christen_goiser` and `doerr_papagelis` hold the two papers' equations, and `extensions` holds what
we added. `values` checks their arguments, and `roots` solves one of their equations. Every public
name can also be taken from here, as in `formulas.paper_measures`.
"""

from inspect import ismodule as _ismodule

from matchgauge.formulas.christen_goiser.confusion import COUNTS as COUNTS
from matchgauge.formulas.christen_goiser.confusion import INFLATED_BY_TN as INFLATED_BY_TN
from matchgauge.formulas.christen_goiser.full_space import blocked_space as blocked_space
from matchgauge.formulas.christen_goiser.full_space import (
    simulated_full_space as simulated_full_space,
)
from matchgauge.formulas.christen_goiser.spaces import MODES as MODES
from matchgauge.formulas.christen_goiser.spaces import Mode as Mode
from matchgauge.formulas.christen_goiser.spaces import comparison_space as comparison_space
from matchgauge.formulas.christen_goiser.spaces import entity_space as entity_space
from matchgauge.formulas.christen_goiser.spaces import (
    matched_entity_bounds as matched_entity_bounds,
)
from matchgauge.formulas.christen_goiser.spaces import pair_count as pair_count
from matchgauge.formulas.christen_goiser.spaces import unmatched_entities as unmatched_entities
from matchgauge.formulas.christen_goiser.spaces import (
    unmatched_entity_bounds as unmatched_entity_bounds,
)
from matchgauge.formulas.christen_goiser.weights import DECISIONS as DECISIONS
from matchgauge.formulas.christen_goiser.weights import decide as decide
from matchgauge.formulas.christen_goiser.weights import match_weight as match_weight
from matchgauge.formulas.doerr_papagelis.measures import GAZETTEER_MEASURES as GAZETTEER_MEASURES
from matchgauge.formulas.doerr_papagelis.measures import GazetteerMeasures as GazetteerMeasures
from matchgauge.formulas.doerr_papagelis.measures import measures_of_real as measures_of_real
from matchgauge.formulas.doerr_papagelis.measures import measures_of_shares as measures_of_shares
from matchgauge.formulas.doerr_papagelis.measures import paper_measures as paper_measures
from matchgauge.formulas.doerr_papagelis.removal import Removal as Removal
from matchgauge.formulas.doerr_papagelis.removal import places_kept as places_kept
from matchgauge.formulas.doerr_papagelis.removal import removal_experiment as removal_experiment
from matchgauge.formulas.doerr_papagelis.removal import remove_places as remove_places
from matchgauge.formulas.doerr_papagelis.smoothing import LAST_UNSMOOTHED as LAST_UNSMOOTHED
from matchgauge.formulas.doerr_papagelis.smoothing import SMOOTHING_TRIALS as SMOOTHING_TRIALS
from matchgauge.formulas.doerr_papagelis.smoothing import smooth as smooth
from matchgauge.formulas.doerr_papagelis.thinning import fit_completeness as fit_completeness
from matchgauge.formulas.doerr_papagelis.thinning import (
    observed_distribution as observed_distribution,
)
from matchgauge.formulas.doerr_papagelis.thinning import real_distribution as real_distribution
from matchgauge.formulas.doerr_papagelis.thinning import shares as shares
from matchgauge.formulas.doerr_papagelis.thinning import thinning_matrix as thinning_matrix
from matchgauge.formulas.extensions.clusters import Contingency as Contingency
from matchgauge.formulas.extensions.clusters import Integers as Integers
from matchgauge.formulas.extensions.clusters import Scores as Scores
from matchgauge.formulas.extensions.clusters import Sizes as Sizes
from matchgauge.formulas.extensions.departures import ERRORS_SEEN as ERRORS_SEEN
from matchgauge.formulas.extensions.departures import unmatchable_names as unmatchable_names
from matchgauge.formulas.extensions.departures import with_errors_seen as with_errors_seen
from matchgauge.formulas.extensions.differences import Difference as Difference
from matchgauge.formulas.extensions.differences import paired_differences as paired_differences
from matchgauge.formulas.extensions.entities import Bounded as Bounded
from matchgauge.formulas.extensions.entities import EntityDesign as EntityDesign
from matchgauge.formulas.extensions.entities import EntityDraw as EntityDraw
from matchgauge.formulas.extensions.entities import Partners as Partners
from matchgauge.formulas.extensions.estimator import BINS as BINS
from matchgauge.formulas.extensions.estimator import LEVEL as LEVEL
from matchgauge.formulas.extensions.estimator import METHODS as METHODS
from matchgauge.formulas.extensions.estimator import HistogramFit as HistogramFit
from matchgauge.formulas.extensions.estimator import Method as Method
from matchgauge.formulas.extensions.estimator import binned as binned
from matchgauge.formulas.extensions.estimator import deviance as deviance
from matchgauge.formulas.extensions.estimator import fit_histogram as fit_histogram
from matchgauge.formulas.extensions.estimator import fit_shapes as fit_shapes
from matchgauge.formulas.extensions.feasibility import Rounding as Rounding
from matchgauge.formulas.extensions.feasibility import WholePoints as WholePoints
from matchgauge.formulas.extensions.feasibility import fits_as_mean as fits_as_mean
from matchgauge.formulas.extensions.feasibility import fitting_counts as fitting_counts
from matchgauge.formulas.extensions.measured import exact_interval as exact_interval
from matchgauge.formulas.extensions.measured import measured_bounds as measured_bounds
from matchgauge.formulas.extensions.measures import BLOCKING_MEASURES as BLOCKING_MEASURES
from matchgauge.formulas.extensions.measures import MEASURES as MEASURES
from matchgauge.formulas.extensions.measures import Blocking as Blocking
from matchgauge.formulas.extensions.measures import Confusion as Confusion
from matchgauge.formulas.extensions.measures import ConfusionMeasures as ConfusionMeasures
from matchgauge.formulas.extensions.measures import Sweep as Sweep
from matchgauge.formulas.extensions.measures import largest_gaps as largest_gaps
from matchgauge.formulas.extensions.measures import sweep as sweep
from matchgauge.formulas.extensions.printed import Printed as Printed
from matchgauge.formulas.extensions.printed import parse_printed as parse_printed
from matchgauge.formulas.extensions.risk import ALTERNATE_TRAITS as ALTERNATE_TRAITS
from matchgauge.formulas.extensions.risk import ALTERNATE_WEIGHTS as ALTERNATE_WEIGHTS
from matchgauge.formulas.extensions.risk import RISK_WEIGHTS as RISK_WEIGHTS
from matchgauge.formulas.extensions.risk import alternate_risk as alternate_risk
from matchgauge.formulas.extensions.risk import alternate_traits as alternate_traits
from matchgauge.formulas.extensions.risk import risks_of_scores as risks_of_scores
from matchgauge.formulas.extensions.risk import strongest_signs as strongest_signs
from matchgauge.formulas.extensions.sampling import SAMPLED_MEASURES as SAMPLED_MEASURES
from matchgauge.formulas.extensions.sampling import Strata as Strata
from matchgauge.formulas.extensions.sampling import allocate_pairs as allocate_pairs
from matchgauge.formulas.extensions.sampling import expected_matches as expected_matches
from matchgauge.formulas.extensions.sampling import match_limits as match_limits
from matchgauge.formulas.extensions.sampling import projected as projected
from matchgauge.formulas.extensions.sampling import sampled_measures as sampled_measures
from matchgauge.formulas.extensions.sampling import sampling_zones as sampling_zones
from matchgauge.formulas.extensions.sampling import score_bands as score_bands
from matchgauge.formulas.extensions.sampling import usual_floor as usual_floor
from matchgauge.formulas.extensions.thresholds import ReviewBand as ReviewBand
from matchgauge.formulas.extensions.thresholds import ThresholdRule as ThresholdRule
from matchgauge.formulas.extensions.thresholds import matches_among_top as matches_among_top
from matchgauge.formulas.extensions.thresholds import review_band as review_band
from matchgauge.formulas.extensions.weights import match_probability as match_probability
from matchgauge.formulas.extensions.weights import outcome_shares as outcome_shares
from matchgauge.formulas.values import MOST_HITS as MOST_HITS
from matchgauge.formulas.values import MOST_NAMES as MOST_NAMES
from matchgauge.formulas.values import Counts as Counts
from matchgauge.formulas.values import Floats as Floats
from matchgauge.formulas.values import Intervals as Intervals
from matchgauge.formulas.values import Seed as Seed
from matchgauge.formulas.values import checked_histogram as checked_histogram
from matchgauge.formulas.values import histogram_of as histogram_of
from matchgauge.formulas.values import ratio as ratio
from matchgauge.formulas.values import source_sizes as source_sizes
from matchgauge.formulas.values import whole_count as whole_count

__all__ = [name for name, value in globals().items() if name[0] != "_" and not _ismodule(value)]
