"""Which outcomes a trial is drawn from. That follows from its number alone, never from which trials have ended."""

from sb.search_spaces.specs import Spec

# TPE's own default of ten would leave a search of ten purely random.
STARTUP_TRIALS = 4


def outcomes_used(spec: Spec, number: int) -> int:
    """Those of the job's first so many trials. With too few for TPE the draw is random, and waits for none."""
    count = number - spec.lag + 1
    return count if spec.space and count >= STARTUP_TRIALS else 0
