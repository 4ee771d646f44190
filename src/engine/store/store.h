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

/* A version of a flow. It never changes. */
typedef struct FlowDefinitionRow
{
    int64_t id;
    const char *hash; /* of all that follows but the version */
    FlowRole owner;

    /* Only in a row that was read whole. */
    int64_t version;
    const char *name;
    const char *search_path;
    const char *document;
} FlowDefinitionRow;

/* Keep others from defining `name` until this transaction ends. */
bool flow_store_lock_flow(FlowHost *host, const char *name, FlowError *error);

/* Version 0 is the latest. Reads the version's number too. */
bool flow_store_find_definition(FlowHost *host, FlowArena *arena, const char *name, int64_t version,
                                FlowDefinitionRow *row, FlowError *error);
bool flow_store_get_definition(FlowHost *host, FlowArena *arena, int64_t id, bool whole,
                               FlowDefinitionRow *row, FlowError *error);
bool flow_store_add_definition(FlowHost *host, const FlowDefinitionRow *row, FlowError *error);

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
    FlowDefinitionRow definition; /* not whole */
    FlowStatus status;
    const char *salt; /* from which tokens derive; NULL until one is needed */

    /* Only in a row that was locked. */
    const char *key;
    const char *input;
    const char *vars;   /* in an update, NULL keeps it */
    const char *output; /* never read with the row; in an update, NULL keeps it */
    const char *error;
    FlowTime started_at;
    FlowTime finished_at;
    int64_t priority;
    int64_t visits;    /* begun so far: the last step's seq */
    int64_t parts;     /* rows of history so far */
    int64_t open_jobs; /* pending rows in jobs */
    bool has_output;
    bool has_letters;
} FlowInstanceRow;

/*
 * The lock on an instance's row guards all its other rows, and is taken first. Without `wait`, an
 * instance that another transaction holds is not found.
 */
bool flow_store_lock_instance(FlowHost *host, FlowArena *arena, int64_t id, bool wait,
                              FlowInstanceRow *row, FlowError *error);
bool flow_store_peek_instance(FlowHost *host, FlowArena *arena, int64_t id, FlowInstanceRow *row,
                              FlowError *error);
bool flow_store_get_output(FlowHost *host, FlowArena *arena, int64_t id, const char **output,
                           FlowError *error);
bool flow_store_add_instance(FlowHost *host, const FlowInstanceRow *row, FlowError *error);
bool flow_store_update_instance(FlowHost *host, const FlowInstanceRow *row, FlowError *error);

/* Give `key` to the instance `id`, unless another has it. Waits for a rival's transaction. */
bool flow_store_take_key(FlowHost *host, const char *flow, const char *key, int64_t id, bool *taken,
                         FlowError *error);
bool flow_store_find_key(FlowHost *host, FlowArena *arena, const char *flow, const char *key,
                         int64_t *id, FlowError *error);

bool flow_store_add_history(FlowHost *host, int64_t instance_id, int64_t part, FlowTime base_time,
                            const char *steps, FlowError *error);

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
    const char *node;
    const char *type;
    FlowStatus status;
    int64_t seq; /* of its step */
    int64_t attempt;
    FlowTime started_at;
    FlowLane lane;
    FlowTime due_at;
    int64_t turn; /* its place in its queue; FLOW_NEVER if it stands in none */
    const char *topic;
    const char *input;
    const char *state;
    int64_t worker;  /* that holds it, or -1 */
    int64_t strikes; /* see worker/batch.c */
} FlowJobRow;

typedef struct FlowJobRows
{
    FlowJobRow *items;
    size_t count;
} FlowJobRows;

bool flow_store_find_job_instance(FlowHost *host, FlowArena *arena, int64_t id,
                                  int64_t *instance_id, FlowError *error);
bool flow_store_get_job(FlowHost *host, FlowArena *arena, int64_t id, FlowJobRow *row,
                        FlowError *error);

/* The newest job on `topic`. */
bool flow_store_find_job(FlowHost *host, FlowArena *arena, int64_t instance_id, const char *topic,
                         FlowJobRow *row, FlowError *error);
bool flow_store_get_open_jobs(FlowHost *host, FlowArena *arena, int64_t instance_id,
                              FlowJobRows *rows, FlowError *error);
bool flow_store_add_job(FlowHost *host, const FlowJobRow *row, FlowError *error);

/* Have a pending job wait for something else. No worker holds it afterwards. */
bool flow_store_update_job(FlowHost *host, const FlowJobRow *row, FlowError *error);

/* Make a job final, and drop all that it needed only to wait, but for `topic`. */
bool flow_store_settle_job(FlowHost *host, int64_t id, FlowStatus status, const char *topic,
                           FlowError *error);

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

/*
 * Put back the jobs of every worker whose bit is not in `living`. With `suspect`, each gets its
 * first strike.
 */
bool flow_store_release_jobs(FlowHost *host, unsigned living, bool suspect, FlowError *error);
bool flow_store_set_strikes(FlowHost *host, int64_t id, int64_t strikes, FlowError *error);

typedef struct FlowBacklog
{
    int64_t due;
    int64_t running;
    FlowTime oldest_due_at;
} FlowBacklog;

bool flow_store_get_backlog(FlowHost *host, FlowArena *arena, FlowTime now, FlowBacklog *backlog,
                            FlowError *error);

#endif
