/*
 * A run: one instance, locked and in memory, from the moment that something happens to it until all
 * its paths have ended or wait.
 *
 * Open or create a run, tell it what happened, and close it. Closing advances the paths and then
 * writes the instance, its history and the jobs that have changed.
 *
 * A path is a line of execution. It stands at one visit to one node, and carries the results that
 * it can still read. Paths form a tree: one that stands at a parallel or a loop is the parent of
 * its branches. A path that waits is stored whole in its job's row, so a run loads only the paths
 * that it has to move, with their ancestors, however many others wait.
 */
#ifndef FLOW_ENGINE_RUN_H
#define FLOW_ENGINE_RUN_H

#include <sys/queue.h>

#include "engine/convert.h"
#include "engine/parts.h"
#include "engine/results.h"
#include "engine/scope.h"
#include "engine/stack.h"

/* How far a run goes before it leaves the rest to a worker. */
typedef struct FlowPace
{
    int64_t steps;
    int64_t last_statement; /* as the engine counts them */
    FlowTime until;         /* it starts no node after this */
    FlowDuration patience;  /* a statement that takes longer is undone, and left to the slow lane */
    bool must_finish;       /* nothing may be left to a worker */
} FlowPace;

#define FLOW_PACE_UNBOUNDED ((FlowPace){INT64_MAX, INT64_MAX, FLOW_NEVER, FLOW_NEVER, true})

/* The pace of a call from SQL. */
FlowPace flow_pace_inline(const FlowHost *host);

/* These numbers are stored, as are the next. */
typedef enum FlowPhase
{
    FLOW_PHASE_ARRIVED = 0,  /* the node has yet to run */
    FLOW_PHASE_RELEASED = 1, /* likewise, and a worker has it, as `background` asks */
    FLOW_PHASE_WAITING = 2,  /* the node has run, and is pending */
    FLOW_PHASE_RESOLVED = 3, /* the visit is over and recorded, and the path has yet to move on */
} FlowPhase;

typedef enum FlowPathKind
{
    FLOW_PATH_MAIN = 0,
    FLOW_PATH_BRANCH = 1,
    FLOW_PATH_UNDO = 2,
    FLOW_PATH_KEEPER = 3,   /* see keeper.h */
    FLOW_PATH_RERUN = 4,    /* goes over a loop's failed rounds, and ends with the loop */
    FLOW_PATH_DRAINING = 5, /* was canceled, and stays only to learn what came of its visit */
} FlowPathKind;

struct FlowVisit
{
    const FlowNode *node;
    FlowPhase phase;
    int64_t seq;
    int64_t attempt;
    FlowTime started_at;
    FlowValue *input;    /* may be NULL */
    FlowValue *state;    /* the node type's own; may be NULL */
    struct FlowFan *fan; /* the branches that it has opened; may be NULL */
    const char *handle;  /* that it chose, once it has resolved */
    int64_t child_id;    /* the instance that it waits for, or 0 */
    bool is_overdue;     /* its timeout has passed, and it has called off that child */
    bool is_in_doubt;    /* a request of its has left, and what came of that is not known */
    int64_t deed;        /* shared by the visits that send one such request again; else 0 */

    /* What its job is to say. */
    FlowLane lane;
    FlowTime due_at;
    FlowTime deadline;
    const char *topic;
    const char *queue;
    const char *gate;
    bool has_passed_gate;

    /* What its job says. */
    int64_t job_id; /* 0 until one is needed */
    bool is_stored;
    bool gate_is_stored; /* as passed */
    bool is_in_flight;   /* a worker has sent its request */
    bool was_sent;
    bool is_leased;
};

TAILQ_HEAD(FlowPathList, FlowPath);

struct FlowPath
{
    FlowRun *run;
    FlowPathKind kind;
    FlowPath *parent; /* of a branch */
    int64_t branch;   /* its number there: the edge's, or the round's */
    FlowVisit visit;
    FlowPathScope scope;

    FlowResults results; /* only those that something reads */
    FlowValue *last;     /* the latest result, if this run has seen one */
    bool has_last;
    int64_t steps; /* since it last waited */

    /* A main line, an undo or a round counts the visits to the webhooks within it. */
    int64_t round_id;
    FlowValue *callbacks; /* by the node's id, how many have ended */

    bool is_ready;      /* it is on the run's stack */
    int64_t readied_as; /* by the run's count */
    bool is_unsaved;
    struct FlowPathList children; /* those that are in memory */
    TAILQ_ENTRY(FlowPath) among_all, among_ready, among_siblings;
    struct FlowJobEntry *entry; /* in the run's index */
};

