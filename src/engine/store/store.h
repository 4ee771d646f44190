/*
 * The store: the engine's rows, read and written. It decides nothing.
 *
 * JSON columns are text here, and NULL where there is none. Rows that are read live in the arena
 * that was passed. A reader that finds nothing succeeds, and leaves the row's id 0.
 */
#ifndef FLOW_ENGINE_STORE_STORE_H
#define FLOW_ENGINE_STORE_STORE_H

#include "engine/host.h"
#include "engine/status.h"

/* A version of a flow. */
typedef struct FlowDefinitionRow
{
    int64_t id;
    const char *hash; /* of its name, owner, search path and document */
    FlowRole owner;
    int64_t version;
    bool is_disabled; /* the one thing that does change, for all of a flow's versions at once */

    /* Only in a row that was read whole. */
    const char *name;
    const char *search_path;
    const char *document;
} FlowDefinitionRow;

/* Keep others from defining `name` until this transaction ends. */
bool flow_store_lock_flow(FlowHost *host, const char *name, FlowError *error);

/* Version 0 is the latest. */
bool flow_store_find_definition(FlowHost *host, FlowArena *arena, const char *name, int64_t version,
                                FlowDefinitionRow *row, FlowError *error);
bool flow_store_get_definition(FlowHost *host, FlowArena *arena, int64_t id, bool whole,
                               FlowDefinitionRow *row, FlowError *error);
bool flow_store_add_definition(FlowHost *host, const FlowDefinitionRow *row, FlowError *error);

/* Fails if a transaction that this one cannot see has dropped it. */
bool flow_store_keep_definition(FlowHost *host, FlowArena *arena, int64_t id, FlowError *error);

bool flow_store_set_disabled(FlowHost *host, const char *name, bool disabled, FlowError *error);
bool flow_store_count_unfinished(FlowHost *host, FlowArena *arena, const char *name, int64_t *count,
                                 FlowError *error);

/* Remove a flow with its versions, its instances and all their rows. */
bool flow_store_remove_flow(FlowHost *host, const char *name, FlowError *error);

/* A role's config (JSON) and secrets (text). Setting NULL removes one. */
typedef enum FlowShelf
{
    FLOW_SHELF_CONFIG,
    FLOW_SHELF_SECRETS,
} FlowShelf;

bool flow_store_get_value(FlowHost *host, FlowArena *arena, FlowShelf shelf, FlowRole owner,
                          const char *name, const char **value, FlowError *error);
bool flow_store_set_value(FlowHost *host, FlowShelf shelf, FlowRole owner, const char *name,
                          const char *value, FlowError *error);

typedef struct FlowInstanceRow
{
    int64_t id;
    FlowDefinitionRow definition; /* only its id, hash and owner, which the row repeats */
    FlowStatus status;
    const char *salt; /* from which tokens derive; NULL until one is needed */
    int64_t root_id;  /* the outermost instance that waits for this one, or 0 */

    /* Not in a row that was only peeked at. */
    int64_t parent_id; /* or 0 */
    const char *key;
    const char *input;  /* NULL if it is large, and so is part 0 */
    const char *vars;   /* in an update, NULL keeps it */
    const char *output; /* never read with the row; in an update, NULL keeps it */
    const char *error;
    const char *state; /* see FlowLedger */
    const char *steps; /* only ever inserted; see engine/history.h */
    FlowTime started_at;
    FlowTime finished_at;
    int64_t priority;
    int64_t visits;    /* begun so far: the last step's seq */
    int64_t parts;     /* the last number given to a part or a row of history */
    int64_t open_jobs; /* pending rows in jobs */
    bool has_output;
    bool has_letters;
} FlowInstanceRow;

/*
 * The lock on an instance's row guards all its other rows. Locks are taken on the root, then on the
 * instance, then on its jobs; so this finds an instance only if its root is `root_id`. Without
 * `wait`, it does not find one that another transaction holds.
 */
bool flow_store_lock_instance(FlowHost *host, FlowArena *arena, int64_t id, int64_t root_id,
                              bool wait, FlowInstanceRow *row, FlowError *error);
bool flow_store_read_instance(FlowHost *host, FlowArena *arena, int64_t id, FlowInstanceRow *row,
                              FlowError *error);
bool flow_store_peek_instance(FlowHost *host, FlowArena *arena, int64_t id, FlowInstanceRow *row,
                              FlowError *error);
bool flow_store_get_outcome(FlowHost *host, FlowArena *arena, int64_t id, const char **output,
                            const char **failure, FlowError *error);
bool flow_store_add_instance(FlowHost *host, const FlowInstanceRow *row, FlowError *error);
bool flow_store_update_instance(FlowHost *host, const FlowInstanceRow *row, FlowError *error);

/* Give `key` to the instance `id`, unless another has it. Waits for a rival's transaction. */
bool flow_store_take_key(FlowHost *host, const char *flow, const char *key, int64_t id, bool *taken,
                         FlowError *error);
