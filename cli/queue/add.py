"""`sb queue add`."""

from typing import Annotated

from typer import Option

from sb.cli.options import Home, open_store
from sb.cli.queue.announce import announce, describe, explain_pretraining
from sb.search_spaces.milestones import DEFAULT_MILESTONES

Model = Annotated[str, Option(help="A preset, a pretraining job's name (or NAME@STEP), a folder or a Hub id.")]
NoPrune = Annotated[bool, Option("--no-prune", help="Run every trial to its end.")]
Seed = Annotated[int, Option(help="The seed that all trials' seeds come from.")]
Set = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="Fix a setting. Repeatable.")]
Space = Annotated[str | None, Option(metavar="FILE", help="A TOML search space, in place of the usual one.")]
Plugins = Annotated[
    list[str] | None, Option("--plugin", metavar="FILE", help="Python that adds an attention, objective or preset.")
]
Priority = Annotated[int, Option(help="Higher goes first.")]
DryRun = Annotated[bool, Option("--dry-run", help="Print the resolved specs, with their time and disk; queue nothing.")]
Data = Annotated[str | None, Option(metavar="DIR", help="GLUE's task folders, or one task's. Default: the Hub.")]


def pretrain(
    model: Model,
    name: Annotated[str | None, Option(help="What to call the result. Default: the preset's name.")] = None,
    corpus: Annotated[
        str | None, Option(metavar="PATH|HUB_ID", help="Default: OpenWebText, or that of the job continued.")
    ] = None,
    eval_corpus: Annotated[
        str | None, Option(metavar="PATH", help="Held-out text. Default: part of the corpus.")
    ] = None,
    steps: Annotated[str | None, Option(metavar="N", help="Updates. Default: the paper's.")] = None,
    budget: Annotated[str | None, Option(metavar="TIME", help="Training time for each trial, such as 6h.")] = None,
    tokenizer: Annotated[str | None, Option(help="A folder or a Hub id. Default: the preset's.")] = None,
    recipe: Annotated[
        str | None, Option(metavar="paper|fast", help="Default: the paper's, or that of the job continued.")
    ] = None,
    milestones: Annotated[str, Option(help="Steps or shares at which to keep weights, or none.")] = DEFAULT_MILESTONES,
    trials: Annotated[int, Option(help="More than one searches the learning rate.")] = 1,
    probe: Annotated[str | None, Option(metavar="TASK", help="Ranks an RTD search. Default: sst2.")] = None,
    eval_at: Annotated[
        str | None, Option(metavar="MILESTONES", help="Finetune from these, such as 10%,25%,50%, as they come.")
    ] = None,
    eval_task: Annotated[str | None, Option(metavar="TASKS", help="For --eval-at. Default: sst2,stsb.")] = None,
    eval_set: Annotated[list[str] | None, Option(metavar="KEY=VALUE", help="As --set, for --eval-at.")] = None,
    data: Data = None,
    no_prune: NoPrune = False,
    seed: Seed = 0,
    assignments: Set = None,
    space: Space = None,
    plugins: Plugins = None,
    priority: Priority = 0,
    dry_run: DryRun = False,
    home: Home = None,
) -> None:
    """Queue a pretraining: of a preset from random weights, or of any other model from where it stands."""
    from sb.scheduler.adding.requests import PretrainRequest
    from sb.scheduler.adding.submit import add_probed_pretrain

    store = open_store(home)
    request = PretrainRequest(
        model=model,
        name=name,
        recipe=recipe,
        corpus=corpus,
        eval_corpus=eval_corpus,
        budget=budget,
        tokenizer=tokenizer,
        milestones=milestones,
        probe=probe,
        eval_at=eval_at,
        eval_tasks=eval_task,
        eval_assignments=eval_set or (),
        trials=trials,
        data=data,
        prune=not no_prune,
        seed=seed,
        assignments=[*(assignments or ()), *([] if steps is None else [f"steps={steps}"])],
        space=space,
        plugins=plugins or (),
        priority=priority,
        dry_run=dry_run,
    )
    announce(store, add_probed_pretrain(store, request), dry_run)


def finetune(
    model: Model,
    task: Annotated[
        str | None,
        Option(help="cola, sst2, mrpc, stsb, qqp, mnli, qnli, rte: one, several with commas, or all. Or your own."),
    ] = None,
    data: Annotated[
        str | None,
        Option(
            metavar="PATH|HUB_ID", help="GLUE's task folders, or one task's; or your task's table. Default: the Hub."
        ),
    ] = None,
    text_column: Annotated[list[str] | None, Option(metavar="C", help="Your task's text. Twice for a pair.")] = None,
    label_column: Annotated[str | None, Option(metavar="C", help="Your task's classes or scores.")] = None,
    metric: Annotated[
        str | None, Option(help="Your task's score: accuracy, f1, macro_f1, matthews; spearman, pearson.")
    ] = None,
    suite: Annotated[str | None, Option(metavar="FILE", help="A TOML file of tasks that share a row.")] = None,
    trials: Annotated[int, Option(help="Trials for each task.")] = 10,
    seeds: Annotated[int, Option(metavar="N", help="Then run each task's winning settings on N fresh seeds.")] = 0,
    no_prune: NoPrune = False,
    seed: Seed = 0,
    assignments: Set = None,
    space: Space = None,
    plugins: Plugins = None,
    priority: Priority = 0,
    dry_run: DryRun = False,
    home: Home = None,
) -> None:
    """Queue a hyperparameter search on each task."""
    from sb.scheduler.adding.requests import Request
    from sb.scheduler.adding.submit import add_searches
    from sb.scheduler.adding.task_sources import requested_sources

    store = open_store(home)
    request = Request(
        model=model,
        trials=trials,
        seeds=seeds,
        prune=not no_prune,
        seed=seed,
        assignments=assignments or (),
        space=space,
        plugins=plugins or (),
        priority=priority,
        dry_run=dry_run,
    )
    sources, group = requested_sources(store.workspace, task, data, suite, text_column or (), label_column, metric)
    jobs = add_searches(store, request, sources, group)
    for source in sources:
        if source.task.own:
            describe(source)
    announce(store, jobs, dry_run, sources)
    explain_pretraining(jobs, sources[0].task, dry_run)
