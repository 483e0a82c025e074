"""Queues a study: all that the workspace lacks of it, or nothing."""

from collections.abc import Sequence
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

from sb.scheduler.adding.checks.plugins import read_plugins
from sb.scheduler.adding.duplicates import find_duplicate
from sb.scheduler.adding.pretrain_spec import pretrain_spec
from sb.scheduler.adding.requests import FinetuneRequest, PretrainRequest
from sb.scheduler.adding.searches import Plan, check_leaks, plan_searches
from sb.scheduler.adding.starts import find_start
from sb.scheduler.adding.studies.provenance import differences
from sb.scheduler.adding.studies.reading import StudyPlan, VariantPlan, at, read_study
from sb.scheduler.adding.submit import Added, add_planned, add_pretraining, adding, probe_sources
from sb.scheduler.adding.task_sources import TaskSource, requested_sources
from sb.scheduler.adding.teacher import check_teachers
from sb.scheduler.naming import locations, references
from sb.search_spaces.errors import InputError
from sb.search_spaces.facts import Facts
from sb.search_spaces.specs import PretrainSpec
from sb.store.database import Store
from sb.store.lineage import is_spent
from sb.store.queue.edits import retry, set_name
from sb.store.records import Job
from sb.store.states import OPEN
from sb.store.studies import Variant, record_study, study_jobs, study_names


def submit_study(store: Store, file: str | Path, dry_run: bool = False) -> Added:
    path = locations.existing_path("The study", str(file))
    with at(str(file)), chdir(path.parent):
        pretrained = {job.model: spec.origin for job, spec in references.pretrainings(store) if not spec.start}
        return _Study(store, read_study(path, pretrained)).add(dry_run)


def _tasks_key(request: FinetuneRequest) -> str:
    """Equal for requests that differ only in their model and settings."""
    return repr(replace(request, model="-", settings={}))