bool flow_store_find_key(FlowHost *host, FlowArena *arena, const char *flow, const char *key,
                         int64_t *id, FlowError *error);

bool flow_store_add_history(FlowHost *host, int64_t instance_id, int64_t part, const char *steps,
                            FlowError *error);

/* A value that an instance keeps apart from its row, so as not to write it again. */
bool flow_store_add_part(FlowHost *host, int64_t instance_id, int64_t number, const char *data,
                         FlowError *error);
bool flow_store_get_part(FlowHost *host, FlowArena *arena, int64_t instance_id, int64_t number,
                         const char **data, FlowError *error);

/* All but part 0. */
bool flow_store_remove_parts(FlowHost *host, int64_t instance_id, FlowError *error);

/* Something that was delivered before the flow waited for it. */
typedef struct FlowLetterRow
{
    int64_t id;
    int64_t instance_id;
    const char *topic;
    const char *payload;
} FlowLetterRow;

bool flow_store_add_letter(FlowHost *host, const FlowLetterRow *row, FlowError *error);

/* The oldest letter on `topic` whose id is above `after`. */
bool flow_store_next_letter(FlowHost *host, FlowArena *arena, int64_t instance_id,
                            const char *topic, int64_t after, FlowLetterRow *row, FlowError *error);
bool flow_store_count_letters(FlowHost *host, FlowArena *arena, int64_t instance_id,
                              const char *topic, int64_t *count, FlowError *error);
bool flow_store_remove_letter(FlowHost *host, const FlowLetterRow *row, FlowError *error);

/* A path that waits, or what is left of one that did. */
typedef struct FlowJobRow
{
    int64_t id;
    int64_t instance_id;
    int64_t definition_id;
    FlowRole owner;    /* only ever written */
    int64_t parent_id; /* the job of the visit that opened its branch, or 0 */
    const char *node;
    const char *type;
    FlowStatus status;
    int64_t seq; /* of its step */
    int64_t attempt;
    FlowTime started_at;
    const char *topic;
    const char *input;
    const char *state;

    FlowLane lane;
    FlowTime due_at;
    FlowTime deadline; /* when the node's timeout passes */
    int64_t turn;      /* its place in its queue; FLOW_NEVER if it stands in none */
    bool is_held;      /* its instance is paused, so nobody takes it */
    int64_t worker;    /* that has claimed it, or -1 */
    bool was_claimed;  /* ever */
    int64_t strikes;   /* see worker/batch.c */

    const char *gate;  /* that it waits at, or has passed */
    int64_t gate_turn; /* FLOW_NEVER once it has passed */

    /* A task has a queue until it is claimed, and a lease from then on. */
    const char *queue;
    int64_t queue_turn; /* read only by a claim */
    FlowDuration lease;
} FlowJobRow;

typedef struct FlowJobRows
{
    FlowJobRow *items;
    size_t count;
} FlowJobRows;

bool flow_store_find_job_instance(FlowHost *host, FlowArena *arena, int64_t id,
                                  int64_t *instance_id, FlowError *error);
bool flow_store_read_job(FlowHost *host, FlowArena *arena, int64_t id, FlowJobRow *row,
                         FlowError *error);

/* These three lock what they read, for those who must know of every claim and heartbeat. */
bool flow_store_get_job(FlowHost *host, FlowArena *arena, int64_t id, FlowJobRow *row,
                        FlowError *error);
bool flow_store_get_open_jobs(FlowHost *host, FlowArena *arena, int64_t instance_id,
                              FlowJobRows *rows, FlowError *error);
bool flow_store_get_branch_jobs(FlowHost *host, FlowArena *arena, int64_t parent_id,
                                FlowJobRows *rows, FlowError *error);

/* The jobs on `topic`, the oldest first; and only the newest. */
bool flow_store_get_jobs_on(FlowHost *host, FlowArena *arena, int64_t instance_id,
                            const char *topic, FlowJobRows *rows, FlowError *error);
bool flow_store_last_job(FlowHost *host, FlowArena *arena, int64_t instance_id, const char *topic,
                         FlowJobRow *row, FlowError *error);

bool flow_store_add_job(FlowHost *host, const FlowJobRow *row, FlowError *error);

/* Have a pending job wait for something else. No worker holds it afterwards. */
bool flow_store_update_job(FlowHost *host, const FlowJobRow *row, FlowError *error);

/* Take a job out of its branch and give it a new state, and leave it to whoever has it. */
bool flow_store_detach_job(FlowHost *host, int64_t id, const char *state, FlowError *error);

/* Make a job final, and drop all that it needed only to wait, but for `topic`. */
bool flow_store_settle_job(FlowHost *host, int64_t id, FlowStatus status, const char *topic,
                           const char *failure, FlowError *error);

