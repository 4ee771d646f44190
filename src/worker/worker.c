/*
 * A worker's turn, its sweeps, and its end of the network.
 */
#include <sys/resource.h>

#include "engine/gate.h"
#include "worker/private.h"

/* A sweep finds the jobs that no wake-up told of, such as those of a prepared transaction. */
#define SWEEP_INTERVAL (2 * FLOW_SECOND)
#define LISTEN_RETRY_INTERVAL FLOW_SECOND
#define REST_AFTER_CONFLICT (10 * FLOW_MILLISECOND)
#define REST_AFTER_FAILURE FLOW_SECOND

FlowWorker *flow_worker_new(FlowEngine *engine, FlowWorkerHost *host, int number)
{
    FlowWorker *worker = flow_alloc(sizeof(FlowWorker));
    struct rlimit descriptors;

    worker->engine = engine;
    worker->host = host;
    worker->number = number;
    worker->must_recover = true;

    /* A request may take three while its host is looked up, and the database needs some too. */
    worker->most_requests =
        getrlimit(RLIMIT_NOFILE, &descriptors) == 0 && descriptors.rlim_cur < INT32_MAX
            ? flow_max((int64_t)descriptors.rlim_cur / 4, 1)
            : INT32_MAX;
    flow_agenda_init(&worker->agenda);
    return worker;
}

FlowTime flow_worker_note_failure(FlowWorker *worker, const char *doing, const FlowError *error)
{
    bool is_transient = error->code == FLOW_FAULT_TRANSIENT;

    if (!is_transient)
    {
        worker->host->log(worker->host, doing, error);
        worker->is_stuck = true;
        worker->obstacle = *error;
    }
    return flow_worker_now(worker) + (is_transient ? REST_AFTER_CONFLICT : REST_AFTER_FAILURE);
}

void flow_worker_rest(FlowWorker *worker, const char *doing, const FlowError *error)
{
    worker->resting_until = flow_worker_note_failure(worker, doing, error);
}

bool flow_worker_check(const FlowWorker *worker, FlowError *error)
{
    if (worker->is_stuck)
        *error = worker->obstacle;
    return !worker->is_stuck;
}

static bool take_back_strikes(FlowHost *host, const FlowItems *items, FlowError *error)
{
    const FlowItem *item;

    TAILQ_FOREACH (item, items, link)
        if (item->has_new_strike &&
            !flow_store_set_strikes(host, item->job_id, item->strikes, error))
            return false;
    return true;
}

/* An orderly stop is nothing that a job is suspected of. */
static bool put_back_own_jobs(void *context, FlowError *error)
{
    FlowWorker *worker = context;
    FlowHost *host = worker->engine->host;

    for (FlowQueue *queue = worker->agenda.queues; queue != NULL; queue = queue->hh.next)
        if (!take_back_strikes(host, &queue->ready, error))
            return false;
    return take_back_strikes(host, &worker->agenda.postponed, error) &&
           flow_store_release_jobs(host, worker->number, error);
}

void flow_worker_abandon(FlowWorker *worker)
{
    if (worker->net != NULL)
        flow_net_stop(worker->net);
    worker->net = NULL;
}

/* Let go of everything, and be as a new worker. */
static void reset(FlowWorker *worker, bool may_write)
{
    FlowError error;

    flow_worker_abandon(worker);
    if (may_write && worker->agenda.held > 0 &&
        !worker->host->transact(worker->host, true, put_back_own_jobs, worker, &error))
        worker->host->log(worker->host, "putting back its jobs", &error);
    flow_agenda_free(&worker->agenda);
    free(worker->listening);
    worker->listening = NULL;
    worker->must_recover = true;
    worker->next_sweep = 0;
}

void flow_worker_free(FlowWorker *worker, bool may_write)
{
    reset(worker, may_write);
    free(worker->listen_problem);
    free(worker);
}

bool flow_worker_need_net(FlowWorker *worker, FlowError *error)
{
    if (worker->net == NULL)
        worker->net = flow_net_start(error);
    return worker->net != NULL;
}

int flow_worker_descriptor(const FlowWorker *worker)
{
    return worker->net != NULL ? flow_net_descriptor(worker->net) : -1;
}

bool flow_worker_is_listening(const FlowWorker *worker, const char **problem)
{
    *problem = worker->listen_problem != NULL ? worker->listen_problem->message : NULL;
    return worker->listening != NULL;
}

/* Returns the problem, which is logged only when it is new. */
static FlowError *try_to_listen(FlowWorker *worker, const FlowSettings *settings)
{
    FlowError *problem = flow_alloc(sizeof(FlowError));

    if (flow_worker_need_net(worker, problem) &&
        flow_net_listen(worker->net, settings->listen, (size_t)settings->max_value_bytes, problem))
    {
        worker->listening = flow_strdup(settings->listen);
        worker->max_body_bytes = settings->max_value_bytes;
        free(problem);
        return NULL;
    }
    if (worker->listen_problem == NULL ||
        strcmp(worker->listen_problem->message, problem->message) != 0)
        worker->host->log(worker->host, "starting to listen", problem);
    worker->next_listen = flow_worker_now(worker) + LISTEN_RETRY_INTERVAL;
    return problem;
}

static bool listens_as_set(const FlowWorker *worker)
{
    const FlowSettings *settings = worker->engine->host->settings;
    const char *wanted = worker->duty.listens ? settings->listen : "";

    if (worker->listening == NULL)
        return *wanted == '\0';
    return strcmp(worker->listening, wanted) == 0 &&
           worker->max_body_bytes == settings->max_value_bytes;
}