class _Study:
    """Files and the Hub are read first, so that the database is locked only briefly."""

    def __init__(self, store: Store, plan: StudyPlan) -> None:
        self.store, self.plan, self.added = store, plan, Added([], study=plan.name)
        self.specs: dict[str | None, tuple[PretrainSpec, Facts, list[str]]] = {}  # by name
        self.sources: dict[str, list[TaskSource]] = {}
        self.probed: dict[str | None, list[TaskSource]] = {}  # by name
        self.plans: dict[object, Plan] = {}
        self.checked: set[object] = set()  # for leaks
        for variant in plan.variants:
            self._read(variant)

    def _read(self, variant: VariantPlan) -> None:
        store, parents = self.store, set[int]()
        for request in variant.pretrainings:
            with at(variant.key):
                if request.name not in self.specs:
                    self.probed[request.name] = probed = probe_sources(request)
                    self.specs[request.name] = pretrain_spec(store, request, request.model[0], probed)
            parents |= self.specs[request.name][0].parents
        for key, tuning in variant.finetunings:
            with at(key):
                check_teachers(store, tuning.teacher, sources := self._sources(tuning))
            with at(variant.key):
                origin = frozenset(parents if variant.pretrainings else self._plan(tuning, tuning.model[0]).parents)
                if (case := (_tasks_key(tuning), origin)) not in self.checked:
                    check_leaks(store, sources, origin, tuning.teacher)
                    self.checked.add(case)

    def _sources(self, request: FinetuneRequest) -> list[TaskSource]:
        if (key := _tasks_key(request)) not in self.sources:
            self.sources[key] = requested_sources(self.store.workspace, request)
        return self.sources[key]

    def _plan(self, request: FinetuneRequest, model: str, job: Job | None = None) -> Plan:
        """What the texts come to depends on a pretraining's tokenizer alone, so most variants share the work."""
        spec = job.spec if job else None
        reader = (spec.tokenizer, spec.start, spec.teacher) if isinstance(spec, PretrainSpec) else model
        if (key := (reader, repr(replace(request, model="-")))) not in self.plans:
            self.plans[key] = plan_searches(
                self.store, request, model, read_plugins(request.plugins), self._sources(request)
            )
        return replace(self.plans[key], start=find_start(self.store, model)) if job else self.plans[key]

    def add(self, dry_run: bool) -> Added:
        store, name = self.store, self.plan.name
        with adding(store, dry_run):
            before = study_jobs(store, name) if name in study_names(store) else []
            self._retry(before)
            members, added = self._add_variants(before), self.added
            record_study(store, name, members)
            kept = {number for job in added.jobs for number in (job.id, *job.spec.parents)}
            if left := [str(job.id) for job in before if job.id not in kept and job.state in OPEN]:
                added.notes.append(
                    f"The study no longer has these jobs, which are still queued: `sb queue cancel {' '.join(left)}`."
                )
        sources = {(source.task.name, source.facts.data): source for found in self.sources.values() for source in found}
        jobs = list({job.id: job for job in added.jobs[::-1]}.values())  # as each was when it was first met
        facts = [facts for _, facts, _ in self.specs.values()]
        added.notes.extend(differences(self.plan.provenance, jobs, facts, list(sources.values())))
        return replace(added, sources=list(sources.values()), jobs=sorted(jobs, key=lambda job: job.id))

    def _retry(self, before: Sequence[Job]) -> None:
        """Jobs that were cancelled or have failed go on where they stopped, if the study still has them."""
        store = self.store
        if not (
            stopped := [job.id for job in before if job.state in ("cancelled", "failed") and not is_spent(store, job)]
        ):
            return
        store.db.execute("savepoint trying")
        for job in stopped:
            retry(store, job)
        self._add_variants(before)
        store.db.execute("rollback to trying")
        wanted = [job for job in stopped if job in {other.id for other in self.added.jobs}]
        self.added = Added([], study=self.plan.name)
        for job in wanted:
            retry(store, job)
        self.added.notes.extend(
            [f"Queued again, from where they stopped: {', '.join(map(str, wanted))}."] * bool(wanted)
        )

    def _add_variants(self, before: Sequence[Job]) -> list[Variant]:
        return [Variant(item.name, item.options, self._add_variant(item, before)) for item in self.plan.variants]

    def _add_variant(self, variant: VariantPlan, before: Sequence[Job]) -> list[Job]:
        own, starts = list[Job](), list[Job | None]()
        for request in variant.pretrainings:
            with at(variant.key):
                checked = spec, facts, _ = self.specs[request.name]
                self._free_name(request, spec, facts, before)
                starts.append(add_pretraining(self.store, request, checked, self.probed[request.name], self.added))
        for job in starts or [None]:
            for key, tuning in variant.finetunings:
                with at(f"{key}, for {variant.key}" if key != variant.key else key):
                    is_own = any(source.task.own for source in self._sources(tuning))
                    if job and is_own and find_start(self.store, f"job:{job.id}").awaits_vocabulary:
                        self.added.notes.append(
                            f"{job.model} has yet to choose its words. Add the study again once it has begun, "
                            "to queue its searches."
                        )
                        continue
                    plan = self._plan(tuning, f"job:{job.id}" if job else tuning.model[0], job)
                    own += add_planned(self.store, tuning, plan, self.added)
        return [*filter(None, starts), *own]

    def _free_name(self, request: PretrainRequest, spec: PretrainSpec, facts: Facts, before: Sequence[Job]) -> None:
        """A variant that was edited hands its name on. One that the study has under another name takes this one."""
        store, name = self.store, spec.name
        if find_duplicate(store, spec, request.trials, facts):
            return
        own, prefix = {job.id for job in before}, f"{self.plan.name}/"
        jobs = [job for job, _ in references.pretrainings(store) if job.id in own or job.model.startswith(prefix)]
        for holder in (job for job in jobs if job.model == name):
            if holder.id not in own:
                raise InputError(
                    f"job {holder.id} is named {name!r}, and is no part of this study. Rename or remove it."
                )
            set_name(store, holder, old := f"{name}-old{holder.id}")
            self.added.notes.append(f"{name} has other options or files than job {holder.id} had, which is now {old}.")
        for job in (job for job in jobs if job.model not in self.specs):
            if find_duplicate(store, replace(spec, name=job.model), request.trials, facts):
                references.check_name(store, name, None if spec.start else spec.origin)
                set_name(store, job, name)
                return
