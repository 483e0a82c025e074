"""Views for people who query the database themselves. `sb` does not read them."""

VIEWS = {
    "trial_results": """
        select
            model, task, job, number, repeats, trials.state, score, seconds, seed,
            json_extract(json_patch(json_extract(spec, '$.settings'), params), '$.lr') as lr,
            json_extract(json_patch(json_extract(spec, '$.settings'), params), '$.batch_size') as batch_size,
            json_extract(json_patch(json_extract(spec, '$.settings'), params), '$.epochs') as epochs,
            json_extract(json_patch(json_extract(spec, '$.settings'), params), '$.layer_decay') as layer_decay,
            params, metrics,
            (
                select iif(task is null and json_extract(spec, '$.probe') is null, min(score), max(score)) from reports
                where reports.job = trials.job and trial = number and decision != 'provisional'
            ) as best_score,
            (select test from reports where reports.job = trials.job and trial = number and decision = 'done') as test
        from trials join jobs on jobs.id = trials.job
    """,
    "winners": """
        select model, task, job, number, score, params from (
            select *, row_number() over (
                partition by job
                order by iif(task is null and json_extract(spec, '$.probe') is null, score, -score), number
            ) as standing
            from trials join jobs on jobs.id = trials.job
            where trials.state = 'done' and repeats is null
        ) where standing = 1
    """,
    "curves": """
        select model, task, job, trial, step, item.key as metric, item.value as value
        from reports join jobs on jobs.id = reports.job, json_each(reports.metrics) as item
        where decision != 'provisional'
    """,
    "job_costs": """
        select
            id as job, kind, model, task, jobs.state, count(number) as trials,
            count(iif(trials.state = 'pruned', 1, null)) as pruned,
            total(seconds) / 3600 as device_hours,
            (select total(json_extract(detail, '$.dropped_seconds')) from events where job = jobs.id) / 3600
                as dropped_hours
        from jobs left join trials on jobs.id = trials.job group by id
    """,
}
