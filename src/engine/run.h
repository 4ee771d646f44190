/*
 * A run: one instance, locked and in memory, from the moment that something happens to it until all
 * its paths have ended or wait.
 *
 * Open or create a run, tell it what happened, and close it. Closing advances the paths and then
 * writes the instance, its history and its jobs, each once.
 *
 * A path is a line of execution. It stands at one visit to one node, and carries the results that
 * it can still read. A path that waits is stored whole in its job's row, so a run loads only the
 * paths that it has to move.
 */
#ifndef FLOW_ENGINE_RUN_H
#define FLOW_ENGINE_RUN_H

#include <sys/queue.h>

#include "base/digest.h"
#include "engine/engine.h"
#include "engine/node_type.h"
#include "engine/scope.h"

/* How far a run goes before it leaves the rest to a worker. */
typedef struct FlowPace
{
    int64_t steps;
    int64_t last_statement; /* as the engine counts them */
    FlowTime until;         /* it starts no node after this, but for the first */
    FlowDuration patience;  /* a statement that takes longer is undone, and postponed */
} FlowPace;

#define FLOW_PACE_UNBOUNDED ((FlowPace){INT64_MAX, INT64_MAX, FLOW_NEVER, FLOW_NEVER})

/* The pace of a call from SQL. */
FlowPace flow_pace_inline(const FlowHost *host);

typedef enum FlowPhase
{
    FLOW_PHASE_ARRIVED,   /* the node has yet to run */
    FLOW_PHASE_RELEASED,  /* likewise, and a worker has it, as `background` asks */
    FLOW_PHASE_POSTPONED, /* likewise, and it may take as long as it needs */
    FLOW_PHASE_WAITING,   /* the node has run, and is pending */
} FlowPhase;

typedef struct FlowVisit
{
    const FlowNode *node;
    FlowPhase phase;
    int64_t seq;
    int64_t attempt;
    FlowTime started_at;
    FlowValue *input; /* may be NULL */
    FlowValue *state; /* the node type's own; may be NULL */

    int64_t job_id; /* 0 until it has a row */
    FlowLane lane;
    FlowTime due_at;
    bool times_out; /* at `due_at` */
    const char *topic;
} FlowVisit;

struct FlowPath
{
    FlowRun *run;
    FlowVisit visit;
    FlowPathScope scope;

    FlowValue *results;   /* by the node's name; only those that something reads */
    FlowValue *last;      /* the latest result */
    FlowValue *callbacks; /* by the node's id, how many visits to that webhook have ended */
    int64_t steps;        /* since it last waited */

    bool is_ready; /* it is on the run's stack */
    bool is_unsaved;
    TAILQ_ENTRY(FlowPath) among_all;
    TAILQ_ENTRY(FlowPath) among_ready;
};

TAILQ_HEAD(FlowPathList, FlowPath);

typedef struct FlowHistory
{
    FlowBuffer steps; /* an unfinished JSON list */
    FlowTime base_time;
} FlowHistory;

struct FlowRun
{
    FlowEngine *engine;
    FlowHost *host;
    FlowRun *outer;
    FlowArena arena;
    const FlowVersion *version;
    FlowGraph *graph;
    FlowPace pace;

    FlowInstanceRow instance;
    bool is_new;
    bool is_changed;
    bool has_orders; /* see inbox.h */

    /* Parsed from `instance` on first use: see scope.h. */
    FlowValue *input;
    FlowValue *vars;
    bool vars_changed;
    FlowValue *config;

    FlowValue *output; /* if this run has set it */
    bool output_changed;
    FlowValue *error;

    FlowTime now;    /* as of the step being taken */
    FlowValue *lent; /* a list of what that step's expressions have borrowed */
    int64_t steps_taken;
    FlowHistory history;
    struct FlowPathList paths;
    struct FlowPathList ready; /* a stack */
};

#define FLOW_MAX_PRIORITY 100 /* and its negative is the lowest */

typedef struct FlowStart
{
    const char *flow;
    FlowDefinitionRow definition;
    const FlowValue *input;
    const char *key; /* may be NULL */
    int64_t priority;
    FlowTime at; /* 0 to start here and now; else a worker starts it, no sooner than this */
} FlowStart;

/*
 * Make a new instance, with its main line at the start node. If its key is taken, `*run` is NULL
 * and `*id` is the first instance's.
 */
bool flow_run_create(FlowEngine *engine, const FlowStart *start, FlowPace pace, int64_t *id,
                     FlowRun **run, FlowError *error);

/*
 * Lock an instance, which must not be open already. Without `wait`, `*run` is NULL if another
 * transaction holds it.
 */
bool flow_run_open(FlowEngine *engine, int64_t id, bool wait, FlowPace pace, FlowRun **run,
                   FlowError *error);

/* The run of that instance, if one of its nodes is what is calling. */
FlowRun *flow_run_find_open(const FlowEngine *engine, int64_t id);

/* Read an instance's status, owner and salt without locking it. Fails if there is none. */
bool flow_instance_peek(FlowEngine *engine, FlowArena *arena, int64_t id, FlowInstanceRow *row,
                        FlowError *error);

/* Run every path that can run. Closing does this too. */
bool flow_run_advance(FlowRun *run, FlowError *error);

/* If `ok`, advance and write. Frees the run in any case, and returns whether all went well. */
bool flow_run_close(FlowRun *run, bool ok, FlowError *error);

/* End the instance and cancel what it waits for. Takes over `failure`, which may be NULL. */
bool flow_run_end(FlowRun *run, FlowStatus status, FlowValue *failure, FlowError *error);
bool flow_run_cancel(FlowRun *run, FlowError *error);

void flow_run_set_output(FlowRun *run, const FlowValue *output);

/* Sign `text` with the instance's random value, making that if need be. */
FlowDigest flow_run_sign(FlowRun *run, const char *text);

/* Parse JSON that the engine stored; no text is null. */
bool flow_parse_record(const char *text, FlowValue **value, FlowError *error);

/* Write a value for the engine to store, into `arena`. */
bool flow_write_record(FlowArena *arena, const FlowValue *value, const char **text,
                       FlowError *error);

#endif
