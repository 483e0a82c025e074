"""A job's next trial: its settings and its seed."""

from sb.scheduler.search.sampler import next_params
from sb.search_spaces.seeds import derive_seed
from sb.store.database import Store
from sb.store.records import Job, Trial


def new_trial(store: Store, job: Job) -> Trial:
    spec, trials = job.spec, store.trials(job.id)
    if job.repeats:
        search = store.job(job.repeats)
        winner = store.winner(search)
        assert winner
        store.record_facts(job.id, search.facts)  # so other data or weights than the search's are refused
        params, purpose = winner.params, "repeat"
    else:
        params, purpose = next_params(spec, trials, store.scores(job.id)), "trial"
    return store.add_trial(job.id, len(trials), params, derive_seed(spec.seed, purpose, len(trials)))