/* What an instance remembers beside its columns. For most it is all zero, and is not stored. */
typedef struct FlowLedger
{
    FlowStack undos;         /* the visits to undo, as the paths that will do it */
    FlowStack reruns;        /* the loops that resolved with failed rounds, likewise */
    int64_t wreck;           /* the part that holds the main line as it failed, or 0 */
    int64_t depth;           /* how many instances wait for this one, each for the next */
    FlowValue *undone_deeds; /* an object with a key for each; may be NULL */
    bool has_undone;
    bool has_completed; /* its main line has resolved, with rounds left to rerun */
    bool is_rerunning;
    bool was_queued; /* when it was paused */
    bool has_parts;
} FlowLedger;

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
    FlowLedger ledger;
    bool is_new;
    bool is_changed;
    bool is_busy;          /* one of its nodes is running, and may be what is calling */
    bool reports_directly; /* its parent reads its end from this run, and needs no errand */
    bool is_called_off;    /* by its parent, which may want it to go on later */
    bool has_orders;       /* see orders.h */
    int64_t readied;       /* how often a path has been put on the stack */
    int64_t order_mark;    /* that count when the last order was obeyed */
    FlowValue *errands;    /* likewise */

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
    FlowBuffer history;        /* an unfinished JSON list */
    struct FlowPathList paths; /* parents before their children */
    struct FlowPathList ready; /* a stack */
    struct FlowJobEntry *paths_by_job;
    FlowPath *keeper; /* if it is in memory */
};

#define FLOW_MAX_PRIORITY 100 /* and its negative is the lowest */

/* How many runs may be open within each other. */
#define FLOW_MAX_NESTING 16

typedef struct FlowStart
{
    const char *flow;
    FlowDefinitionRow definition;
    const FlowValue *input;
    const char *key; /* may be NULL */
    int64_t priority;
    FlowTime at; /* 0 to start here and now; else a worker starts it, no sooner than this */

    const FlowRun *parent; /* may be NULL */
    bool is_awaited;       /* by that parent */
} FlowStart;

/* Find a version (0 for the latest) of a flow that `role` may use. With `to_start`, hold it. */
bool flow_definition_find(FlowHost *host, FlowArena *arena, FlowRole role, const char *name,
                          int64_t version, bool to_start, FlowDefinitionRow *definition,
                          FlowError *error);

/* Make a new instance. If its key is taken, `*run` is NULL and `*id` is the first instance's. */
bool flow_run_create(FlowEngine *engine, const FlowStart *start, FlowPace pace, int64_t *id,
                     FlowRun **run, FlowError *error);

/*
 * Lock an instance, which must not be open already. Without `wait`, `*run` is NULL if another
 * transaction holds it.
 */
bool flow_run_open(FlowEngine *engine, int64_t id, bool wait, FlowPace pace, FlowRun **run,
                   FlowError *error);

/* Read an instance without locking it. Such a run is busy, and is closed with `ok` false. */
bool flow_run_open_unlocked(FlowEngine *engine, int64_t id, FlowPace pace, FlowRun **run,
                            FlowError *error);

/* The run of that instance, if one of its nodes is what is calling. */
FlowRun *flow_run_find_open(const FlowEngine *engine, int64_t id);

/* How many runs are open, from this one outward. */
int flow_run_nesting(const FlowRun *run);

/* Read an instance's status, owner and salt without locking it. Fails if there is none. */
bool flow_instance_peek(FlowEngine *engine, FlowArena *arena, int64_t id, FlowInstanceRow *row,
                        FlowError *error);

/* Run every path that can run. Closing does this too. */
bool flow_run_advance(FlowRun *run, FlowError *error);

/* May it start another node? */
bool flow_run_may_go_on(const FlowRun *run);

/* Write the jobs that are not yet written, so that queries find them. Closing does this too. */
bool flow_run_save_paths(FlowRun *run, FlowError *error);

/*
 * If `ok`, advance, write, and run its errands. Frees the run in any case, and returns whether all
 * went well.
 */
bool flow_run_close(FlowRun *run, bool ok, FlowError *error);

/* The same, but add its errands to the list `errands` instead. */
bool flow_run_close_into(FlowRun *run, bool ok, FlowValue **errands, FlowError *error);

void flow_run_set_output(FlowRun *run, const FlowValue *output);

/* Take over a value that was made for one lookup, and keep it until the step ends. */
FlowValue *flow_run_lend(FlowRun *run, FlowValue *value);

/* Sign `text` with the instance's random value, making that if need be. */
FlowDigest flow_run_sign(FlowRun *run, const char *text);

/* A job's place in a queue that is served at once, by when it came and its instance's priority. */
int64_t flow_run_turn(const FlowRun *run, FlowTime came_at);

#endif