/* Hold or let go all of an instance's pending jobs, and return them, without input and state. */
bool flow_store_hold_jobs(FlowHost *host, FlowArena *arena, int64_t instance_id, bool held,
                          FlowJobRows *rows, FlowError *error);

/* The head of the first queue after `after` that has a job in it. Its turn is FLOW_NEVER if none.
 */
bool flow_store_next_queue(FlowHost *host, FlowArena *arena, FlowQueueId after, FlowWakeup *head,
                           FlowError *error);

/* The first turn in `from.queue` that is not before `from.turn`, or FLOW_NEVER. */
bool flow_store_next_turn(FlowHost *host, FlowArena *arena, FlowWakeup from, int64_t *turn,
                          FlowError *error);

/* Take the first jobs from `from.turn` to `until` out of their queue, for `worker`. */
bool flow_store_claim_jobs(FlowHost *host, FlowArena *arena, FlowWakeup from, int64_t until,
                           int64_t limit, int worker, FlowJobRows *rows, FlowError *error);

/* The ids of the jobs that workers hold, other than those with a bit in `except`. */
bool flow_store_find_claims(FlowHost *host, unsigned except, FlowRows *ids, FlowError *error);

/* Put back such a job, with its first strike, unless its row is locked. */
bool flow_store_recover_job(FlowHost *host, int64_t id, unsigned except, bool *is_done,
                            FlowError *error);

/* Put back all of a worker's jobs, or one job. */
bool flow_store_release_jobs(FlowHost *host, int worker, FlowError *error);
bool flow_store_release_job(FlowHost *host, int64_t id, FlowError *error);
bool flow_store_set_strikes(FlowHost *host, int64_t id, int64_t strikes, FlowError *error);

typedef struct FlowBacklog
{
    int64_t due;
    int64_t running;
    FlowTime oldest_due_at;
} FlowBacklog;

bool flow_store_get_backlog(FlowHost *host, FlowArena *arena, FlowTime now, FlowBacklog *backlog,
                            FlowError *error);

typedef struct FlowOffer
{
    FlowRole owner; /* -1 for none */
    int64_t turn;   /* of the first of that owner's tasks */
} FlowOffer;

/* The first owner, from `from` on, who has tasks in `queue`. */
bool flow_store_next_offer(FlowHost *host, FlowArena *arena, const char *queue, FlowRole from,
                           FlowOffer *offer, FlowError *error);

/* Lease the first of that owner's tasks. The rows have their input. */
bool flow_store_claim_tasks(FlowHost *host, FlowArena *arena, const char *queue, FlowRole owner,
                            int64_t limit, FlowDuration lease, FlowJobRows *rows, FlowError *error);

/* Begin a pending task's lease anew. `row` is what it then is. */
bool flow_store_renew_lease(FlowHost *host, FlowArena *arena, int64_t id, FlowJobRow *row,
                            FlowError *error);

/* What the view flow_assignments shows of a `manual` node's job. */
bool flow_store_add_assignment(FlowHost *host, int64_t instance_id, int64_t job_id,
                               const char *assignee, const char *title, const char *details,
                               FlowError *error);
bool flow_store_answer_assignment(FlowHost *host, int64_t instance_id, int64_t job_id,
                                  const char *assignee, FlowStatus status, const char *values,
                                  FlowError *error);
bool flow_store_close_assignments(FlowHost *host, int64_t instance_id, int64_t job_id,
                                  FlowStatus status, FlowError *error);

/* When a gate's rate next lets one pass; 0 if it has no row. */
bool flow_store_get_gate(FlowHost *host, FlowArena *arena, const char *gate, FlowTime *next_at,
                         FlowError *error);
bool flow_store_set_gate(FlowHost *host, const char *gate, FlowTime next_at, FlowError *error);
bool flow_store_remove_gate(FlowHost *host, const char *gate, FlowError *error);
bool flow_store_count_passed(FlowHost *host, FlowArena *arena, const char *gate, int64_t *count,
                             FlowError *error);

/* The state of the first job that waits at a gate, or NULL. */
bool flow_store_first_at_gate(FlowHost *host, FlowArena *arena, const char *gate,
                              const char **state, FlowError *error);

/* Let the first jobs pass, into the run lane. The rows have no input and no state. */
bool flow_store_pass_gate(FlowHost *host, FlowArena *arena, const char *gate, int64_t limit,
                          FlowJobRows *rows, FlowError *error);

/* A nudge asks a worker to look at a gate, no sooner than `due_at`. */
bool flow_store_add_nudge(FlowHost *host, const char *gate, FlowTime due_at, FlowError *error);
bool flow_store_next_nudge(FlowHost *host, FlowArena *arena, FlowTime from, FlowTime *due_at,
                           FlowError *error);

/* Remove about `limit` of the first that are due from `from` to `until`, and add their gates. */
bool flow_store_take_nudges(FlowHost *host, FlowArena *arena, FlowTime from, FlowTime until,
                            int64_t limit, FlowValue *gates, FlowError *error);

#endif
