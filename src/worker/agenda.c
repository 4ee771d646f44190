#include "worker/agenda.h"

#define FIRST_BACK_OFF (2 * FLOW_MILLISECOND)
#define LONGEST_BACK_OFF (500 * FLOW_MILLISECOND)

/* How far into a queue's ready items it looks for more of one instance. */
#define GROUPING_DISTANCE 256

void flow_agenda_init(FlowAgenda *agenda)
{
    *agenda = (FlowAgenda){.first_postponed = FLOW_NEVER};
    TAILQ_INIT(&agenda->rotation);
    TAILQ_INIT(&agenda->in_flight);
    TAILQ_INIT(&agenda->postponed);
}

static void free_items(FlowAgenda *agenda, FlowItems *items)
{
    FlowItem *next;

    for (FlowItem *item = TAILQ_FIRST(items); item != NULL; item = next)
    {
        next = TAILQ_NEXT(item, link);
        flow_item_free(agenda, item);
    }
}

void flow_agenda_free(FlowAgenda *agenda)
{
    free_items(agenda, &agenda->in_flight);
    free_items(agenda, &agenda->postponed);
    for (FlowQueue *queue = agenda->queues; queue != NULL; queue = queue->hh.next)
    {
        free_items(agenda, &queue->ready);
        queue->from = FLOW_NEVER;
    }
    flow_agenda_prune(agenda);
    flow_agenda_init(agenda);
}

FlowQueue *flow_agenda_queue(FlowAgenda *agenda, FlowQueueId id)
{
    FlowQueue *queue;

    HASH_FIND(hh, agenda->queues, &id, sizeof(id), queue);
    if (queue != NULL)
        return queue;
    queue = flow_alloc(sizeof(FlowQueue));
    queue->id = id;
    queue->from = FLOW_NEVER;
    TAILQ_INIT(&queue->ready);
    HASH_ADD(hh, agenda->queues, id, sizeof(id), queue);
    return queue;
}

void flow_agenda_note(FlowAgenda *agenda, FlowWakeup wakeup)
{
    FlowQueue *queue = flow_agenda_queue(agenda, wakeup.queue);

    queue->from = flow_min(queue->from, wakeup.turn);
    queue->is_news = true;
}

void flow_agenda_send_back(FlowAgenda *agenda, FlowQueue *queue)
{
    if (queue->hh.next == NULL)
        return;
    HASH_DEL(agenda->queues, queue);
    HASH_ADD(hh, agenda->queues, id, sizeof(queue->id), queue);
}

void flow_agenda_prune(FlowAgenda *agenda)
{
    FlowQueue *queue;
    FlowQueue *next;

    HASH_ITER(hh, agenda->queues, queue, next)
    {
        if (queue->from != FLOW_NEVER || queue->held > 0)
            continue;
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it loses track of uthash's links */
        HASH_DEL(agenda->queues, queue);
        free(queue);
    }
}

FlowTime flow_queue_due_at(const FlowQueue *queue)
{
    return queue->id.lane == FLOW_LANE_CLOCK || queue->id.lane == FLOW_LANE_GATES ||
                   queue->from == FLOW_NEVER
               ? queue->from
               : 0;
}

static void count_held(FlowAgenda *agenda, FlowQueue *queue, int change)
{
    queue->held += change;
    agenda->held += change;
    if (queue->id.lane == FLOW_LANE_REQUEST)
        agenda->requests_held += change;
}

FlowItem *flow_item_new(FlowAgenda *agenda, FlowQueue *queue)
{
    FlowItem *item = flow_alloc(sizeof(FlowItem));

    item->queue = queue;
    count_held(agenda, queue, 1);
    return item;
}

void flow_item_free(FlowAgenda *agenda, FlowItem *item)
{
    count_held(agenda, item->queue, -1);
    flow_value_release(item->secrets.read);
    flow_value_release(item->answer.body);
    free(item->failure);
    free(item);
}

void flow_item_set_failure(FlowItem *item, const FlowError *failure)
{
    if (item->failure == NULL)
        item->failure = flow_alloc(sizeof(FlowError));
    *item->failure = *failure;
}

void flow_agenda_add_ready(FlowAgenda *agenda, FlowItem *item, bool first)
{
    FlowQueue *queue = item->queue;

    if (TAILQ_EMPTY(&queue->ready))
        TAILQ_INSERT_TAIL(&agenda->rotation, queue, in_rotation);
    if (first)
        TAILQ_INSERT_HEAD(&queue->ready, item, link);
    else
        TAILQ_INSERT_TAIL(&queue->ready, item, link);
}

void flow_agenda_postpone(FlowAgenda *agenda, FlowItem *item, FlowTime now)
{
    item->back_off = flow_min(flow_max(2 * item->back_off, FIRST_BACK_OFF), LONGEST_BACK_OFF);
    item->not_before = now + item->back_off;
    agenda->first_postponed = flow_min(agenda->first_postponed, item->not_before);
    TAILQ_INSERT_TAIL(&agenda->postponed, item, link);
}

void flow_agenda_recall(FlowAgenda *agenda, FlowTime now)
{
    FlowItem *next;

    if (agenda->first_postponed > now)
        return;
    agenda->first_postponed = FLOW_NEVER;
    for (FlowItem *item = TAILQ_FIRST(&agenda->postponed); item != NULL; item = next)
    {
        next = TAILQ_NEXT(item, link);
        if (item->not_before > now)
            agenda->first_postponed = flow_min(agenda->first_postponed, item->not_before);
        else
        {
            TAILQ_REMOVE(&agenda->postponed, item, link);
            flow_agenda_add_ready(agenda, item, false);
        }
    }
}

static bool has_job(const FlowItems *items, int64_t job_id)
{
    const FlowItem *item;

    TAILQ_FOREACH (item, items, link)
        if (item->job_id == job_id)
            return true;
    return false;
}

bool flow_agenda_has_job(const FlowAgenda *agenda, int64_t job_id)
{
    const FlowQueue *queue;

    TAILQ_FOREACH (queue, &agenda->rotation, in_rotation)
        if (has_job(&queue->ready, job_id))
            return true;
    return has_job(&agenda->in_flight, job_id) || has_job(&agenda->postponed, job_id);
}

FlowItem *flow_agenda_peek(const FlowAgenda *agenda)
{
    const FlowQueue *queue = TAILQ_FIRST(&agenda->rotation);

    return queue != NULL ? TAILQ_FIRST(&queue->ready) : NULL;
}

static bool belong_together(const FlowItem *a, const FlowItem *b)
{
    return a == b || (a->job_id != 0 && a->instance_id == b->instance_id &&
                      a->queue->id.lane != FLOW_LANE_SLOW && !a->runs_alone && !b->runs_alone);
}

void flow_agenda_take(FlowAgenda *agenda, FlowItems *group)
{
    FlowItem *first = flow_agenda_peek(agenda);
    FlowQueue *queue = first->queue;
    FlowItem *item = first;

    for (int seen = 0; item != NULL && seen < GROUPING_DISTANCE; seen++)
    {
        FlowItem *next = TAILQ_NEXT(item, link);

        if (belong_together(first, item))
        {
            TAILQ_REMOVE(&queue->ready, item, link);
            TAILQ_INSERT_TAIL(group, item, link);
        }
        item = next;
    }
    TAILQ_REMOVE(&agenda->rotation, queue, in_rotation);
    if (!TAILQ_EMPTY(&queue->ready))
        TAILQ_INSERT_TAIL(&agenda->rotation, queue, in_rotation);
}