static void follow_listen_setting(FlowWorker *worker, FlowTime now)
{
    const FlowSettings *settings = worker->engine->host->settings;
    FlowError *problem = NULL;

    if (worker->listening != NULL && !listens_as_set(worker))
        reset(worker, true);
    if (!listens_as_set(worker))
    {
        if (now < worker->next_listen)
            return;
        problem = try_to_listen(worker, settings);
    }
    free(worker->listen_problem);
    worker->listen_problem = problem;
}

static void collect_events(FlowWorker *worker, FlowTime now)
{
    FlowAgenda *agenda = &worker->agenda;
    FlowNetEvent *event;

    while (worker->net != NULL && (event = flow_net_take(worker->net)) != NULL)
    {
        FlowItem *item = event->tag;

        if (event->kind == FLOW_NET_CALL)
            item = flow_item_new(agenda, flow_agenda_queue(agenda, FLOW_CALLS));
        else
            TAILQ_REMOVE(&agenda->in_flight, item, link);
        item->event = event;
        item->taken_at = now;
        flow_agenda_add_ready(agenda, item, false);
    }
}

/* A job under its own number that it does not hold is an earlier worker's. */
static bool recover(void *context, FlowError *error)
{
    FlowWorker *worker = context;
    FlowHost *host = worker->engine->host;
    unsigned fellows = worker->duty.living & ~(1U << worker->number);
    FlowArena scratch = {0};
    FlowRows ids = {.arena = &scratch};
    bool ok = flow_store_find_claims(host, fellows, &ids, error);

    worker->must_recover = false;
    for (int64_t i = 0; ok && i < ids.count; i++)
    {
        bool is_done = flow_agenda_has_job(&worker->agenda, ids.cells[i].integer);

        ok =
            is_done || flow_store_recover_job(host, ids.cells[i].integer, fellows, &is_done, error);
        worker->must_recover |= !is_done;
    }
    flow_arena_free(&scratch);
    return ok;
}

static bool find_queues(void *context, FlowError *error)
{
    FlowWorker *worker = context;
    FlowWakeup head = {.queue = {-1, 0}};
    FlowArena scratch = {0};
    bool ok;

    worker->saw_due_job = false;
    while ((ok = flow_store_next_queue(worker->engine->host, &scratch, head.queue, &head, error)) &&
           head.turn != FLOW_NEVER)
    {
        flow_agenda_note(&worker->agenda, head);
        worker->saw_due_job |=
            head.queue.lane != FLOW_LANE_CLOCK || head.turn <= flow_worker_now(worker);
    }
    head.queue = FLOW_GATES;
    ok = ok && flow_store_next_nudge(worker->engine->host, &scratch, 0, &head.turn, error);
    if (ok && head.turn != FLOW_NEVER)
        flow_agenda_note(&worker->agenda, head);
    flow_arena_free(&scratch);
    return ok;
}

static bool sweep(FlowWorker *worker, FlowTime now, FlowError *error)
{
    FlowWorkerHost *host = worker->host;

    if (now < worker->next_sweep)
        return true;
    if (worker->must_recover && !host->transact(host, true, recover, worker, error))
    {
        worker->must_recover = true;
        return false;
    }
    flow_agenda_prune(&worker->agenda);
    if (!host->transact(host, false, find_queues, worker, error))
        return false;
    worker->next_sweep = now + SWEEP_INTERVAL;
    return true;
}

static void heed(FlowWorker *worker, const FlowWakeups *wakeups)
{
    for (int i = 0; i < wakeups->count; i++)
        flow_agenda_note(&worker->agenda, wakeups->items[i]);
    if (wakeups->overflowed)
        worker->next_sweep = 0;
}

static FlowTime next_turn(const FlowWorker *worker)
{
    FlowTime next = flow_min(worker->next_sweep, worker->agenda.first_postponed);

    if (flow_agenda_peek(&worker->agenda) != NULL)
        next = 0;
    if (!listens_as_set(worker))
        next = flow_min(next, worker->next_listen);
    return flow_max(flow_min(next, flow_worker_next_claim(worker)), worker->resting_until);
}

FlowTime flow_worker_turn(FlowWorker *worker, FlowDuty duty, const FlowWakeups *wakeups)
{
    FlowTime now = flow_worker_now(worker);
    FlowError error;

    if (duty.lanes != worker->duty.lanes || duty.has_lost_fellow)
        worker->next_sweep = 0;
    worker->duty = duty;
    worker->is_stuck = false;
    worker->must_recover |= duty.has_lost_fellow;
    follow_listen_setting(worker, now);
    heed(worker, wakeups);
    collect_events(worker, now);
    if (now < worker->resting_until)
        return worker->resting_until;
    if (!sweep(worker, now, &error))
    {
        flow_worker_rest(worker, "looking for jobs", &error);
        return worker->resting_until;
    }
    flow_worker_claim(worker);
    flow_agenda_recall(&worker->agenda, now);
    flow_worker_run_batch(worker);
    return next_turn(worker);
}

FlowTime flow_worker_next_job(const FlowWorker *worker)
{
    if (worker->agenda.held > 0 || worker->must_recover || worker->next_sweep == 0)
        return 0;
    return flow_worker_next_claim(worker);
}

bool flow_worker_saw_due_job(const FlowWorker *worker)
{
    return worker->saw_due_job;
}

bool flow_worker_needs_help(FlowWorker *worker)
{
    bool needs_help = false;

    for (FlowQueue *queue = worker->agenda.queues; queue != NULL; queue = queue->hh.next)
    {
        needs_help |= queue->is_news && flow_worker_leaves_to_helpers(worker, queue);
        queue->is_news = false;
    }
    return needs_help;
}

int64_t flow_worker_served(const FlowWorker *worker)
{
    return worker->served;
}
